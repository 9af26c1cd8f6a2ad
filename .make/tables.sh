#!/usr/bin/env bash
# Usage: tables.sh [FOLDER]. Tries the previews on the folder's CSV files, or else on the data sets of some Python packages.
# shellcheck source=.make/lib.sh
source "$(dirname "$0")/lib.sh"

folder=${1:-$cache/tables}
pins=.make/requirements/tables.txt
if [[ -z ${1:-} ]] && ! cmp -s "$pins" "$folder/installed.txt"; then
	say "Fetching the packages of $pins, for their data"
	rm -rf "$folder"
	"$(venv specs)/python" -m pip install --quiet --disable-pip-version-check --no-deps --no-compile --target "$folder" -r "$pins"
	cp "$pins" "$folder/installed.txt"
fi
SPEC_TABLES=$(cd "$folder" && pwd) exec .make/specs.sh -v -tags tables ./specs/generator -ginkgo.label-filter=tables
