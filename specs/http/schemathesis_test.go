//go:build schemathesis

package http_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var _ = Describe("Schemathesis", Label("schemathesis"), func() {
	It("finds no answer that breaks the OpenAPI document", func() {
		model.Script(harness.Writes("print(120)"))
		front := harness.Gateway(worker.URL, append(model.Env(), "BRZ_API_KEYS=reuse:"+harness.Key, "BRZ_MODEL_RATE_LIMIT=100000")...)
		command := harness.Program(harness.RequireProgram("schemathesis"), "run", front.URL+"/openapi.json",
			"--header", "Authorization: Bearer "+harness.Key,
			"--max-examples", "20", "--seed", "1", "--request-timeout", "60", "--no-color",
			// MCP has a protocol of its own, and jobs answer 501 without a queue.
			"--exclude-path-regex", "^/(mcp|v1/jobs)",
			// A schema cannot say which profiles exist, or that a program needs code or a main.py.
			"--checks", "all", "--exclude-checks", "positive_data_acceptance",
		).In(GinkgoT().TempDir()).Under("timeout", "15m").Cmd()
		command.Stdout, command.Stderr = GinkgoWriter, GinkgoWriter
		Expect(command.Run()).To(Succeed())
	})
})
