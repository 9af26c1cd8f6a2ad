#!/usr/bin/env bash
# Usage: specs.sh [--model tiny|useful] [--venv NAME] [--need COMMAND:PACKAGE]... GO-TEST-ARGUMENTS...
# Sets up all that the specs need, and runs them.
# shellcheck source=.make/lib.sh
source "$(dirname "$0")/lib.sh"
# shellcheck source=.make/model.sh
source .make/model.sh

# Outside CI, a spec that lacks something is skipped and says why.
do_without() {
	[[ ${CI:-} != true ]] || die "CI needs $1"
	say "Going on without $1: the specs that need it will be skipped"
}

# The Jupyter kernel that the specs mount into the data image, so it is for that image's Python and not the host's.
install_kernel() {
	local pins=.make/requirements/kernel.txt
	rm -rf "$SPEC_KERNEL" &&
		"$SPEC_PYTHON" -m pip install --disable-pip-version-check --no-deps --no-compile --only-binary :all: \
			--python-version 3.13 --ignore-requires-python --platform "manylinux_2_28_$machine" --platform "manylinux2014_$machine" \
			--target "$SPEC_KERNEL" -r $pins &&
		chmod -R a+rX "$SPEC_KERNEL" && cp $pins "$SPEC_KERNEL/installed.txt"
}

model='' race=false machine=$(uname -m | sed s/arm64/aarch64/)
while :; do
	case $1 in
	--model) model=$2 ;;
	--venv) PATH=$PATH:$(venv "$2") ;;
	--need) need "$2" ;;
	*) break ;;
	esac
	shift 2
done
[[ " $* " != *" -race "* ]] || race=true

build_images default data contest
(need python3 curl gcc mmdebstrap haproxy nats-server sudo ip:iproute2 pgrep:procps unshare:util-linux systemd-analyze:systemd) ||
	do_without "some of those programs"
(need chromium) || do_without Chromium
.make/docker.sh --gvisor || do_without gVisor

SPEC_PYTHON=$(venv specs)/python
SPEC_BRZ=$PWD/bin/specs/brz
SPEC_KERNEL=$cache/kernel
export SPEC_PYTHON SPEC_BRZ SPEC_KERNEL
cmp -s .make/requirements/kernel.txt "$SPEC_KERNEL/installed.txt" || step kernel "Installing a Jupyter kernel to compare with" install_kernel
step brz-specs "Building bin/specs/brz" go build -v -race=$race -o "$SPEC_BRZ" ./server/cmd/brz

if [[ -n $model && -z ${SPEC_MODEL_URL:-} ]]; then
	if start_model "$model"; then
		export SPEC_MODEL_URL=$model_url SPEC_MODEL=$model_name
	else
		do_without "a real model"
	fi
fi

say "go test $*"
exec go test -count=1 -timeout 60m "$@"
