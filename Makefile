# Each target sets up what it needs: see docs/development.md.

ARGS ?=
FUZZTIME ?= 30s
# Named first so that they start first, and none runs on alone at the end.
SLOWEST = ./specs/sandbox ./specs/web ./specs/fleet

.PHONY: help run test lint go-versions bench eval cpython human-eval tables fuzz soak schemathesis e2b-tests deploy-check vm-check vulncheck demo dist

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-13s %s\n", $$1, $$2 }' Makefile

run: ## Start the product, with a small local model unless the settings name one
	@.make/run.sh

test: ## Run the specs with the race detector; ARGS=./specs/http for some
	@.make/specs.sh --model tiny -race $(or $(ARGS),$(SLOWEST) ./...)

lint: ## Check the Go, Python, shell and JavaScript, and the macOS build; ARGS=python for one
	@.make/lint.sh $(ARGS)

go-versions: ## Build and vet with the oldest and the newest supported Go
	@.make/go-versions.sh

bench: ## Measure speed and memory beside the peers; ARGS=-h for the options
	@.make/measure.sh bench $(ARGS)

eval: ## Score the model on data questions, one-shot beside the loop; ARGS='-only join,log' for some
	@.make/eval.sh $(ARGS)

cpython: ## Run part of CPython's test suite in the sandbox and in plain Python, and compare
	@.make/measure.sh cpython $(ARGS)

human-eval: ## Compare brz judge with OpenAI's harness; HUMAN_EVAL=FOLDER is your clone of it
	@SPEC_HUMAN_EVAL="$(abspath $(or $(HUMAN_EVAL),$(error HUMAN_EVAL must name a clone of openai/human-eval)))" SPEC_SAMPLES="$(abspath $(SAMPLES))" \
		.make/specs.sh -v -tags humaneval ./specs/cli -ginkgo.v -ginkgo.label-filter=human-eval $(ARGS)

tables: ## Try the file previews on generated and real tables; TABLES=FOLDER for your own
	@.make/tables.sh "$(TABLES)"

fuzz: ## Run each fuzz target for FUZZTIME
	@.make/fuzz.sh $(FUZZTIME)

soak: ## Runaway programs, a greedy key, and the gateway under a memory cap; needs root
	@.make/specs.sh -v -tags soak ./specs/soak $(ARGS)

schemathesis: ## Test the server against its OpenAPI document
	@.make/specs.sh --venv schemathesis -v -tags schemathesis ./specs/http -ginkgo.label-filter=schemathesis $(ARGS)

e2b-tests: ## Run E2B's own tests; needs root, and CHECKOUT=FOLDER with e2b-dev/code-interpreter
	@.make/e2b-tests.sh "$(CHECKOUT)" $(ARGS)

deploy-check: ## Check the deployment's files and scripts offline; needs root and tofu
	@.make/specs.sh --need systemd-nspawn:systemd-container --need ssh:openssh-client \
		-v -tags deploycheck ./specs/deploy -ginkgo.label-filter=slow $(ARGS)

vm-check: ## Install and run on Debian 13 virtual machines; needs root; SCENARIO=gvisor for one
	@.make/vm-check.sh -v -tags vmcheck ./specs/deploy -ginkgo.v -ginkgo.fail-on-empty \
		-ginkgo.label-filter='vm && ($(or $(SCENARIO),vm))' $(ARGS)

vulncheck: ## Look for known vulnerabilities in the Go dependencies
	go run golang.org/x/vuln/cmd/govulncheck@v1.11.0 ./...

demo: ## Record docs/demo.gif; ARGS='-out FILE' for another file
	@.make/demo.sh $(ARGS)

dist: ## Build the binaries and checksums in dist/; VERSION=v1.2.3 names them
	@.make/dist.sh $(VERSION)
