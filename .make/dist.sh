#!/usr/bin/env bash
# Usage: dist.sh [VERSION]. Builds the release's binaries and their checksums in dist/.
# shellcheck source=.make/lib.sh
source "$(dirname "$0")/lib.sh"

version=${1:-$(git describe --tags --always --dirty)}
rm -rf dist
for target in linux-amd64 linux-arm64 darwin-amd64 darwin-arm64; do
	say "Building dist/brz-$target, version $version"
	CGO_ENABLED=0 GOOS=${target%-*} GOARCH=${target#*-} \
		go build -trimpath -ldflags "-s -w -X main.version=$version" -o "dist/brz-$target" ./server/cmd/brz
done
cd dist
if have sha256sum; then sha256sum brz-*; else shasum -a 256 brz-*; fi | tee SHA256SUMS
