variable "ssh_public_key" {
  description = "The public key that may log in as root, such as the text of ~/.ssh/id_ed25519.pub."
  type        = string

  validation {
    condition     = can(regex("^(ssh-|ecdsa-|sk-)", trimspace(var.ssh_public_key)))
    error_message = "Give the text of a .pub file, not a path or a private key."
  }
}

variable "admin_cidrs" {
  description = "The IPv4 ranges that may reach SSH on both VMs."
  type        = set(string)

  validation {
    condition     = length(var.admin_cidrs) > 0 && alltrue([for cidr in var.admin_cidrs : can(cidrnetmask(cidr))])
    error_message = "Give one IPv4 range or more, such as [\"203.0.113.7/32\"]."
  }
}

variable "user_cidrs" {
  description = "The IPv4 ranges that may reach the gateway's port 443. By default, admin_cidrs."
  type        = set(string)
  default     = null

  validation {
    condition     = alltrue([for cidr in coalesce(var.user_cidrs, []) : can(cidrnetmask(cidr))])
    error_message = "Give IPv4 ranges, such as [\"0.0.0.0/0\"] for everyone."
  }
}

variable "name" {
  description = "Starts the name of every resource."
  type        = string
  default     = "brz"
}

variable "region" {
  description = "The id of a Vultr region."
  type        = string
  default     = "ewr"
}

variable "gateway_plan" {
  description = "The id of the gateway's plan."
  type        = string
  default     = "vc2-1c-2gb"
}

variable "worker_plan" {
  description = "The id of the worker's plan. Each CPU runs two programs of the default profile at once."
  type        = string
  default     = "vc2-2c-4gb"
}
