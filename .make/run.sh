#!/usr/bin/env bash
# Starts the product, with a local model unless the settings name another.
# shellcheck source=.make/lib.sh
source "$(dirname "$0")/lib.sh"
# shellcheck source=.make/model.sh
source .make/model.sh

say "Setting up; each step's log is in $cache/logs"
build_images default

if [[ -n ${BRZ_INFERENCE_URL:-}${VULTR_INFERENCE_API_KEY:-}${VULTR_INFERENCE_API_KEY_FILE:-} ]]; then
	say "Using the model that your settings name"
elif start_model useful; then
	say "This model is small. For a better one, set VULTR_INFERENCE_API_KEY, or BRZ_INFERENCE_URL and BRZ_MODEL"
	export BRZ_INFERENCE_URL=$model_url BRZ_MODEL=$model_name
	export BRZ_MAX_TOKENS=${BRZ_MAX_TOKENS:-1024} BRZ_INFERENCE_TIMEOUT=${BRZ_INFERENCE_TIMEOUT:-10m}
	export BRZ_TEMPERATURE=${BRZ_TEMPERATURE:-0.2} # llama-cpp-python has no setting for it, and would use 0.8
else
	say "No model could be had: brz will run code, but not write it."
	say "Set VULTR_INFERENCE_API_KEY, or BRZ_INFERENCE_URL and BRZ_MODEL (and BRZ_INFERENCE_KEY), to ask for code"
fi

say "Starting brz serve; Ctrl+C stops it"
exec bin/brz serve
