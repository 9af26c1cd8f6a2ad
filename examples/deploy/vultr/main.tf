# Two Ubuntu VMs on a private network. The provider reads the account's key from VULTR_API_KEY.
# No secret of brz passes through here: ../deploy.sh carries them over SSH.

terraform {
  required_version = ">= 1.6"
  required_providers {
    vultr = {
      source  = "vultr/vultr"
      version = "~> 2.32"
    }
  }
}

locals {
  ubuntu_24_04 = 2284
  plans        = { gateway = var.gateway_plan, worker = var.worker_plan }

  openings = concat(
    [for cidr in var.admin_cidrs : { role = "gateway", port = "22", cidr = cidr }],
    [for cidr in var.admin_cidrs : { role = "worker", port = "22", cidr = cidr }],
    [for cidr in coalesce(var.user_cidrs, var.admin_cidrs) : { role = "gateway", port = "443", cidr = cidr }],
  )
}

resource "vultr_vpc" "private" {
  region      = var.region
  description = var.name
}

resource "vultr_ssh_key" "admin" {
  name    = var.name
  ssh_key = trimspace(var.ssh_public_key)
}

# A firewall group filters the public interface only. On the VPC, ufw guards the worker.
resource "vultr_firewall_group" "role" {
  for_each    = local.plans
  description = "${var.name}-${each.key}"
}

resource "vultr_firewall_rule" "opening" {
  for_each = { for opening in local.openings : "${opening.role} ${opening.port} ${opening.cidr}" => opening }

  firewall_group_id = vultr_firewall_group.role[each.value.role].id
  protocol          = "tcp"
  ip_type           = "v4"
  subnet            = cidrhost(each.value.cidr, 0)
  subnet_size       = tonumber(split("/", each.value.cidr)[1])
  port              = each.value.port
}

resource "vultr_instance" "role" {
  for_each = local.plans

  region            = var.region
  plan              = each.value
  os_id             = local.ubuntu_24_04
  label             = "${var.name}-${each.key}"
  hostname          = "${var.name}-${each.key}"
  vpc_ids           = [vultr_vpc.private.id]
  firewall_group_id = vultr_firewall_group.role[each.key].id
  ssh_key_ids       = [vultr_ssh_key.admin.id]
  user_data         = file("${path.module}/first-boot.sh")
  enable_ipv6       = false
  activation_email  = false

  lifecycle {
    ignore_changes = [user_data] # a change would replace the VM
  }
}
