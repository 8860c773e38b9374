output "instance_tags" {
  description = "The tag that opts an instance in, as a map to merge into its tags."
  value       = { (var.instance_tag.key) = var.instance_tag.value }
}

output "runbook_name" {
  description = "The Automation runbook, whose executions show what became of each warning."
  value       = aws_ssm_document.runbook.name
}

output "rule_arn" {
  description = "The rule that starts the runbook."
  value       = module.events.rule_arns["interruption"]
}

output "dead_letter_queue_url" {
  description = "The queue of warnings for which the runbook could not be started."
  value       = module.events.dead_letter_queue_url
}
