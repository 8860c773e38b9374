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

  # OpenTofu makes values up at plan, and these must pass for ARNs.
  mock_resource "aws_sqs_queue" {
    defaults = { arn = "arn:aws:sqs:eu-west-1:111122223333:mock" }
  }

  mock_resource "aws_sns_topic" {
    defaults = { arn = "arn:aws:sns:eu-west-1:111122223333:mock" }
  }

  mock_resource "aws_iam_role" {
    defaults = { arn = "arn:aws:iam::111122223333:role/mock" }
  }
}

variables {
  events       = ["interruption"]
  create_queue = true
  create_topic = true
}

run "china" {
  command = plan

  override_data {
    target = data.aws_partition.current
    values = { partition = "aws-cn" }
  }

  override_data {
    target = data.aws_region.current
    values = { region = "cn-north-1" }
  }

  variables {
    sqs_targets           = { work = { arn = "arn:aws-cn:sqs:cn-north-1:111122223333:work", access = "resource_policy" } }
    state_machine_targets = { flow = { arn = "arn:aws-cn:states:cn-north-1:111122223333:stateMachine:flow" } }
  }

  assert {
    condition = alltrue([
      for policy in [
        aws_sqs_queue.this["events"].policy, aws_sqs_queue.this["dead_letters"].policy, aws_sns_topic.this[0].policy,
        aws_cloudwatch_log_resource_policy.this[0].policy_document, aws_iam_role.target["state_machine-flow"].assume_role_policy,
        jsonencode(output.policy_statements),
      ] : strcontains(policy, "\"events.amazonaws.com\"") && toset(regexall("arn:[^:]+:", policy)) == toset(["arn:aws-cn:"])
    ])
    error_message = "In China the ARNs change and EventBridge's principal does not."
  }

  assert {
    condition     = output.kms_key_statements[1].Principal.Service == "logs.cn-north-1.amazonaws.com.cn"
    error_message = "The principal of CloudWatch Logs does change."
  }

  assert {
    condition     = aws_cloudwatch_event_target.this["interruption/sqs-work"].role_arn == null && output.policy_statements["sqs-work"].Condition.ArnEquals["aws:SourceArn"][0] == "arn:aws-cn:events:cn-north-1:111122223333:rule/spotdrain-interruption"
    error_message = "The caller's queue must rely on its own policy, tied to the rule."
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

  variables {
    sqs_targets = { work = { arn = "arn:aws-us-gov:sqs:us-gov-west-1:111122223333:work" } }
  }

  assert {
    condition = alltrue([
      for policy in [
        aws_sqs_queue.this["events"].policy, aws_sqs_queue.this["dead_letters"].policy, aws_sns_topic.this[0].policy,
        aws_cloudwatch_log_resource_policy.this[0].policy_document, aws_iam_role.target["sqs-work"].assume_role_policy,
        jsonencode(output.kms_key_statements),
      ] : strcontains(policy, "\"events.amazonaws.com\"") && toset(regexall("arn:[^:]+:", policy)) == toset(["arn:aws-us-gov:"])
    ])
    error_message = "In GovCloud the ARNs change and the principals do not."
  }
}
