#!/usr/bin/env bash
# Sets up, or updates, two hosts over SSH, the worker first, and verifies them through the gateway.
# Each host gets its own secrets and no others.
set -euo pipefail
here=$(dirname "$0")
# shellcheck source-path=SCRIPTDIR source=host/lib.sh
source "$here/host/lib.sh"

(($# == 5)) || fail "usage: deploy.sh LINUX_BINARY brz-config USER@GATEWAY USER@WORKER GATEWAY_PRIVATE_IP"
binary=$1 config=$2 gateway=$3 worker=$4 gateway_address=$5
command -v brz >/dev/null || fail "brz is not on this machine's PATH, and the last step needs it"
[[ -f $binary ]] || fail "$binary is not a file: make dist builds the Linux binaries"
for role in worker gateway client; do
  [[ -f $config/$role/$role.env ]] || fail "$config has no $role/$role.env: give the folder that brz init wrote"
done

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

# install_on HOST ROLE ARGUMENT...: unpacks the role's files in a private folder there, and installs them.
install_on() {
  local host=$1 role=$2
  shift 2
  say "Installing the $role on $host"
  mkdir "$stage/$role"
  cp -RL "$here/host" "$here/install-$role.sh" "$config/$role" "$stage/$role"
  cp "$binary" "$stage/$role/brz"
  COPYFILE_DISABLE=1 tar -C "$stage/$role" -czf - . | ssh -- "$host" "
    set -e
    folder=\$(mktemp -d)
    trap 'rm -rf \"\$folder\"' EXIT
    mkdir \"\$folder/files\" && cd \"\$folder/files\" && tar --no-same-owner -xzf -
    if command -v cloud-init >/dev/null; then cloud-init status --wait >/dev/null || true; fi
    if [ \"\$(id -u)\" = 0 ]; then as_root=; else as_root='sudo -n'; fi
    \$as_root bash install-$role.sh ./brz $(printf '%q ' "$role" "$@")"
}

install_on "$worker" worker "$gateway_address"
install_on "$gateway" gateway
verify brz "$config/client"
