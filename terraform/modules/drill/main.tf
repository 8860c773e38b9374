data "aws_caller_identity" "current" {}
data "aws_partition" "current" {}
data "aws_region" "current" {}

locals {
  account   = data.aws_caller_identity.current.account_id
  partition = data.aws_partition.current.partition
  region    = data.aws_region.current.region
}

resource "aws_fis_experiment_template" "this" {
  description = "Really interrupts one Spot Instance tagged ${var.instance_tag.key}=${var.instance_tag.value}"
  role_arn    = aws_iam_role.this.arn
  tags        = merge(var.tags, { Name = "${var.name}-drill" })

  target {
    name           = "one"
    resource_type  = "aws:ec2:spot-instance"
    selection_mode = "COUNT(1)"

    resource_tag {
      key   = var.instance_tag.key
      value = var.instance_tag.value
    }

    filter {
      path   = "State.Name"
      values = ["running"]
    }
  }

  action {
    name      = "interrupt"
    action_id = "aws:ec2:send-spot-instance-interruptions"

    parameter {
      key   = "durationBeforeInterruption"
      value = "PT${var.minutes_before_interruption}M"
    }

    target {
      key   = "SpotInstances"
      value = "one"
    }
  }

  # The action is one request to EC2, with nothing for a stop condition to roll back.
  stop_condition {
    source = "none"
  }

  depends_on = [aws_iam_role_policy.this]

  lifecycle {
    precondition {
      condition     = local.partition != "aws-cn"
      error_message = "Fault Injection Service cannot interrupt Spot Instances in China. Remove this module, and rehearse with the spotdrain.ec2.drill playbook."
    }
  }
}

resource "aws_iam_role" "this" {
  name_prefix          = substr("${var.name}-drill-", 0, 38)
  description          = "Lets the ${var.name} experiment in ${local.region} interrupt a tagged Spot Instance"
  permissions_boundary = var.permissions_boundary_arn
  tags                 = var.tags

  assume_role_policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Principal = { Service = "fis.amazonaws.com" }
      Action    = "sts:AssumeRole"
      Condition = {
        StringEquals = { "aws:SourceAccount" = local.account }
        ArnLike      = { "aws:SourceArn" = "arn:${local.partition}:fis:${local.region}:${local.account}:experiment/*" }
      }
    }]
  })
}

resource "aws_iam_role_policy" "this" {
  name = "interrupt"
  role = aws_iam_role.this.name

  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [
      {
        Effect    = "Allow"
        Action    = "ec2:SendSpotInstanceInterruptions"
        Resource  = "arn:${local.partition}:ec2:${local.region}:${local.account}:instance/*"
        Condition = { StringEquals = { "aws:ResourceTag/${var.instance_tag.key}" = var.instance_tag.value } }
      },
      { Effect = "Allow", Action = "ec2:DescribeInstances", Resource = "*" },
    ]
  })
}
