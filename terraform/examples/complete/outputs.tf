output "log_group_name" {
  description = "Keeps every event."
  value       = module.spot_events.log_group_name
}

output "queue_url" {
  description = "For programs that act on events."
  value       = module.spot_events.queue_url
}

output "topic_arn" {
  description = "Subscribe to it for maintenance, drain reports and alarms."
  value       = module.spot_events.topic_arn
}
