# shellcheck shell=bash
# The steps that only a worker's host takes. It needs lib.sh.

# install_gate FOLDER: writes the sudo rule from that folder, and tries it as the worker will.
install_gate() {
  local answer
  # On an upgrade the running worker keeps its own version of the gate until it is restarted.
  [[ -e /usr/local/bin/brz ]] || put 0755 root /usr/local/bin/brz </usr/local/bin/brz.next
  put 0755 root /usr/local/bin/brz-gate <"$1/brz-gate"
  visudo -cqf "$1/sudoers" >/dev/null
  put 0440 root /etc/sudoers.d/brz-worker <"$1/sudoers"
  # Not every sudo knows these options, and the gate works without them.
  if visudo -cqf "$1/sudoers-quiet" &>/dev/null; then
    put 0440 root /etc/sudoers.d/brz-worker-quiet <"$1/sudoers-quiet"
  else
    rm -f /etc/sudoers.d/brz-worker-quiet
  fi

  # Like the service, this has no terminal.
  answer=$(cd / && setsid --wait setpriv --reuid brz-worker --regid brz-worker --init-groups \
    sudo -n /usr/local/bin/brz-gate info --format '{{json .}}' 2>&1 >/dev/null </dev/null) && return
  fail "brz-worker cannot reach Docker through sudo and the gate: $answer
If sudo refused, check that /etc/sudoers includes /etc/sudoers.d, and that 'sudo -l -U brz-worker' shows no requiretty and no later rule."
}

# stop_crash_helpers: where core_pattern names a program or a socket, the kernel hands it every crash,
# as root and whatever the container's limit on core dumps. With a file's name there, the limit holds.
stop_crash_helpers() {
  local pattern=/proc/sys/kernel/core_pattern settings=/etc/sysctl.d/zz-brz-worker.conf
  # apport sets the pattern whenever it starts. The mask also holds if it is installed later.
  if systemctl is-active --quiet apport.service; then systemctl stop apport.service; fi
  ln -sfn /dev/null /etc/systemd/system/apport.service
  # The last file by name wins, and systemd-coredump's is 50-coredump.conf.
  mkdir -p /etc/sysctl.d
  put 0644 root $settings <<<$'# A crash in a container must start nothing on this host.\nkernel.core_pattern=core'
  # That package also applies its own file whenever it is installed or upgraded.
  put 0644 root /etc/dpkg/dpkg.cfg.d/brz-worker <<<"post-invoke=/lib/systemd/systemd-sysctl $settings || true"
  [[ $(<$pattern) == [\|@]* ]] || return 0
  say "Turning off the host's crash handler, $(<$pattern)"
  echo core >$pattern || fail "kernel.core_pattern cannot be set from here: set it to 'core' on the machine that runs this one"
}
