# The demo needs Ansible and nothing else.
demo: .venv/.demo $(COLLECTION)
	@$(RUN) python demo/run.py
