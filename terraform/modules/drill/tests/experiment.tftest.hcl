mock_provider "aws" {
  mock_data "aws_caller_identity" {
    defaults = { account_id = "111122223333" }
  }

  mock_data "aws_partition" {
    defaults = { partition = "aws" }
  }

  mock_data "aws_region" {
    defaults = { region = "eu-west-1" }
  }
}

override_resource {
  target = aws_iam_role.this
  values = { arn = "arn:aws:iam::111122223333:role/drill" }
}

run "one_running_tagged_instance_is_interrupted" {
  variables {
    instance_tag                = { value = "web" }
    minutes_before_interruption = 5
  }

  assert {
    condition     = one(aws_fis_experiment_template.this.target).selection_mode == "COUNT(1)" && one(one(aws_fis_experiment_template.this.target).resource_tag) == { key = "spotdrain:drill", value = "web" }
    error_message = "The experiment must pick one tagged instance."
  }

  assert {
    condition     = one(one(aws_fis_experiment_template.this.action).parameter).value == "PT5M"
    error_message = "Unexpected duration."
  }

  assert {
    condition = jsondecode(aws_iam_role_policy.this.policy).Statement[0] == {
      Effect    = "Allow"
      Action    = "ec2:SendSpotInstanceInterruptions"
      Resource  = "arn:aws:ec2:eu-west-1:111122223333:instance/*"
      Condition = { StringEquals = { "aws:ResourceTag/spotdrain:drill" = "web" } }
    }
    error_message = "The role must not be able to interrupt an untagged instance."
  }

  assert {
    condition     = output.instance_tags == { "spotdrain:drill" = "web" } && endswith(output.start_command, output.experiment_template_id)
    error_message = "Unexpected outputs."
  }
}

run "govcloud" {
  command = plan

  override_data {
    target = data.aws_partition.current
    values = { partition = "aws-us-gov" }
  }

  override_data {
    target = data.aws_region.current
    values = { region = "us-gov-west-1" }
  }

  assert {
    condition     = toset(regexall("arn:[^:]+:", "${aws_iam_role.this.assume_role_policy}${aws_iam_role_policy.this.policy}")) == toset(["arn:aws-us-gov:"])
    error_message = "An ARN is in the wrong partition."
  }
}
