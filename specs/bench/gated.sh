#!/usr/bin/env bash
# Usage: unshare --mount gated.sh EMPTY_FOLDER BINARY
# Runs `brz serve` as a deployed worker runs: as brz-worker, with the shipped sudo rule and the unit's BRZ_DOCKER.
# The user, the rule and the binary go on overlays that end with the mount namespace.
set -euo pipefail
export PATH=$PATH:/usr/sbin:/sbin
scratch=$1 binary=$2 shipped=examples/deploy/host

if [[ $(readlink /proc/self/ns/mnt) == "$(readlink /proc/$PPID/ns/mnt)" ]]; then
	echo "gated.sh needs a mount namespace of its own: run it by make bench" >&2
	exit 1
fi

mount -t tmpfs -o mode=0755 tmpfs "$scratch"
for folder in /etc /usr/local/bin; do
	mkdir -p "$scratch/upper$folder" "$scratch/work$folder"
	mount -t overlay -o "lowerdir=$folder,upperdir=$scratch/upper$folder,workdir=$scratch/work$folder" overlay $folder
done
mkdir "$scratch/run"
touch "$scratch/run/docker.sock"
mount --bind /run/docker.sock "$scratch/run/docker.sock"
mount --no-mtab --rbind "$scratch/run" /run
rm -rf /etc/brz

id brz-worker &>/dev/null || useradd --system --user-group --no-log-init --no-create-home brz-worker
install -m 0755 "$binary" /usr/local/bin/brz
install -m 0755 $shipped/brz-gate /usr/local/bin/
install -m 0440 $shipped/sudoers /etc/sudoers.d/brz-worker
if visudo -cqf $shipped/sudoers-quiet &>/dev/null; then install -m 0440 $shipped/sudoers-quiet /etc/sudoers.d/brz-worker-quiet; fi

BRZ_DOCKER=$(sed -n 's/^Environment="BRZ_DOCKER=\(.*\)"$/\1/p' $shipped/brz-worker.service)
export BRZ_DOCKER
cd /
exec setpriv --reuid=brz-worker --regid=brz-worker --clear-groups /usr/local/bin/brz serve
