output "experiment_template_id" {
  description = "The template. Nothing is interrupted until you start an experiment from it."
  value       = aws_fis_experiment_template.this.id
}

output "instance_tags" {
  description = "The tag that makes an instance a candidate, as a map."
  value       = { (var.instance_tag.key) = var.instance_tag.value }
}

output "start_command" {
  description = "The AWS CLI command that starts an experiment."
  value       = "aws fis start-experiment --region ${local.region} --experiment-template-id ${aws_fis_experiment_template.this.id}"
}
