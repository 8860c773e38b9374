output "log_group_name" {
  description = "Follow it with: aws logs tail --follow NAME"
  value       = module.spot_events.log_group_name
}
