variable "name" {
  description = "Starts the name of everything created."
  type        = string
  default     = "spotdrain-complete"
}

variable "slack_webhook_url" {
  description = "A Slack incoming webhook for warnings and drain reports."
  type        = string
  default     = null
  sensitive   = true
}
