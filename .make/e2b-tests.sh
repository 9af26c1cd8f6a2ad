#!/usr/bin/env bash
# Usage: e2b-tests.sh CHECKOUT [GO-TEST-ARGUMENTS]... Runs the Python tests of e2b-dev/code-interpreter against brz.
# shellcheck source=.make/lib.sh
source "$(dirname "$0")/lib.sh"

[[ -d ${1:-}/python/tests ]] || die "name a checkout of e2b-dev/code-interpreter: make e2b-tests CHECKOUT=FOLDER"
((EUID == 0)) || die "this needs root, to make a network namespace"
SPEC_E2B_CHECKOUT=$(cd "$1" && pwd)
SPEC_E2B_PYTHON=$(venv e2b)/python
export SPEC_E2B_CHECKOUT SPEC_E2B_PYTHON
shift
exec .make/specs.sh -v -tags e2btests ./specs/e2b -ginkgo.v -ginkgo.label-filter=upstream "$@"
