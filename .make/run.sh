#!/usr/bin/env bash
# Starts the product, with a local model unless the settings name another.
# shellcheck source=.make/lib.sh
source "$(dirname "$0")/lib.sh"
# shellcheck source=.make/model.sh
source .make/model.sh

say "Setting up; each step's log is in $cache/logs"
build_images default

if ! choose_model; then
	say "No model could be had: brz will run code, but not write it."
	say "Set VULTR_INFERENCE_API_KEY, or BRZ_INFERENCE_URL and BRZ_MODEL (and BRZ_INFERENCE_KEY), to ask for code"
fi

say "Starting brz serve; Ctrl+C stops it"
exec bin/brz serve
