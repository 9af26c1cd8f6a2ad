#!/usr/bin/env bash
# Usage: lint.sh [go|python|shell|js|macos]... Runs every check, and fails if any did.
# shellcheck source=.make/lib.sh
source "$(dirname "$0")/lib.sh"

failed=0

check() { "$@" || failed=1; }

# files PATHSPEC... lists the files that Git has or would add.
files() {
	local file
	git ls-files --cached --others --exclude-standard -- "$@" | while read -r file; do
		[[ ! -e $file ]] || echo "$file"
	done
}

lint_go() {
	check "$(go_tool github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0)" run
}

lint_python() {
	local bin folder
	bin=$(venv lint)
	check xargs "$bin/ruff" check --quiet < <(files '*.py')
	check xargs "$bin/ruff" format --check --quiet < <(files '*.py')
	# One folder at a time, since their modules share names.
	for folder in $(files '*.py' ':!specs' | xargs -n 1 dirname | sort -u); do
		check "$bin/mypy" --no-error-summary "$folder"/*.py
	done
}

lint_shell() {
	check xargs "$(venv lint)/shellcheck" --external-sources < <(files '*.sh' .ci/run)
}

lint_js() {
	need npx:npm
	pushd server/web >/dev/null
	check npx --yes --prefer-offline --package typescript@7.1.2 tsc -p .
	check npx --yes --prefer-offline @biomejs/biome@2.6.11 ci --error-on-warnings .
	popd >/dev/null
}

lint_macos() {
	check env GOOS=darwin GOARCH=arm64 go build ./sandbox/... ./generator/... ./server/... ./examples/...
}

(($# > 0)) || set -- go python shell js macos
for kind; do
	say "Checking: $kind"
	"lint_$kind"
done
((failed == 0))
