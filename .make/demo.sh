#!/usr/bin/env bash
# Usage: demo.sh ARGUMENTS... Sets up and runs specs/demo, with a local model unless SPEC_MODEL_URL names another.
# shellcheck source=.make/lib.sh
source "$(dirname "$0")/lib.sh"
# shellcheck source=.make/model.sh
source .make/model.sh

build_images default data
need chromium
model_url=${SPEC_MODEL_URL:-} model_name=${SPEC_MODEL:-}
[[ -n $model_url ]] || start_model useful || die "the demo needs a model: name a server with SPEC_MODEL_URL and SPEC_MODEL"
exec go run ./specs/demo -model-url "$model_url" -model "$model_name" "$@"
