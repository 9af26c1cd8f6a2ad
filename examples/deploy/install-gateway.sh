#!/usr/bin/env bash
# Sets up, or updates, a gateway on this Debian or Ubuntu host.
set -euo pipefail
here=$(dirname "$0")
# shellcheck source-path=SCRIPTDIR source=host/lib.sh
source "$here/host/lib.sh"
# shellcheck source-path=SCRIPTDIR source=host/firewall.sh
source "$here/host/firewall.sh"

(($# == 2)) || fail "usage: install-gateway.sh BINARY brz-config/gateway"
binary=$1 folder=$2
check_host gateway "$binary" "$folder"
stage_binary "$binary"

need update-ca-certificates ca-certificates
need logrotate logrotate

say "Installing the gateway's user and settings"
install_role gateway "$folder"
put 0644 root /etc/logrotate.d/brz <"$here/host/logrotate"

listen=$(setting gateway BRZ_LISTEN 127.0.0.1:8080)
is_loopback "$listen" || open_port gateway "${listen##*:}" any
start_role gateway "${listen##*:}"
