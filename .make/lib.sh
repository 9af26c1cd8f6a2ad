# shellcheck shell=bash
# What the Makefile's scripts share. Every helper is quick, and silent, when there is nothing to do.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

cache=${XDG_CACHE_HOME:-$HOME/.cache}/brz
mkdir -p "$cache/logs"
PATH=$PATH:/usr/sbin:/sbin # where Debian puts dockerd, haproxy and nats-server

# pip and others catch Ctrl+C and exit as on any failure, after which a script would try its next way.
trap 'exit 130' INT

say() { printf '==> %s\n' "$*" >&2; }

die() {
	printf 'error: %s\n' "$*" >&2
	exit 1
}

have() { command -v "$1" >/dev/null; }

# step NAME TITLE COMMAND... runs the command under one line, and keeps its output in logs/NAME.log.
# `set -e` is off in a function that it runs.
step() {
	local log=$cache/logs/$1.log title=$2 start=$SECONDS status=0 ticker
	shift 2
	printf '==> %s ' "$title" >&2
	: >"$log"
	show_progress "$log" >&2 &
	ticker=$!
	"$@" >>"$log" 2>&1 || status=$?
	{ kill -KILL $ticker && wait $ticker; } 2>/dev/null || true # a Bash that has only just forked can miss SIGTERM
	[[ ! -t 2 ]] || printf '\e[K' >&2
	if ((status == 0)); then
		echo "($((SECONDS - start)) s)" >&2
	else
		echo "failed. The end of $log:" >&2
		log_end 15 "$log" | sed 's/^/    /' >&2
	fi
	return $status
}

# log_end LINES FILE prints a log's last lines as plain text. A progress bar's updates count as lines.
log_end() {
	tail -c 20000 "$2" | LC_ALL=C tr '\r' '\n' | LC_ALL=C sed -e $'s/\e\\[[0-9;?]*[A-Za-z]//g' -e '/^[[:space:]]*$/d' | tail -n "$1"
}

# show_progress LOG adds a dot to the line every ten seconds. On a terminal it shows the time and the log's
# last line instead, but only once there is one, so that it never writes over sudo's question.
show_progress() {
	local start=$SECONDS ticks=0 line
	while kill -0 $$ 2>/dev/null; do
		sleep 1 >/dev/null 2>&1
		if [[ ! -t 1 ]]; then
			((++ticks % 10)) || printf .
		elif [[ -s $1 ]]; then
			line=$(log_end 1 "$1" | LC_ALL=C tr -cd '[:print:]' | tr -s ' ')
			# Save the cursor, turn wrapping off, write, and undo both.
			printf '\e7\e[?7l\e[K%s s: %s\e[?7h\e8' $((SECONDS - start)) "${line# }"
		fi
	done
}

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
	# One dead source must not stop the rest, so a failed update does not.
	local title="Installing $*" command=(env DEBIAN_FRONTEND=noninteractive
		sh -c 'apt-get update; exec apt-get install -y --no-install-recommends "$@"' sh "$@")
	have apt-get || die "install these (by their Debian names), then try again: $*"
	if ((EUID != 0)); then
		have sudo || die "install these as root, then try again: apt-get install $*"
		# Not as_root: its line would start the log, and so the progress, while sudo asks for a password.
		title+=", as root by sudo" command=(sudo "${command[@]}")
	fi
	step apt "$title" "${command[@]}"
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
		GOBIN=$cache/$name step "${name%@*}" "Building $name, once" go install -v "$1" || return
	fi
	echo "$program"
}

# venv NAME [TITLE] installs .make/requirements/NAME.txt in an environment of its own, and prints its bin folder.
venv() {
	local pins=.make/requirements/$1.txt folder=$cache/venv-$1
	if ! cmp -s "$pins" "$folder/installed.txt" || [[ ! -x $folder/bin/python ]]; then
		python3 -c 'import ensurepip' 2>/dev/null || apt_install python3-venv || return
		step "venv-$1" "${2:-Installing the Python packages of $pins}" fill_venv "$folder" "$pins" || return
	fi
	echo "$folder/bin"
}

fill_venv() {
	python3 -m venv --clear "$1" &&
		"$1/bin/python" -m pip install --verbose --disable-pip-version-check -r "$2" &&
		cp "$2" "$1/installed.txt"
}

# build_images PROFILE... gets an engine, builds bin/brz, and with it the images.
build_images() {
	local profile
	.make/docker.sh
	step brz "Building bin/brz" go build -v -o bin/brz ./server/cmd/brz
	[[ -z ${BRZ_NO_PULL:-} ]] || have mmdebstrap || apt_install mmdebstrap debian-archive-keyring
	for profile; do
		step "image-$profile" "Building the $profile image, unless it is current" bin/brz image build "$profile" && continue
		! have mmdebstrap || die "the image of the profile $profile was not built"
		apt_install mmdebstrap debian-archive-keyring
		step "image-$profile" "Trying again with a base that needs no registry" bin/brz image build "$profile"
	done
}
