# Rewrites the input and output tables in the Terraform modules' READMEs.
.PHONY: terraform-docs
terraform-docs:
	python3 tools/terraform_docs.py
