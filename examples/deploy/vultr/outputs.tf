output "gateway_ip" {
  description = "The gateway's public address."
  value       = vultr_instance.role["gateway"].main_ip
}

output "gateway_private_ip" {
  description = "The only address that the worker's firewall lets in."
  value       = vultr_instance.role["gateway"].internal_ip
}

output "worker_ip" {
  description = "The worker's public address, for SSH alone."
  value       = vultr_instance.role["worker"].main_ip
}

output "worker_private_ip" {
  description = "Where the worker listens."
  value       = vultr_instance.role["worker"].internal_ip
}
