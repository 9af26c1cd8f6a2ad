#!/usr/bin/env bash
# Usage: fuzz.sh TIME. Runs each of the module's fuzz targets for that long.
# shellcheck source=.make/lib.sh
source "$(dirname "$0")/lib.sh"

targets=$(git grep --untracked -oE '^func Fuzz[A-Za-z0-9_]*' -- '*_test.go') || die "there is no fuzz target"
while IFS=: read -r file declaration; do
	say "Fuzzing ${declaration#func } in ${file%/*} for $1"
	go test "./${file%/*}" -run '^$' -fuzz "^${declaration#func }\$" -fuzztime "$1" </dev/null
done <<<"$targets"
