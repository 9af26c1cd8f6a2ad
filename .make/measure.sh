#!/usr/bin/env bash
# Usage: measure.sh bench|cpython ARGUMENTS... Sets up and runs the program of that name under specs/.
# shellcheck source=.make/lib.sh
source "$(dirname "$0")/lib.sh"

program=$1
shift
if [[ $program == bench ]]; then
	build_images default data
	python=$(venv bench)/python
	set -- -brz bin/brz -peer-python "$python" "$@"
else
	build_images default
fi
exec go run "./specs/$program" "$@"
