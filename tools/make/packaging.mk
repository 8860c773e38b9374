# The collection's tarball, the watcher as one file, and the two extra environments that tests/packaging runs it in.
.PHONY: dist sanity packaging-locks
setup: .tools/oldest-core/.locked .tools/galaxy-importer/.locked

.tools/oldest-core/.locked: PYTHON := .tools/python39/bin/python
.tools/oldest-core/.locked: .tools/python39/.installed
.tools/galaxy-importer/.locked: PYTHON := .tools/python/bin/python
.tools/galaxy-importer/.locked: .tools/python/.installed

.tools/%/.locked: tools/locks/%.txt | .tools/uv
	$(UV) venv --clear --no-project --python $(PYTHON) $(@D)
	$(UV) pip sync --require-hashes --compile-bytecode --python $(@D)/bin/python $<
	@touch $@

bench: .tools/peers/.unpacked
.tools/peers/.unpacked: tools/locks/peers.txt .tools/python/.installed
	$(UV) pip sync --require-hashes --python .tools/python/bin/python --target $(@D) $<
	@touch $@

LOCK := $(UV) pip compile --upgrade --generate-hashes --no-header --no-annotate --python-platform linux
packaging-locks: | .tools/uv
	$(LOCK) --python-version 3.9 tools/locks/oldest-core.in --output-file tools/locks/oldest-core.txt
	$(LOCK) --python-version $(file < .python-version) tools/locks/galaxy-importer.in --output-file tools/locks/galaxy-importer.txt
	$(LOCK) --python-version $(file < .python-version) --no-deps tools/locks/peers.in --output-file tools/locks/peers.txt

dist: .venv/.demo
	$(RUN) ansible-galaxy collection build --force --output-path dist
	$(RUN) python -m tools.zipapp dist/spot-watcher

# Every ansible-test sanity check, on the collection as installed. It downloads its own tools, so it needs the
# internet and is not isolated. It imports the modules but runs none of them.
sanity: dist .tools/python39/.installed
	set -e; scratch=$$(mktemp -d); trap 'rm -rf $$scratch' EXIT; \
	$(RUN) ansible-galaxy collection install --force --collections-path $$scratch $$(ls -t dist/*.tar.gz | head -n 1); \
	cd $$scratch/ansible_collections/spotdrain/ec2; \
	PATH=$(CURDIR)/.venv/bin:$(CURDIR)/.tools/python39/bin:$$PATH ansible-test sanity --color no
