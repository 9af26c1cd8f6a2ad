#!/usr/bin/env bash
# Usage: eval.sh ARGUMENTS... Scores the gateway's model, the one that the settings name, or else a local one.
# shellcheck source=.make/lib.sh
source "$(dirname "$0")/lib.sh"
# shellcheck source=.make/model.sh
source .make/model.sh

if [[ -n ${BRZ_URL:-} ]]; then
	go build -o bin/brz ./server/cmd/brz
else
	build_images default data
	choose_model || die "No model could be had. Set VULTR_INFERENCE_API_KEY, or BRZ_INFERENCE_URL and BRZ_MODEL"
fi
exec go run ./specs/eval -brz bin/brz "$@"
