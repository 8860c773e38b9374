# The simulator that judges the Terraform modules' IAM policies.
setup: .tools/iam/.locked
.tools/iam/.locked: tools/iam/package-lock.json .tools/aws-judges/.installed
	mkdir -p $(@D) && cp tools/iam/package*.json $(@D)
	cd $(@D) && PATH=$(CURDIR)/.tools/aws-judges/bin:$$PATH npm ci --silent --ignore-scripts --no-audit --no-fund
	@touch $@
