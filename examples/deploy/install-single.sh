#!/usr/bin/env bash
# Sets up, or updates, a worker and a gateway on this one Debian or Ubuntu host, as two users.
set -euo pipefail
here=$(dirname "$0")
# shellcheck source-path=SCRIPTDIR source=host/lib.sh
source "$here/host/lib.sh"

(($# == 2)) || fail "usage: install-single.sh BINARY brz-config"
binary=$1 config=$2
check_host client "$binary" "$config/client"

bash "$here/install-worker.sh" "$binary" "$config/worker" 127.0.0.1
bash "$here/install-gateway.sh" "$binary" "$config/gateway"
BRZ_START_TIMEOUT=$(setting worker BRZ_START_TIMEOUT 30s) verify /usr/local/bin/brz "$config/client"
