data "aws_caller_identity" "current" {}
data "aws_partition" "current" {}
data "aws_region" "current" {}

locals {
  account   = data.aws_caller_identity.current.account_id
  partition = data.aws_partition.current.partition
  region    = data.aws_region.current.region

  # The suffix keeps our rule and queue apart from those of an events module with the same name.
  name = "${var.name}-remote"

  watcher_path = "'${replace(var.watcher_path, "'", "'\\''")}'"
  config_path  = "'${replace(var.config_path, "'", "'\\''")}'"

  # These two reach a root shell, so Systems Manager must refuse anything else.
  command_parameters = {
    Event = {
      type          = "String"
      description   = "What EC2 will do to the instance."
      allowedValues = ["terminate", "stop", "hibernate"]
    }
    IssuedAt = {
      type           = "String"
      description    = "When EC2 gave the warning. The deadline is two minutes later."
      allowedPattern = "^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:.]{8,18}Z$"
    }
  }
}

# A document of our own, so that the role can run this command and no other.
resource "aws_ssm_document" "command" {
  name          = "${local.name}-trigger"
  document_type = "Command"
  target_type   = "/AWS::EC2::Instance"
  tags          = var.tags

  content = jsonencode({
    schemaVersion = "2.2"
    description   = "Hands a Spot interruption warning to spot-watcher."
    parameters    = local.command_parameters
    mainSteps = [{
      name   = "trigger"
      action = "aws:runShellScript"
      inputs = {
        timeoutSeconds = "60"
        runCommand     = ["${local.watcher_path} trigger --config ${local.config_path} --event '{{ Event }}' --issued-at '{{ IssuedAt }}'"]
      }
    }]
  })
}

# EventBridge cannot give Run Command the instance from an event. A runbook can.
resource "aws_ssm_document" "runbook" {
  name          = local.name
  document_type = "Automation"
  tags          = var.tags

  content = jsonencode({
    schemaVersion = "0.3"
    description   = "Starts the drain on a Spot Instance that got a warning, if it has opted in."
    assumeRole    = aws_iam_role.runbook.arn
    parameters = merge(local.command_parameters, {
      InstanceId = { type = "String", description = "The instance to drain.", allowedPattern = "^i-[0-9a-f]{8,17}$" }
    })
    mainSteps = [
      # The role's policy enforces the tag. This step keeps other fleets' warnings from ending as failures.
      {
        name           = "HasOptedIn"
        action         = "aws:assertAwsResourceProperty"
        maxAttempts    = 3
        timeoutSeconds = 20
        isCritical     = false
        onFailure      = "step:LeaveAlone"
        nextStep       = "Trigger"
        inputs = {
          Service = "ec2"
          Api     = "DescribeTags"
          Filters = [
            { Name = "resource-id", Values = ["{{ InstanceId }}"] },
            { Name = "key", Values = [var.instance_tag.key] },
          ]
          PropertySelector = "$.Tags[0].Value"
          DesiredValues    = [var.instance_tag.value]
        }
      },
      {
        name           = "Trigger"
        action         = "aws:runCommand"
        maxAttempts    = 3
        timeoutSeconds = 120
        isEnd          = true
        inputs = {
          DocumentName   = aws_ssm_document.command.name
          InstanceIds    = ["{{ InstanceId }}"]
          Parameters     = { Event = "{{ Event }}", IssuedAt = "{{ IssuedAt }}" }
          TimeoutSeconds = 120
        }
      },
      { name = "LeaveAlone", action = "aws:sleep", isEnd = true, inputs = { Duration = "PT1S" } },
    ]
  })

  depends_on = [aws_iam_role_policy.runbook]
}

resource "aws_iam_role" "runbook" {
  name_prefix          = substr("${local.name}-runbook-", 0, 38)
  description          = "Lets the ${local.name} runbook in ${local.region} start a drain"
  permissions_boundary = var.permissions_boundary_arn
  tags                 = var.tags

  assume_role_policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Principal = { Service = "ssm.amazonaws.com" }
      Action    = "sts:AssumeRole"
      Condition = {
        StringEquals = { "aws:SourceAccount" = local.account }
        ArnLike      = { "aws:SourceArn" = "arn:${local.partition}:ssm:*:${local.account}:automation-execution/*" }
      }
    }]
  })
}

resource "aws_iam_role_policy" "runbook" {
  name = "trigger"
  role = aws_iam_role.runbook.name

  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [
      { Sid = "OurCommand", Effect = "Allow", Action = "ssm:SendCommand", Resource = aws_ssm_document.command.arn },
      {
        Sid       = "TaggedInstances"
        Effect    = "Allow"
        Action    = "ssm:SendCommand"
        Resource  = "arn:${local.partition}:ec2:${local.region}:${local.account}:instance/*"
        Condition = { StringEquals = { "ssm:resourceTag/${var.instance_tag.key}" = var.instance_tag.value } }
      },
      {
        Sid      = "Follow"
        Effect   = "Allow"
        Action   = ["ec2:DescribeTags", "ssm:DescribeInstanceInformation", "ssm:ListCommandInvocations", "ssm:ListCommands"]
        Resource = "*"
      },
    ]
  })
}

module "events" {
  source = "../events"

  # Read from the runbook, whose creation fails if the name is taken, so that the rule waits for it.
  name             = aws_ssm_document.runbook.name
  events           = ["interruption"]
  create_log_group = false

  automation_targets = {
    drain = {
      arn             = aws_ssm_document.runbook.arn
      assume_role_arn = aws_iam_role.runbook.arn
      parameters      = { InstanceId = "$.detail.instance-id", Event = "$.detail.instance-action", IssuedAt = "$.time" }
    }
  }

  alarm_actions            = var.alarm_actions
  permissions_boundary_arn = var.permissions_boundary_arn
  tags                     = var.tags
}
