# shellcheck shell=bash
# The steps that the install scripts share. Each can be repeated.

export PATH=$PATH:/usr/local/sbin:/usr/sbin:/sbin LC_ALL=C
umask 022

say() { printf '==> %s\n' "$*"; }

fail() {
  printf '%s: %s\n' "${0##*/}" "$*" >&2
  exit 1
}

# check_host ROLE BINARY FOLDER: stops before anything is changed.
check_host() {
  [[ -f $3/$1.env ]] || fail "$3 has no $1.env: give the folder $1/ that brz init wrote"
  [[ -f $2 && $(head -c 4 "$2" | tr -dc '[:alpha:]') == ELF ]] || fail "$2 is not a Linux binary: make dist builds one"
  ((EUID == 0)) || fail "run this as root"
  command -v apt-get >/dev/null || fail "this host is not Debian or Ubuntu"
  [[ -d /run/systemd/system ]] || fail "this host does not run systemd"
}

# need COMMAND PACKAGE: installs the package unless the command is there.
need() {
  command -v "$1" >/dev/null && return
  say "Installing $2"
  apt-get -qq update
  DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600 install "$2" >/dev/null
}

# put MODE GROUP PATH: replaces a root-owned file with standard input, in one step.
put() {
  (umask 077 && cat >"$3.new")
  chown "root:$2" "$3.new"
  chmod "$1" "$3.new"
  mv -f "$3.new" "$3"
}

# plain_text FILE: prints settings as systemd needs them: UTF-8, with no byte order mark, carriage return or `export`.
plain_text() {
  if [[ $(head -c 2 "$1" | od -An -tx1 | tr -d ' ') =~ fffe|feff ]]; then iconv -f UTF-16 -t UTF-8 "$1"; else cat "$1"; fi |
    sed -e $'1s/^\xef\xbb\xbf//' -e $'s/\r$//' -e 's/^[[:space:]]*export[[:space:]]\{1,\}//' | awk 1
}

# stage_binary BINARY: leaves it at /usr/local/bin/brz.next, once it is known to run here.
stage_binary() {
  put 0755 root /usr/local/bin/brz.next <"$1"
  /usr/local/bin/brz.next --version >/dev/null || fail "$1 does not run on this host, which is $(uname -m)"
}

# install_role ROLE FOLDER: makes the role's user, who can read its keys but change nothing.
install_role() {
  local user=brz-$1 target=/etc/brz/$1 file name
  id "$user" &>/dev/null || useradd --system --user-group --no-create-home --home-dir /nonexistent --shell /usr/sbin/nologin "$user"
  install -d -m 0755 -o root -g root /etc/brz
  install -d -m 0750 -o root -g "$user" "$target"
  for file in "$2"/*; do
    name=${file##*/}
    case $name in
    "$1.env") plain_text "$file" | relocate "$2" "$target" | put 0600 root "$target/$name" ;;
    *.env) plain_text "$file" | put 0600 root "$target/$name" ;;
    *.crt | *.key | *.pem) put 0640 "$user" "$target/$name" <"$file" ;;
    esac
  done
}

# relocate FROM TO: points the settings that name a file of FROM at its copy in TO.
relocate() {
  local line pattern='^(BRZ[A-Z_]*_(CA|CERT|KEY))=.*/([^/"]+)"?$'
  while IFS= read -r line; do
    if [[ $line =~ $pattern && -f $1/${BASH_REMATCH[3]} ]]; then line=${BASH_REMATCH[1]}=$2/${BASH_REMATCH[3]}; fi
    printf '%s\n' "$line"
  done
}

# setting ROLE NAME DEFAULT: prints an installed setting. The files are read, never run.
setting() {
  local value
  value=$(cat "/etc/brz/$1/$1.env" "/etc/brz/$1/local.env" 2>/dev/null | sed -n "s/^ *$2 *=//p" | tail -n 1 | tr -d "\"' " || true)
  printf '%s\n' "${value:-$3}"
}

# start_role ROLE PORT: restarts the service if anything that it reads has changed, and waits for it.
start_role() {
  local unit=brz-$1.service mark=/run/brz-$1.started fingerprint pid
  need ss iproute2
  mv -f /usr/local/bin/brz.next /usr/local/bin/brz
  put 0644 root "/etc/systemd/system/$unit" <"$(dirname "${BASH_SOURCE[0]}")/$unit"
  systemctl daemon-reload
  systemctl enable --quiet "$unit"

  fingerprint=$({
    systemctl cat "$unit"
    cat /usr/local/bin/brz "/etc/brz/$1"/*
    if [[ $1 == worker ]]; then cat /etc/brz/profiles.toml; fi
  } | sha256sum)
  if systemctl is-active --quiet "$unit" && [[ -f $mark && $(<"$mark") == "$fingerprint" ]]; then
    say "$unit is up to date"
    return
  fi
  say "Starting $unit"
  systemctl restart "$unit"
  for _ in {1..240}; do
    pid=$(systemctl show --value --property MainPID "$unit")
    if [[ $(ss -Hltnp "sport = :$2") == *"pid=$pid,"* ]]; then
      put 0600 root "$mark" <<<"$fingerprint"
      return
    fi
    ((pid != 0)) || break
    sleep 0.5
  done
  journalctl --unit "$unit" --lines 20 --output cat --no-pager >&2
  fail "$unit did not start: its log is above"
}

# verify BINARY FOLDER: runs the containment checks through the gateway, with the folder client/.
verify() {
  say "Running brz verify through the gateway"
  (
    unset BRZ_URL BRZ_API_KEY BRZ_API_KEY_FILE BRZ_CA
    set -a
    eval "$(plain_text "$2/client.env" | relocate "$2" "$(printf %q "$2")")"
    "$1" verify
  )
}
