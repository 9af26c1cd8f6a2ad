package http_test

import (
	"path/filepath"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var _ = Describe("With room for one large body", Ordered, ContinueOnFailure, func() {
	const count = "import os, sys; print(os.stat('in').st_size, sys.stdin.read())"
	files := []object{{"name": "in", "content": strings.Repeat("a", 1_500_000)}}
	var (
		behind, front *harness.Server
		audit         string
	)

	BeforeAll(func() {
		audit = filepath.Join(GinkgoT().TempDir(), "audit")
		behind = harness.Worker("BRZ_BODY_BUDGET=2MiB", "BRZ_CONCURRENCY=2", "BRZ_REUSE_KEYS=spec")
		writes := harness.NewModel(harness.Writes(count+"; 1 / 0"), harness.Writes(count))
		front = harness.Gateway(behind.URL, append(writes.Env(), "BRZ_BODY_BUDGET=2MiB", "BRZ_AUDIT_FILE="+audit, "BRZ_AUDIT_CODE=true")...)
	})

	It("a long batch lets another key's through gateway and worker, and its own runs keep their input", func() {
		slow := object{"code": count + "; import time; time.sleep(0.3)", "stdin": "x", "expected_stdout": "1500000 x"}
		batch := front.Stream("/v1/batch", object{"files": files, "runs": slices.Repeat([]object{slow}, 1000), "stream_results": true})
		defer batch.Close()
		batch.Until("run")
		other := front.As(harness.OtherKey).Post("/v1/execute", object{"code": count, "files": files, "max_wait_ms": 60000})
		Expect(other.Field("stdout")).To(Equal("1500000 \n"))
		for range int(metric(behind.Client, `brz_runs_total{kind="batch",status="ok"}`)) + 3 {
			Expect(batch.Until("run").Field("passed")).To(BeTrue())
		}
	})

	It("each attempt at a task gets all of its input", func() {
		task := front.Post("/v1/ask", object{"prompt": "count", "files": files, "stdin": "x"})
		Expect(task.Field("attempts.0.execution.stdout")).To(Equal("1500000 x\n"))
		Expect(task.Field("attempts.1.execution.stdout")).To(Equal("1500000 x\n"))
	})

	It("each run of a batch has its own code in the audit file", func() {
		codes := []string{"1 #" + strings.Repeat("a", 600_000), "2", "2", "3 #" + strings.Repeat("b", 600_000)}
		var runs []object
		for _, code := range codes {
			runs = append(runs, object{"code": code})
		}
		id := front.Post("/v1/batch", object{"runs": runs}).Header.Get("X-Request-Id")
		lines := jsonLines(readFile(audit), "request_id", id)
		Expect(lines).To(HaveLen(len(codes) + 1))
		for i, code := range codes {
			Expect(lines[i]["code"] == code).To(BeTrue(), "run %d", i)
		}
	})
})
