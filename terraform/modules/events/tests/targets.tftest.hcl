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

  mock_resource "aws_iam_role" {
    defaults = { arn = "arn:aws:iam::111122223333:role/mock" }
  }

  mock_resource "aws_cloudwatch_event_rule" {
    defaults = { arn = "arn:aws:events:eu-west-1:111122223333:rule/mock" }
  }
}

variables {
  events           = ["interruption", "rebalance"]
  create_log_group = false

  api_destination_targets = { hook = { arn = "arn:aws:events:eu-west-1:111122223333:api-destination/hook/1a2b", events = ["interruption"] } }
  state_machine_targets   = { flow = { arn = "arn:aws:states:eu-west-1:111122223333:stateMachine:flow", events = ["interruption"], max_event_age = 600 } }
  bus_targets             = { hub = { arn = "arn:aws:events:us-east-1:444455556666:event-bus/hub", events = ["rebalance"] } }
  log_group_targets       = { audit = { arn = "arn:aws:logs:eu-west-1:111122223333:log-group:audit:*", events = ["rebalance"] } }

  automation_targets = {
    book = {
      arn             = "arn:aws:ssm:eu-west-1:111122223333:document/book"
      assume_role_arn = "arn:aws:iam::111122223333:role/book"
      parameters      = { InstanceId = "$.detail.instance-id" }
      events          = ["interruption"]
    }
  }
  lambda_targets = {
    plain = { arn = "arn:aws:lambda:eu-west-1:111122223333:function:plain", events = ["interruption"] }
    alias = { arn = "arn:aws:lambda:eu-west-1:111122223333:function:react:live", events = ["rebalance"] }
  }
  sns_targets = {
    people  = { arn = "arn:aws:sns:eu-west-1:111122223333:people", events = ["rebalance"] }
    program = { arn = "arn:aws:sns:eu-west-1:111122223333:program", events = ["rebalance"], format = "json", access = "resource_policy" }
  }
  sqs_targets = {
    work = { arn = "arn:aws:sqs:eu-west-1:111122223333:work.fifo", events = ["interruption"], kms_key_arn = "arn:aws:kms:eu-west-1:111122223333:key/1234abcd" }
  }
}

run "each_role_can_reach_its_own_target_and_nothing_else" {
  command = plan

  assert {
    condition = { for id, policy in aws_iam_role_policy.target : id => { for s in jsondecode(policy.policy).Statement : join(" ", flatten([s.Action])) => flatten([s.Resource]) } } == {
      api_destination-hook = {
        "events:InvokeApiDestination" = ["arn:aws:events:eu-west-1:111122223333:api-destination/hook/1a2b", "arn:aws:events:eu-west-1:111122223333:api-destination/hook"]
      }
      automation-book = {
        "iam:PassRole" = ["arn:aws:iam::111122223333:role/book"]
        "ssm:StartAutomationExecution" = [
          "arn:aws:ssm:eu-west-1:111122223333:automation-definition/book:*",
          "arn:aws:ssm:eu-west-1:111122223333:document/book",
          "arn:aws:ssm:eu-west-1:111122223333:automation-execution/*",
        ]
      }
      bus-hub            = { "events:PutEvents" = ["arn:aws:events:us-east-1:444455556666:event-bus/hub"] }
      sns-people         = { "sns:Publish" = ["arn:aws:sns:eu-west-1:111122223333:people"] }
      state_machine-flow = { "states:StartExecution" = ["arn:aws:states:eu-west-1:111122223333:stateMachine:flow"] }
      sqs-work = {
        "sqs:SendMessage"                 = ["arn:aws:sqs:eu-west-1:111122223333:work.fifo"]
        "kms:Decrypt kms:GenerateDataKey" = ["arn:aws:kms:eu-west-1:111122223333:key/1234abcd"]
      }
    }
    error_message = "Unexpected role policies."
  }

  assert {
    condition     = jsondecode(aws_iam_role.target["bus-hub"].assume_role_policy).Statement[0].Condition == { ArnEquals = { "aws:SourceArn" = ["arn:aws:events:eu-west-1:111122223333:rule/spotdrain-rebalance"] } }
    error_message = "Only the target's own rules may assume its role."
  }
}

run "targets_that_act_give_up_early_and_history_retries_for_a_day" {
  command = plan

  assert {
    condition = { for target in aws_cloudwatch_event_target.this : target.target_id => target.retry_policy[0].maximum_event_age_in_seconds if length(target.retry_policy) > 0 } == {
      api_destination-hook = 120, automation-book = 120, lambda-alias = 120, lambda-plain = 120, sns-program = 120, sqs-work = 120
      state_machine-flow   = 600, sns-people = 3600, log_group-audit = 86400
    }
    error_message = "Unexpected event ages. A bus must have no retry policy."
  }

  assert {
    condition     = alltrue([for target in aws_cloudwatch_event_target.this : length(target.dead_letter_config) == 1])
    error_message = "Every target needs the dead-letter queue."
  }
}

run "each_kind_gets_the_form_that_eventbridge_wants" {
  command = plan

  assert {
    condition     = aws_cloudwatch_event_target.this["interruption/automation-book"].arn == "arn:aws:ssm:eu-west-1:111122223333:automation-definition/book"
    error_message = "A document/ ARN would be taken for Run Command."
  }

  assert {
    condition     = aws_cloudwatch_event_target.this["rebalance/log_group-audit"].arn == "arn:aws:logs:eu-west-1:111122223333:log-group:audit"
    error_message = "A log group's :* must go."
  }

  assert {
    condition     = [for key, target in aws_cloudwatch_event_target.this : key if length(target.sqs_target) > 0] == ["interruption/sqs-work"]
    error_message = "The FIFO queue, and only it, needs a message group."
  }

  assert {
    condition     = [for key, target in aws_cloudwatch_event_target.this : key if length(target.input_transformer) > 0] == ["interruption/automation-book", "rebalance/sns-people"]
    error_message = "Only people and runbooks get a transformed event."
  }

  assert {
    condition = { for key, grant in aws_lambda_permission.this : key => jsonencode([grant.function_name, grant.qualifier, grant.source_account]) } == {
      "interruption/lambda-plain" = jsonencode(["plain", null, null])
      "rebalance/lambda-alias"    = jsonencode(["react", "live", null])
    }
    error_message = "Unexpected function permissions."
  }
}

run "policies_that_are_not_ours_come_back_as_statements" {
  command = plan

  assert {
    condition = jsonencode(output.policy_statements) == jsonencode({
      bus-hub = {
        Sid       = "SpotdrainBusHub"
        Effect    = "Allow"
        Principal = { AWS = "arn:aws:iam::111122223333:root" }
        Action    = "events:PutEvents"
        Resource  = "arn:aws:events:us-east-1:444455556666:event-bus/hub"
      }
      sns-program = {
        Sid       = "SpotdrainSnsProgram"
        Effect    = "Allow"
        Principal = { Service = "events.amazonaws.com" }
        Action    = "sns:Publish"
        Resource  = "arn:aws:sns:eu-west-1:111122223333:program"
      }
    })
    error_message = "Unexpected statements."
  }
}
