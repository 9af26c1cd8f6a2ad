package sandbox_test

import (
	"bytes"
	"encoding/json"
	"os"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var _ = Describe("Real model-written programs give their known results", func() {
	type row struct {
		ID, Code, Stdout string
		ExitCode         int `json:"exit_code"`
	}
	var rows []row
	BeforeEach(func() {
		text, err := os.ReadFile(harness.Shared("corpus/programs.jsonl"))
		Expect(err).NotTo(HaveOccurred())
		rows = nil
		for line := range bytes.Lines(text) {
			var next row
			Expect(json.Unmarshal(line, &next)).To(Succeed())
			rows = append(rows, next)
		}
		Expect(rows).To(HaveLen(962))
	})
	matches := func(want row) OmegaMatcher {
		return And(HaveField("ExitCode", want.ExitCode), HaveField("Stdout", want.Stdout))
	}

	It("through one batch", func() {
		var programs []sandbox.Program
		for _, row := range rows {
			programs = append(programs, sandbox.Program{Code: row.Code})
		}
		for i, result := range runAll(newBox(sandbox.Config{}), programs...) {
			Expect(result).To(matches(rows[i]), rows[i].ID)
		}
	})

	It("through single runs of a sample", func() {
		box := newBox(sandbox.Config{Pool: 1})
		for i := 0; i < len(rows); i += 80 {
			Expect(run(box, sandbox.Program{Code: rows[i].Code})).To(matches(rows[i]), rows[i].ID)
		}
	})
})
