# Brings every target, ours or the caller's, into one shape. Keys and filters here never look at an
# ARN, which may be unknown until apply.
locals {
  # Seconds for which EventBridge retries. A warning is no use to a program after two minutes.
  event_age = { act = 120, tell = 3600, keep = 86400 }

  kinds = {
    api_destination = { given = var.api_destination_targets, access = "role", age = "act", action = "events:InvokeApiDestination" }
    automation      = { given = var.automation_targets, access = "role", age = "act", action = "ssm:StartAutomationExecution" }
    bus             = { given = var.bus_targets, access = "role", age = "keep", action = "events:PutEvents" }
    lambda          = { given = var.lambda_targets, access = "managed", age = "act", action = "lambda:InvokeFunction" }
    log_group       = { given = var.log_group_targets, access = "managed", age = "keep", action = "logs:PutLogEvents" }
    sns             = { given = var.sns_targets, access = "role", age = "tell", action = "sns:Publish" }
    sqs             = { given = var.sqs_targets, access = "role", age = "act", action = "sqs:SendMessage" }
    state_machine   = { given = var.state_machine_targets, access = "role", age = "act", action = "states:StartExecution" }
  }

  given_targets = merge([
    for kind, entry in local.kinds : {
      for key, target in entry.given :
      "${kind}-${key}" => merge(target, { kind = kind, key = key, label = "${kind}_targets[\"${key}\"]" })
    }
  ]...)

  own_targets = merge(
    { for group in aws_cloudwatch_log_group.this : "log" => {
      kind = "log_group", label = "the log group", arn = local.log_group_arn, events = var.log_events
    } },
    { for key, queue in aws_sqs_queue.this : "queue" => {
      kind = "sqs", label = "the queue", arn = local.queue_arns[key], events = var.queue_events, access = "managed"
    } if key == "events" },
    { for topic in aws_sns_topic.this : "topic" => {
      kind = "sns", label = "the topic", arn = local.topic_arn, events = var.topic_events, access = "managed", format = "text"
    } },
    { for destination in aws_cloudwatch_event_api_destination.slack : "slack" => {
      kind   = "api_destination", label = "Slack", arn = destination.arn, events = nonsensitive(var.slack.events)
      format = "slack", max_event_age = local.event_age.tell
    } },
  )

  targets = {
    for id, target in merge(local.own_targets, local.given_targets) : id => {
      id          = id
      kind        = target.kind
      label       = target.label
      key         = lookup(target, "key", id)
      access      = lookup(target, "access", local.kinds[target.kind].access)
      events      = target.events == null ? var.events : target.events
      format      = lookup(target, "format", target.kind == "automation" ? "parameters" : "json")
      kms_key_arn = lookup(target, "kms_key_arn", null)
      parameters  = lookup(target, "parameters", tomap({}))
      pass_role   = lookup(target, "assume_role_arn", null)

      # A program that reads JSON from a topic acts on it.
      max_event_age = coalesce(
        lookup(target, "max_event_age", null),
        local.event_age[lookup(target, "format", "") == "json" ? "act" : local.kinds[target.kind].age],
      )

      # EventBridge wants a log group without its ":*", and reads a document/ ARN as Run Command.
      arn = replace(trimsuffix(target.arn, ":*"), ":document/", ":automation-definition/")
    } if(target.events == null ? true : length(target.events) > 0)
  }

  routes = merge([
    for id, target in local.targets : { for event in target.events : "${event}/${id}" => merge(target, { event = event }) }
  ]...)

  listeners = { for route in values(local.routes) : route.event => route.label... }

  source_arns = {
    for id, target in local.targets : id => [for event, arn in local.rule_arns : arn if contains(target.events, event)]
  }
}
