# The parts of the manual that come from the code, and the tables in the Terraform modules' READMEs.
.PHONY: docs
docs: .venv/.demo .tools/terraform/.installed
	$(RUN) python -m tools.generated_docs
	for module in terraform/modules/*/; do $(RUN) terraform-docs --config tools/terraform-docs.yml $$module; done
