locals {
  # Dashboards are global, and the module may have the same name in many Regions.
  dashboard_name = "${var.name}-${local.region}"

  ec2_metrics = { interruption = "Warnings", rebalance = "Rebalances", fulfillment = "Fulfillments" }

  graphs = [
    {
      title = "Spot events"
      lines = [for event, metric in local.ec2_metrics : [metric, "Sum", metric] if contains(var.event_log.events, event)]
    },
    {
      title = "Drains"
      lines = [
        ["DrainsStarted", "Sum", "Started"],
        ["DrainsOk", "Sum", "Ok"],
        ["DrainsFailed", "Sum", "Failed"],
        ["DrainsAbandoned", "Sum", "Abandoned"],
        ["DrainsUnreported", "Maximum", "Unreported"],
      ]
    },
    {
      title = "Seconds to spare"
      lines = [["SecondsToSpare", "Minimum", "Least"], ["SecondsToSpare", "p50", "Median"]]
    },
  ]

  reports = "SOURCE '${var.event_log.name}' | fields @timestamp, detail.instance_id, detail.event, detail.seconds_to_spare, detail.text | filter detail.stage = 'finished' and detail.drill = 0"

  tables = [
    { title = "Failed drains", query = "${local.reports} and detail.result = 'failed' | sort @timestamp desc | limit 100" },
    { title = "Closest calls", query = "${local.reports} and detail.result = 'ok' | sort detail.seconds_to_spare asc | limit 20" },
    {
      title = "Drains that never reported"
      query = "SOURCE '${aws_cloudwatch_log_group.check.name}' | filter ispresent(unreported) | stats earliest(@timestamp) as noticed by unreported, event | sort noticed desc | limit 100"
    },
  ]
}

resource "aws_cloudwatch_dashboard" "this" {
  dashboard_name = local.dashboard_name

  dashboard_body = jsonencode({
    start = "-P1D"
    widgets = concat(
      [{
        type       = "alarm", width = 24, height = 2
        properties = { title = "Alarms", alarms = [for alarm in aws_cloudwatch_metric_alarm.this : alarm.arn] }
      }],
      [for graph in local.graphs : {
        type = "metric", width = 8, height = 6
        properties = {
          title   = graph.title
          region  = local.region
          view    = "timeSeries"
          period  = 300
          metrics = [for line in graph.lines : [local.namespace, line[0], { stat = line[1], label = line[2] }]]
        }
      } if length(graph.lines) > 0],
      [for table in local.tables : {
        type       = "log", width = 24, height = 6
        properties = { title = table.title, region = local.region, view = "table", query = table.query }
      }],
    )
  })
}
