#!/usr/bin/env bash
# Calls the gateway at BRZ_URL, with the key in BRZ_API_KEY.
set -euo pipefail

# The key reaches curl through a pipe, so that the list of processes does not show it.
brz() {
  curl --silent --show-error --fail-with-body --write-out '\n' \
    --header @<(echo "Authorization: Bearer ${BRZ_API_KEY:?}") "${BRZ_URL:?}$1" "${@:2}"
}

# Run code, with a file going in and one coming out.
brz /v1/execute --data '{
  "code": "n = int(open(\"n.txt\").read()); print(n * 7); open(\"out.txt\", \"w\").write(\"done\")",
  "files": [{"name": "n.txt", "content": "6"}]
}'

# Have the model write the code, and watch it being written and run.
brz /v1/ask --no-buffer --header 'Accept: text/event-stream' \
  --data '{"prompt": "Calculate the factorial of five and print the result."}'
