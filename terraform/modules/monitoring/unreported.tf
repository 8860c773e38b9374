# Started minus finished cannot tell a dead host from a drain in progress, and in a wave one host's
# report hides another's silence. So a small function pairs the reports, instance by instance.
locals {
  check_name = "${var.name}-unreported-drains"
}

data "archive_file" "check" {
  type             = "zip"
  source_file      = "${path.module}/unreported.py"
  output_path      = "${path.root}/.terraform/spotdrain/${local.check_name}-${local.region}.zip"
  output_file_mode = "0644"
}

# All else waits for this, which fails if another copy of the module has the name.
resource "aws_cloudwatch_log_group" "check" {
  name              = "/aws/lambda/${local.check_name}"
  retention_in_days = 90
  tags              = var.tags
}

resource "aws_lambda_function" "check" {
  function_name    = local.check_name
  description      = "Finds drains that started and never reported"
  role             = aws_iam_role.check.arn
  runtime          = "python3.13"
  handler          = "unreported.handler"
  filename         = data.archive_file.check.output_path
  source_code_hash = data.archive_file.check.output_base64sha256
  memory_size      = 256
  timeout          = 120
  tags             = var.tags

  environment {
    variables = {
      LOG_GROUP             = var.event_log.name
      NAMESPACE             = local.namespace
      LONGEST_DRAIN_SECONDS = var.longest_drain_seconds
    }
  }

  depends_on = [aws_iam_role_policy.check]
}

resource "aws_iam_role" "check" {
  name_prefix          = substr("${local.check_name}-", 0, 38)
  description          = "Lets ${local.check_name} in ${local.region} read drain reports"
  permissions_boundary = var.permissions_boundary_arn
  tags                 = var.tags

  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Principal = { Service = "lambda.amazonaws.com" }, Action = "sts:AssumeRole" }]
  })
}

resource "aws_iam_role_policy" "check" {
  name = "check"
  role = aws_iam_role.check.name

  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [
      {
        Effect   = "Allow"
        Action   = "logs:FilterLogEvents"
        Resource = "arn:${local.partition}:logs:${local.region}:${local.account}:log-group:${var.event_log.name}:*"
      },
      {
        Effect   = "Allow"
        Action   = ["logs:CreateLogStream", "logs:PutLogEvents"]
        Resource = "arn:${local.partition}:logs:${local.region}:${local.account}:log-group:${aws_cloudwatch_log_group.check.name}:*"
      },
      {
        Effect    = "Allow"
        Action    = "cloudwatch:PutMetricData"
        Resource  = "*"
        Condition = { StringEquals = { "cloudwatch:namespace" = local.namespace } }
      },
    ]
  })
}

resource "aws_cloudwatch_event_rule" "check" {
  name                = aws_lambda_function.check.function_name
  description         = "Looks for drains that started and never reported"
  schedule_expression = "rate(5 minutes)"
  tags                = var.tags
}

resource "aws_lambda_permission" "check" {
  statement_id  = "schedule"
  action        = "lambda:InvokeFunction"
  principal     = "events.amazonaws.com"
  function_name = aws_lambda_function.check.function_name
  source_arn    = aws_cloudwatch_event_rule.check.arn
}

# No dead-letter queue: each run also covers the two before it.
resource "aws_cloudwatch_event_target" "check" {
  rule      = aws_cloudwatch_event_rule.check.name
  target_id = "check"
  arn       = aws_lambda_function.check.arn

  depends_on = [aws_lambda_permission.check]
}
