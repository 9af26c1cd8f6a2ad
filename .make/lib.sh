# shellcheck shell=bash
# What the Makefile's scripts share. Every helper is quick, and silent, when there is nothing to do.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

cache=${XDG_CACHE_HOME:-$HOME/.cache}/brz
mkdir -p "$cache"
PATH=$PATH:/usr/sbin:/sbin # where Debian puts dockerd, haproxy and nats-server

say() { printf '==> %s\n' "$*" >&2; }

die() {
	printf 'error: %s\n' "$*" >&2
	exit 1
}

have() { command -v "$1" >/dev/null; }

# eventually SECONDS COMMAND... repeats the command until it succeeds.
eventually() {
	local deadline=$((SECONDS + $1))
	shift
	until "$@" >/dev/null 2>&1; do
		((SECONDS < deadline)) || return 1
		sleep 0.2
	done
}

as_root() {
	if ((EUID == 0)); then
		"$@"
	else
		have sudo || die "this needs root, and there is no sudo: $*"
		say "As root, by sudo: $*"
		sudo "$@"
	fi
}

apt_install() {
	have apt-get || die "install these (by their Debian names), then try again: $*"
	say "Installing $*"
	as_root apt-get update -qq >&2 || true # one dead source must not stop the rest
	as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "$@" >&2
}

# need COMMAND[:PACKAGE]... installs the packages whose commands are missing.
need() {
	local tool missing=()
	for tool; do
		have "${tool%%:*}" || missing+=("${tool##*:}")
	done
	((${#missing[@]} == 0)) || apt_install "${missing[@]}"
}

# go_tool PACKAGE@VERSION installs a Go program once, and prints its path.
go_tool() {
	local name=${1##*/}
	local program=$cache/$name/${name%@*}
	if [[ ! -x $program ]]; then
		say "Building $name, once"
		GOBIN=$cache/$name go install "$1" >&2 || return
	fi
	echo "$program"
}

# venv NAME installs .make/requirements/NAME.txt in an environment of its own, and prints its bin folder.
venv() {
	local pins=.make/requirements/$1.txt folder=$cache/venv-$1
	if ! cmp -s "$pins" "$folder/installed.txt" || [[ ! -x $folder/bin/python ]]; then
		say "Installing the Python packages of $pins in $folder"
		python3 -c 'import ensurepip' 2>/dev/null || apt_install python3-venv || return
		python3 -m venv --clear "$folder" >&2 || return
		"$folder/bin/python" -m pip install --quiet --disable-pip-version-check -r "$pins" >&2 || return
		cp "$pins" "$folder/installed.txt"
	fi
	echo "$folder/bin"
}

# build_images PROFILE... gets an engine, builds bin/brz, and with it the images.
build_images() {
	local profile
	.make/docker.sh
	say "Building bin/brz"
	go build -o bin/brz ./server/cmd/brz
	[[ -z ${BRZ_NO_PULL:-} ]] || have mmdebstrap || apt_install mmdebstrap debian-archive-keyring
	for profile; do
		bin/brz image build "$profile" && continue
		! have mmdebstrap || die "the image of the profile $profile was not built"
		say "Trying again with a base that needs no registry"
		apt_install mmdebstrap debian-archive-keyring
		bin/brz image build "$profile"
	done
}
