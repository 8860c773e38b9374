data "aws_caller_identity" "current" {}
data "aws_partition" "current" {}
data "aws_region" "current" {}

locals {
  account   = data.aws_caller_identity.current.account_id
  partition = data.aws_partition.current.partition
  region    = data.aws_region.current.region

  namespace = "spotdrain/${var.name}"

  # Someone is watching a drill, so drills stay out of the figures and alarms.
  real     = "$.source = \"spotdrain\" && $.detail.drill IS FALSE"
  finished = "${local.real} && $.detail.stage = \"finished\""

  metrics = {
    Warnings        = { when = "$.detail-type = \"EC2 Spot Instance Interruption Warning\"" }
    Rebalances      = { when = "$.detail-type = \"EC2 Instance Rebalance Recommendation\"" }
    Fulfillments    = { when = "$.detail-type = \"EC2 Spot Instance Request Fulfillment\"" }
    DrainsStarted   = { when = "${local.real} && $.detail.stage = \"started\"" }
    DrainsOk        = { when = "${local.finished} && $.detail.result = \"ok\"" }
    DrainsFailed    = { when = "${local.finished} && $.detail.result = \"failed\"" }
    DrainsAbandoned = { when = "${local.finished} && $.detail.result = \"abandoned\"" }

    # An abandoned drain ends when its host returns, which may be days after the deadline.
    SecondsToSpare = { when = "${local.finished} && $.detail.result != \"abandoned\"", value = "$.detail.seconds_to_spare", unit = "Seconds" }
  }

  alarms = {
    drain-failed = {
      description = "A hook failed or timed out in a real drain. The dashboard ${local.dashboard_name} lists the instances."
      namespace   = local.namespace
      metric      = "DrainsFailed"
    }
    drain-unreported = {
      description = "A drain started and never reported its end, so its host may have died first. The dashboard ${local.dashboard_name} lists the instances."
      namespace   = local.namespace
      metric      = "DrainsUnreported"
    }
    check-failing = {
      description = "The search for unreported drains is failing, so ${var.name}-drain-unreported cannot fire. See the log group ${aws_cloudwatch_log_group.check.name}."
      namespace   = "AWS/Lambda"
      metric      = "Errors"
      dimensions  = { FunctionName = aws_lambda_function.check.function_name }
    }
  }
}

resource "aws_cloudwatch_log_metric_filter" "this" {
  for_each = local.metrics

  name           = "${var.name}-${each.key}"
  log_group_name = var.event_log.name
  pattern        = "{ ${each.value.when} }"

  metric_transformation {
    namespace = local.namespace
    name      = each.key
    value     = lookup(each.value, "value", "1")
    unit      = lookup(each.value, "unit", "Count")
  }

  depends_on = [aws_cloudwatch_log_group.check]
}

resource "aws_cloudwatch_metric_alarm" "this" {
  for_each = local.alarms

  alarm_name        = "${var.name}-${each.key}"
  alarm_description = each.value.description
  alarm_actions     = var.alarm_actions
  tags              = var.tags

  namespace           = each.value.namespace
  metric_name         = each.value.metric
  dimensions          = lookup(each.value, "dimensions", null)
  statistic           = "Sum"
  period              = 300
  evaluation_periods  = 1
  comparison_operator = "GreaterThanThreshold"
  threshold           = 0
  treat_missing_data  = "notBreaching"
}
