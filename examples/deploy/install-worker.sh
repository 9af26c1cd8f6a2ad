#!/usr/bin/env bash
# Sets up, or updates, a worker on this Debian or Ubuntu host.
set -euo pipefail
here=$(dirname "$0")
# shellcheck source-path=SCRIPTDIR source=host/lib.sh
source "$here/host/lib.sh"
# shellcheck source-path=SCRIPTDIR source=host/firewall.sh
source "$here/host/firewall.sh"
# shellcheck source-path=SCRIPTDIR source=host/worker.sh
source "$here/host/worker.sh"

(($# >= 3)) || fail "usage: install-worker.sh BINARY brz-config/worker GATEWAY_IP..."
binary=$1 folder=$2 gateways=("${@:3}")
for address in "${gateways[@]}"; do
  [[ $address =~ ^([0-9]{1,3}(\.[0-9]{1,3}){3}|[0-9a-f]*:[0-9a-f:]+)(/[0-9]+)?$ ]] ||
    fail "$address is not an IP address: give the one from which the gateway calls this worker"
done
check_host worker "$binary" "$folder"
stage_binary "$binary"

need docker docker.io
need docker docker-cli # a package of its own since Debian 13
need visudo sudo
docker version &>/dev/null || systemctl enable --now docker.service

say "Installing the worker's user, settings and sudo rule"
install_role worker "$folder"
[[ " $(id -Gn brz-worker) " != *" docker "* ]] || fail "brz-worker is in the group docker, which is as good as root: remove it"
for name in profiles.toml gate.toml; do
  if [[ -f $folder/$name ]]; then put 0644 root "/etc/brz/$name" <"$folder/$name"; fi
done
[[ -f /etc/brz/profiles.toml ]] || put 0644 root /etc/brz/profiles.toml <<<"# The profiles of the worker and its gate. Empty means the shipped ones."
install_gate "$here/host"
stop_crash_helpers

# The gate never builds, so root does.
for profile in $(setting worker BRZ_PROFILES default | tr , ' '); do
  say "Building the image of the profile $profile, unless it is current; this can take minutes"
  requirements=()
  if [[ -f $folder/$profile.requirements.txt ]]; then requirements=(--requirements "$folder/$profile.requirements.txt"); fi
  # An image of the operator's own making is used as it is.
  log=$(BRZ_NO_PULL=$(setting worker BRZ_NO_PULL false) BRZ_PROFILE_FILE=/etc/brz/profiles.toml \
    /usr/local/bin/brz.next image build "$profile" "${requirements[@]}" 2>&1) ||
    [[ $log == *"brz did not build"* ]] || fail "$log"
done

listen=$(setting worker BRZ_LISTEN 127.0.0.1:8081)
is_loopback "$listen" || open_port worker "${listen##*:}" "${gateways[@]}"
mkdir -p /etc/systemd/system/brz-worker.service.d
printf '[Service]\nIPAddressAllow=%s\n' "${gateways[*]}" | put 0644 root /etc/systemd/system/brz-worker.service.d/gateways.conf
start_role worker "${listen##*:}"
