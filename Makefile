RUN := tools/isolated
UV := .tools/uv --quiet
COLLECTION := .tools/collections/ansible_collections/spotdrain/ec2
PROGRAMS := $(patsubst tools/conda/%.txt,.tools/%/.installed,$(wildcard tools/conda/*.txt))

.PHONY: test demo bench setup lint pytest
test: lint pytest

lint: setup
	$(RUN) ruff check
	$(RUN) ruff format --check
	$(RUN) mypy
	$(RUN) ansible-lint --offline

pytest: setup
	$(RUN) pytest --numprocesses 4 --dist loadgroup

setup: $(PROGRAMS) .venv/.dev $(COLLECTION)

.tools/uv: uv.lock
	python3 tools/install.py bootstrap

.tools/%/.installed: tools/conda/%.txt | .tools/uv
	python3 tools/install.py conda $< $(@D)
	@touch $@

.venv/.%: uv.lock .tools/python/.installed | .tools/uv
	$(UV) sync --locked --inexact --compile-bytecode --only-group $* --python .tools/python/bin/python
	@touch $@

# The checkout as an installed collection. Linking the top folder itself would make a loop.
$(COLLECTION):
	mkdir -p $@
	for part in galaxy.yml meta playbooks plugins roles; do ln -s ../../../../../$$part $@/; done

include $(wildcard tools/make/*.mk)
