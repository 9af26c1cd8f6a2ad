# shellcheck shell=bash
# Closes a host with ufw, and keeps SSH open. It needs lib.sh.

is_loopback() { [[ $1 == 127.* || $1 == localhost:* || $1 == '[::1]':* ]]; }

# open_port ROLE PORT SOURCE...: closes the host but for SSH and that port from those sources.
open_port() {
  local comment=brz-$1 port=$2 source ssh_port rule wanted=()
  shift 2
  need ufw ufw
  need ss iproute2
  check_dormant_rules
  check_ipv6
  say "Opening port $port to: $*"
  for ssh_port in $(ssh_ports); do ufw allow "$ssh_port/tcp" >/dev/null; done
  for source; do
    if [[ $source == any ]]; then rule="allow $port/tcp"; else rule="allow from ${source%/32} to any port $port proto tcp"; fi
    wanted+=(-e "$rule")
    xargs ufw <<<"$rule comment $comment" >/dev/null
  done
  # Close what an earlier run opened to another address or on another port.
  ufw show added | sed -n "s/^ufw \(.*\) comment '$comment'$/\1/p" | { grep -vxF "${wanted[@]}" || true; } |
    xargs -r -L 1 ufw delete >/dev/null
  ufw default deny incoming >/dev/null
  ufw --force enable >/dev/null
}

# A rule that is stored while ufw is off would come before the one that allows SSH.
check_dormant_rules() {
  local rules
  [[ $(ufw status) != "Status: active"* ]] || return 0
  rules=$(ufw show added | grep -E '^ufw (deny|reject) ' | grep -vE '^ufw \w+ out ') || return 0
  fail "ufw is off, and turning it on with these rules could shut out SSH. Remove them with 'ufw delete', or run 'ufw enable' yourself:"$'\n'"$rules"
}

# Unless its settings turn IPv6 on, ufw drops all of it but for loopback, whatever its rules say.
check_ipv6() {
  [[ $(ssh_session | grep -v '^::1 ') == *:* ]] || return 0
  grep -qE "^IPV6=[\"']?(yes|YES)" /etc/default/ufw ||
    fail "this SSH session uses IPv6, which ufw would shut out: set IPV6=yes in /etc/default/ufw"
}

# ssh_ports prints each port on which SSH is served now, or will be after a restart.
ssh_ports() {
  local ports
  ports=$({
    sshd -T 2>/dev/null | awk '$1 == "listenaddress" { print $2 }' || true
    # Where systemd listens in sshd's place, as on Ubuntu, sshd's own settings may name another port.
    if systemctl is-active --quiet ssh.socket 2>/dev/null; then systemctl show --value --property Listen ssh.socket | cut -d ' ' -f 1; fi
    # An sshd may have been started with other settings. On loopback it listens for its users' tunnels.
    ss -Hltnp | awk '/"sshd"/ && $4 !~ /^(127\.|\[::1\])/ { print $4 }'
    ssh_session | cut -d ' ' -f 4
  } | sed 's/.*://' | grep -xE '[0-9]+' | sort -nu) || true
  echo "${ports:-22}"
}

# ssh_session prints "CLIENT PORT SERVER PORT" for the SSH session that runs this script. sudo and su drop
# SSH_CONNECTION, so it looks in each process from this one upwards.
ssh_session() {
  local pid=$$
  while ((pid > 1)); do
    sed -zn 's/^SSH_CONNECTION=//p' "/proc/$pid/environ" 2>/dev/null | tr '\0' '\n' || true
    pid=$(awk '$1 == "PPid:" { print $2 }' "/proc/$pid/status" 2>/dev/null) || break
  done
}
