#!/usr/bin/env bash
# Builds and vets with the oldest and the newest Go that brz supports. The go command downloads
# a missing toolchain once, as it does a module.
# shellcheck source=.make/lib.sh
source "$(dirname "$0")/lib.sh"

oldest=go$(go list -m -f '{{.GoVersion}}')
newest=go1.27.5

# Patch releases have the same language and API, and the installed one has its build cache filled.
installed=$(go env GOVERSION)
[[ ${installed%.*} != "${oldest%.*}" ]] || oldest=$installed

for toolchain in "$oldest" "$newest"; do
	say "Building and vetting with $toolchain"
	GOTOOLCHAIN=$toolchain go build ./...
	GOTOOLCHAIN=$toolchain go vet ./...
done

# From Go 1.27 on, go-json-experiment/json only forwards to the standard library, so other code
# decodes every request.
say "Running the tests that need no engine with $newest"
GOTOOLCHAIN=$newest go test ./server/... ./generator/... ./sandbox/gate ./sandbox/textfile
