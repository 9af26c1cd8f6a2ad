#!/bin/sh
# Installs one requirements file under /usr/local, with the host's settings.
set -eu
[ -s "$1" ] || exit 0

cat /etc/ssl/certs/ca-certificates.crt /build/ca.pem >/build/trusted.pem
export PIP_CONFIG_FILE=/build/pip.conf PIP_CERT=/build/trusted.pem SSL_CERT_FILE=/build/trusted.pem
export PIP_BREAK_SYSTEM_PACKAGES=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_NO_CACHE_DIR=1 PIP_NO_INPUT=1
export PIP_USE_DEPRECATED=legacy-certs # pip 25.1 otherwise fails on an index named by its IP address

pip=$(echo /usr/share/python-wheels/pip-*.whl)/pip
python3 "$pip" install --prefer-binary --progress-bar off --root-user-action ignore --requirement "$1"
python3 "$pip" check
