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
  target = aws_ssm_document.runbook
  values = { arn = "arn:aws:ssm:eu-west-1:111122223333:document/runbook" }
}

override_module {
  target  = module.events
  outputs = { rule_arns = { interruption = "rule" }, dead_letter_queue_url = "queue" }
}

run "only_our_command_can_be_sent_and_only_to_tagged_instances" {
  variables {
    instance_tag = { key = "Drain" }
  }

  assert {
    condition = [for s in jsondecode(aws_iam_role_policy.runbook.policy).Statement : [s.Resource, lookup(s, "Condition", null)] if s.Action == "ssm:SendCommand"] == [
      [aws_ssm_document.command.arn, null],
      ["arn:aws:ec2:eu-west-1:111122223333:instance/*", { StringEquals = { "ssm:resourceTag/Drain" = "true" } }],
    ]
    error_message = "Unexpected policy."
  }

  assert {
    condition     = output.instance_tags == { Drain = "true" }
    error_message = "Unexpected tag."
  }
}

run "an_instance_without_the_tag_is_left_alone" {
  assert {
    condition = [for step in jsondecode(aws_ssm_document.runbook.content).mainSteps : [step.name, try(step.nextStep, step.isEnd), try(step.onFailure, "fail")]] == [
      ["HasOptedIn", "Trigger", "step:LeaveAlone"], ["Trigger", true, "fail"], ["LeaveAlone", true, "fail"],
    ]
    error_message = "Unexpected flow."
  }

  assert {
    condition     = jsondecode(aws_ssm_document.runbook.content).mainSteps[0].inputs.Filters[1].Values == ["spotdrain:remote-drain"]
    error_message = "The first step must look for the tag."
  }
}

run "paths_stay_text_in_the_shell" {
  variables {
    watcher_path = "/opt/it's $(here)/spot-watcher"
  }

  assert {
    condition     = startswith(jsondecode(aws_ssm_document.command.content).mainSteps[0].inputs.runCommand[0], "'/opt/it'\\''s $(here)/spot-watcher' trigger ")
    error_message = "The path must be quoted."
  }
}

run "china" {
  override_data {
    target = data.aws_partition.current
    values = { partition = "aws-cn" }
  }

  override_data {
    target = data.aws_region.current
    values = { region = "cn-north-1" }
  }

  assert {
    condition     = toset(regexall("arn:[^:]+:", "${aws_iam_role.runbook.assume_role_policy}${aws_iam_role_policy.runbook.policy}")) == toset(["arn:aws-cn:"])
    error_message = "An ARN is in the wrong partition."
  }
}

run "govcloud" {
  override_data {
    target = data.aws_partition.current
    values = { partition = "aws-us-gov" }
  }

  override_data {
    target = data.aws_region.current
    values = { region = "us-gov-west-1" }
  }

  assert {
    condition     = toset(regexall("arn:[^:]+:", "${aws_iam_role.runbook.assume_role_policy}${aws_iam_role_policy.runbook.policy}")) == toset(["arn:aws-us-gov:"])
    error_message = "An ARN is in the wrong partition."
  }
}
