# Placeholders for your own consumers. Their ARNs are unknown until apply.

resource "aws_sqs_queue" "inventory" {
  name                        = "${var.name}-inventory.fifo"
  fifo_queue                  = true
  content_based_deduplication = true
  sqs_managed_sse_enabled     = true
}

resource "aws_cloudwatch_event_bus" "central" {
  name = "${var.name}-central"
}

resource "aws_iam_role" "consumer" {
  for_each = toset(["lambda", "states"])

  name_prefix = "spotdrain-example-${each.key}-"
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Principal = { Service = "${each.key}.amazonaws.com" }, Action = "sts:AssumeRole" }]
  })
}

data "archive_file" "react" {
  type        = "zip"
  output_path = "${path.root}/.terraform/react.zip"

  source {
    filename = "react.py"
    content  = "def handler(event, context):\n    return event['detail']['instance-id']\n"
  }
}

resource "aws_lambda_function" "react" {
  function_name    = "${var.name}-react"
  role             = aws_iam_role.consumer["lambda"].arn
  runtime          = "python3.13"
  handler          = "react.handler"
  filename         = data.archive_file.react.output_path
  source_code_hash = data.archive_file.react.output_base64sha256
  publish          = true
}

resource "aws_lambda_alias" "live" {
  name             = "live"
  function_name    = aws_lambda_function.react.function_name
  function_version = aws_lambda_function.react.version
}

resource "aws_sfn_state_machine" "replace" {
  name       = "${var.name}-replace"
  role_arn   = aws_iam_role.consumer["states"].arn
  definition = jsonencode({ StartAt = "Done", States = { Done = { Type = "Succeed" } } })
}
