#!/bin/sh
# User data: anyone on the VM can read it, so it holds no secret.
# The provider keeps the VM's first password in its state. This makes that password worthless.
set -eu

for user in root linuxuser; do
  if id "$user" >/dev/null 2>&1; then usermod --password '*' "$user"; fi
done

# sshd takes the first value that it reads, so this file sorts before the image's own.
cat >/etc/ssh/sshd_config.d/00-keys-only.conf <<'END'
PasswordAuthentication no
KbdInteractiveAuthentication no
PermitRootLogin prohibit-password
END
systemctl try-reload-or-restart ssh
