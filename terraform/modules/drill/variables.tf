variable "name" {
  description = "Starts the name of everything created. Each copy of the module in an account and Region needs its own."
  type        = string
  default     = "spotdrain"
  nullable    = false

  validation {
    condition     = can(regex("^[A-Za-z0-9][A-Za-z0-9_-]{0,39}$", var.name))
    error_message = "Choose a name of 1 to 40 letters, digits, hyphens and underscores that starts with a letter or digit."
  }
}

variable "instance_tag" {
  description = "An experiment interrupts one running Spot Instance, picked at random from those with this tag."
  type = object({
    key   = optional(string, "spotdrain:drill")
    value = optional(string, "true")
  })
  default  = {}
  nullable = false

  validation {
    condition     = alltrue([for text in values(var.instance_tag) : can(regex("^[\\p{L}\\p{N} _.:/=+@-]+$", text))])
    error_message = "Write the key and value of instance_tag with letters, digits, spaces and _.:/=+@- only. Neither may be empty, and there are no wildcards."
  }
}

variable "minutes_before_interruption" {
  description = "Minutes from the rebalance recommendation to the interruption. The warning comes two minutes before the end."
  type        = number
  default     = 2
  nullable    = false

  validation {
    condition     = contains(range(2, 16), var.minutes_before_interruption)
    error_message = "Set minutes_before_interruption to a whole number from 2 to 15."
  }
}

variable "permissions_boundary_arn" {
  description = "A permissions boundary for the roles that the module creates."
  type        = string
  default     = null
}

variable "tags" {
  description = "Tags for everything that takes them."
  type        = map(string)
  default     = {}
  nullable    = false
}
