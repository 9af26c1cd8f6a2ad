#!/usr/bin/env bash
# Makes sure that a Docker engine answers. With --gvisor, it must offer the runtime runsc too.
# shellcheck source=.make/lib.sh
source "$(dirname "$0")/lib.sh"

readonly settings=/etc/docker/daemon.json pid_file=/var/run/docker.pid engine_log=/var/log/dockerd.log
readonly runtime_dir=/var/run/docker

answers() { docker version >/dev/null 2>&1; }

has_systemd() { grep -qsx systemd /proc/1/comm; }

# running NAME PID_FILE tells a live daemon from a stale file whose number another process now has.
running() {
	local pid
	pid=$(cat "$2" 2>/dev/null) || return 1
	grep -qsx "$1" "/proc/$pid/comm" && ! grep -qs '^State:.*zombie' "/proc/$pid/status"
}

start_dockerd() {
	running dockerd $pid_file && return
	say "Starting dockerd, with no bridge and no firewall rules; its log is $engine_log"
	local containerd=$runtime_dir/containerd/containerd
	as_root rm -f $pid_file
	as_root test ! -e $containerd.pid || running containerd <(as_root cat $containerd.pid) ||
		as_root rm -f $containerd.pid $containerd.sock $containerd.sock.ttrpc $containerd-debug.sock
	as_root setsid --fork sh -c \
		"exec dockerd --bridge=none --iptables=false --ip-forward=false --ip-masq=false </dev/null >>$engine_log 2>&1"
}

check_permission() {
	if [[ $(docker version 2>&1) == *"permission denied"* ]]; then
		die "Docker runs, but $(id -un) may not use it: run 'sudo usermod -aG docker $(id -un)', log in again and retry"
	fi
}

listening() { answers || [[ $(docker version 2>&1) == *"permission denied"* ]]; }

start() {
	check_permission
	[[ -z ${DOCKER_HOST:-} ]] || die "no engine answers at DOCKER_HOST: start it, or unset the variable"
	have apt-get || die "no Docker engine answers: install and start Docker Desktop, or your system's docker package"
	need dockerd:docker.io
	need docker:docker-cli # a package of its own since Debian 13
	! grep -qs Y /sys/module/apparmor/parameters/enabled || need apparmor_parser:apparmor
	if has_systemd; then
		say "Starting the docker service"
		as_root systemctl start docker
	else
		start_dockerd
	fi
	eventually 90 listening || die "the engine did not start: see $engine_log, or 'journalctl -u docker'"
	check_permission
}

offers_gvisor() { [[ $(docker info --format '{{range $name, $_ := .Runtimes}} {{$name}} {{end}}' 2>/dev/null) == *" runsc "* ]]; }

# The engine reads its runtimes again on SIGHUP, so no container stops.
register_gvisor() {
	need runsc
	local entry
	printf -v entry '"runtimes": {"runsc": {"path": "%s", "runtimeArgs": ["--network=none"]}}' "$(command -v runsc)"
	running dockerd $pid_file || die "the specs need gVisor: add $entry to your engine's daemon.json"
	if [[ ! -e $settings ]]; then
		say "Registering gVisor in $settings"
		as_root mkdir -p "${settings%/*}"
		echo "{$entry}" | as_root tee $settings >/dev/null
	elif ! grep -qs '"runsc"' $settings; then
		die "the specs need gVisor: add $entry to $settings, which is yours to edit, and try again"
	fi
	as_root kill -HUP "$(cat $pid_file)"
	eventually 30 offers_gvisor || die "the engine did not take runsc from $settings: see its log"
}

answers || start
if [[ ${1:-} == --gvisor ]]; then
	offers_gvisor || register_gvisor
fi
