module "spot_events" {
  source = "../../modules/events"

  name = var.name
  events = [
    "interruption", "rebalance", "fulfillment", "state_change", "scale_in",
    "maintenance", "spot_fleet", "ec2_fleet", "drain_report",
  ]
  kms_key_arn = aws_kms_key.events.arn

  # For programs. A rule takes five targets, and the log group is one of them.
  create_queue = true
  queue_events = ["interruption", "rebalance", "fulfillment", "scale_in"]

  lambda_targets        = { react = { arn = aws_lambda_alias.live.arn, events = ["interruption", "rebalance"] } }
  state_machine_targets = { replace = { arn = aws_sfn_state_machine.replace.arn, events = ["scale_in"] } }
  sqs_targets           = { inventory = { arn = aws_sqs_queue.inventory.arn, events = ["fulfillment", "state_change"] } }

  # For people.
  create_topic = true
  topic_events = ["maintenance", "drain_report"]
  slack = nonsensitive(var.slack_webhook_url == null) ? null : {
    webhook_url = var.slack_webhook_url
    events      = ["interruption", "drain_report"]
  }

  # For the record. In real use this bus is in a central account.
  bus_targets = { central = { arn = aws_cloudwatch_event_bus.central.arn } }

  tags = { Example = "spotdrain" }
}

data "aws_caller_identity" "current" {}
data "aws_partition" "current" {}

resource "aws_kms_key" "events" {
  description             = "${var.name}: queues, topic and log group"
  enable_key_rotation     = true
  deletion_window_in_days = 7

  policy = jsonencode({
    Version = "2012-10-17"
    Statement = concat(
      [{
        Effect    = "Allow"
        Principal = { AWS = "arn:${data.aws_partition.current.partition}:iam::${data.aws_caller_identity.current.account_id}:root" }
        Action    = "kms:*"
        Resource  = "*"
      }],
      module.spot_events.kms_key_statements,
    )
  })
}
