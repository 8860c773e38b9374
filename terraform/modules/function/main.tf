data "aws_caller_identity" "current" {}
data "aws_partition" "current" {}
data "aws_region" "current" {}

locals {
  account   = data.aws_caller_identity.current.account_id
  partition = data.aws_partition.current.partition
  region    = data.aws_region.current.region

  sources   = { for name, path in var.files : name => file(path) }
  code_hash = base64sha256(jsonencode(local.sources))

  # Relative, so that it is the same in every checkout.
  zip_path = "${path.root}/.terraform/spotdrain/${var.name}-${local.account}-${local.region}.zip"
}

# A zip that is made during the plan is missing when a saved plan is applied in another checkout.
# Terraform puts off a data source until the apply if something that it depends on is to change,
# and this changes whenever the code has to be uploaded.
resource "terraform_data" "upload" {
  input = [local.code_hash, local.zip_path]
}

data "archive_file" "this" {
  type             = "zip"
  output_path      = local.zip_path
  output_file_mode = "0644"

  dynamic "source" {
    for_each = local.sources

    content {
      filename = source.key
      content  = source.value
    }
  }

  depends_on = [terraform_data.upload, aws_iam_role_policy.this]
}

# The function waits for this, which fails if another function has the name.
resource "aws_cloudwatch_log_group" "this" {
  name              = "/aws/lambda/${var.name}"
  retention_in_days = 90
  tags              = var.tags
}

resource "aws_iam_role" "this" {
  name_prefix          = substr("${var.name}-", 0, 38)
  description          = "For the function ${var.name} in ${local.region}"
  permissions_boundary = var.permissions_boundary_arn
  tags                 = var.tags

  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Principal = { Service = "lambda.amazonaws.com" }, Action = "sts:AssumeRole" }]
  })
}

resource "aws_iam_role_policy" "this" {
  name = "function"
  role = aws_iam_role.this.name

  policy = jsonencode({
    Version = "2012-10-17"
    Statement = concat(
      [{
        Effect   = "Allow"
        Action   = ["logs:CreateLogStream", "logs:PutLogEvents"]
        Resource = "arn:${local.partition}:logs:${local.region}:${local.account}:log-group:${aws_cloudwatch_log_group.this.name}:*"
      }],
      var.policy_statements,
    )
  })
}

# The runtime is the newest that AWS provider 6.0 accepts.
resource "aws_lambda_function" "this" {
  function_name    = var.name
  description      = var.description
  role             = aws_iam_role.this.arn
  runtime          = "python3.13"
  handler          = var.handler
  filename         = data.archive_file.this.output_path
  source_code_hash = local.code_hash
  memory_size      = var.memory_size
  timeout          = var.timeout
  tags             = var.tags

  dynamic "environment" {
    for_each = length(var.environment) > 0 ? [var.environment] : []

    content {
      variables = environment.value
    }
  }

  depends_on = [aws_iam_role_policy.this]
}
