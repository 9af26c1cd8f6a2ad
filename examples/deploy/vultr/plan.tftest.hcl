# `tofu test` plans against the provider's schema, with no account and no network.
mock_provider "vultr" {}

variables {
  ssh_public_key = "ssh-ed25519 AAAA admin\n"
  admin_cidrs    = ["203.0.113.7/32"]
}

run "opens_only_to_admins_by_default" {
  command = plan

  assert {
    condition = toset(keys(vultr_firewall_rule.opening)) == toset([
      "gateway 22 203.0.113.7/32", "gateway 443 203.0.113.7/32", "worker 22 203.0.113.7/32",
    ])
    error_message = "The firewall groups open something else."
  }
}

run "opens_only_the_gateway_to_users" {
  command = plan

  variables {
    user_cidrs = ["198.51.100.9/24"]
  }

  assert {
    condition = [
      for rule in vultr_firewall_rule.opening : [rule.firewall_group_id, rule.port, rule.subnet_size] if rule.subnet == "198.51.100.0"
    ] == [[vultr_firewall_group.role["gateway"].id, "443", 24]]
    error_message = "Users must reach the gateway's port 443 and nothing else."
  }
}

run "refuses_an_address_that_is_no_range" {
  command = plan

  variables {
    admin_cidrs = ["203.0.113.7"]
  }

  expect_failures = [var.admin_cidrs]
}
