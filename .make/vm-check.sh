#!/usr/bin/env bash
# Usage: vm-check.sh GO-TEST-ARGUMENTS... Makes a Debian disk, once, and runs the specs that boot from it.
# shellcheck source=.make/lib.sh
source "$(dirname "$0")/lib.sh"

readonly release=trixie
# The machines reach no mirror, so the disk has all that the installers and the specs would fetch.
readonly packages=(
	linux-image-cloud-amd64 systemd-sysv udev dbus-user-session libpam-systemd libnss-myhostname apparmor systemd-coredump
	openssh-server sudo sudo-rs ufw iproute2 procps logrotate ca-certificates
	docker.io docker-cli runsc crun rootlesskit slirp4netns uidmap
)

# make_disk FOLDER leaves the disk, its kernel and its initrd there.
make_disk() {
	local folder=$1 root=$1.new/root
	say "Making a Debian $release disk in $folder, once; this takes a few minutes"
	rm -rf --one-file-system "$cache"/vm-disk-*
	mkdir "$folder.new"
	unshare --mount mmdebstrap --quiet --variant=minbase --include="${packages[*]}" $release "$root"
	ln -s /usr/lib/systemd/system/systemd-networkd.service "$root/etc/systemd/system/multi-user.target.wants"
	# The first boot would take minutes to compile AppArmor's profiles for a hundred programs that are not there.
	find "$root/etc/apparmor.d" -maxdepth 1 -type f -regextype egrep \
		! -regex '.*/(runc|crun|rootlesskit|slirp4netns|systemd-coredump|unix-chkpwd|unprivileged_userns)' -delete
	rm -f "$root/etc/hostname"
	: >"$root/etc/resolv.conf"
	cp "$root"/boot/vmlinuz-* "$folder.new/kernel"
	cp "$root"/boot/initrd.img-* "$folder.new/initrd"
	mke2fs -q -t ext4 -d "$root" "$folder.new/disk" 8G >/dev/null
	rm -rf --one-file-system "$root"
	mv "$folder.new" "$folder"
}

[[ $(uname -sm) == "Linux x86_64" ]] || die "this needs Linux on x86-64, since the machines run the host's image"
((EUID == 0)) || die "this needs root, to make the disk and the machines' network"
[[ -z ${SPEC_KVM:-} || -w /dev/kvm ]] || die "SPEC_KVM is set, but there is no /dev/kvm: unset it to emulate the machines"
need qemu-system-x86_64:qemu-system-x86 mmdebstrap mke2fs:e2fsprogs ssh:openssh-client ip:iproute2

export SPEC_VM_DISK SPEC_BRZ=$PWD/bin/vm/brz
SPEC_VM_DISK=$cache/vm-disk-$(cksum <<<"$release ${packages[*]} $(declare -f make_disk)" | cut -d ' ' -f 1)
[[ -d $SPEC_VM_DISK ]] || make_disk "$SPEC_VM_DISK"
build_images default
CGO_ENABLED=0 go build -ldflags '-s -w' -o "$SPEC_BRZ" ./server/cmd/brz
CGO_ENABLED=0 go build -ldflags '-s -w' -o "$SPEC_BRZ-bench" ./specs/bench

say "go test $*"
exec go test -count=1 -timeout 4h "$@" -ginkgo.timeout=4h
