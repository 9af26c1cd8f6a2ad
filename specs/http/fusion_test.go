package http_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var _ = Describe("SandboxFusion's /run_code", func() {
	DescribeTable("answers 200 for", func(request object, status, runStatus string, returnCode any) {
		request["language"] = "python"
		answer := quick.Post("/run_code", request)
		Expect([]any{answer.Field("status"), answer.Field("run_result.status"), answer.Field("run_result.return_code")}).
			To(Equal([]any{status, runStatus, returnCode}))
	},
		Entry("verl's request", object{
			"code": "pass", "stdin": nil, "compile_timeout": 10, "run_timeout": 600, "memory_limit_MB": 1024, "files": object{}, "fetch_files": []any{},
		}, "Success", "Finished", 0.0),
		Entry("empty code", object{"code": ""}, "Success", "Finished", 0.0),
		Entry("a program that exits with 3", object{"code": "raise SystemExit(3)"}, "Failed", "Finished", 3.0),
		Entry("a program that exceeds the output limit", object{"code": "print('a' * 70000)"}, "Failed", "Finished", -1.0),
		Entry("a program that exceeds the time limit", object{"code": "while True: pass", "run_timeout": 0.1}, "Failed", "TimeLimitExceeded", nil),
		Entry("a program that exceeds memory_limit_MB", object{"code": "x = b'x' * (50 << 20)", "memory_limit_MB": 40}, "Failed", "Finished", -1.0),
		Entry("the protocol's default for memory_limit_MB", object{"code": "x = b'x' * (50 << 20)", "memory_limit_MB": -1}, "Success", "Finished", 0.0),
		Entry("a program that could not be run", object{"code": "pass", "files": object{"../a": ""}}, "SandboxError", "Error", nil),
	)

	It("fetches files, changed or not, and leaves out missing ones", func() {
		answer := quick.Post("/run_code", object{
			"language": "python", "code": "open('out', 'w').write(open('d/in').read() * 2)",
			"files": object{"./d/in": "YQ==", "skipped": nil}, "fetch_files": []string{"out", "./d/in", "skipped"},
		})
		Expect(answer.Field("files")).To(Equal(object{"out": "YWE=", "./d/in": "YQ=="}))
	})

	It("refuses another language by name", func() {
		Expect(quick.Post("/run_code", object{"code": "int main() {}", "language": "cpp"})).To(refuse(400, "invalid_request", "language: ", "cpp"))
	})

	It("runs pytest where the profile has it, and elsewhere says what to set", func() {
		harness.RequireImage("brz-data")
		request := object{"language": "pytest", "code": "import main\ndef test_x(): assert main.x == 1", "files": object{"main.py": "eD0x"}}
		Expect(quick.Post("/run_code", request)).To(refuse(400, "invalid_request", "language: ", "BRZ_FUSION_PROFILE"))

		front := checked(harness.Gateway(harness.Worker("BRZ_PROFILES=data", "BRZ_POOL=0").URL))
		answer := front.Post("/run_code", request)
		Expect([]any{answer.Field("status"), answer.Field("run_result.stdout")}).To(HaveExactElements("Success", ContainSubstring("1 passed")))
		request["files"] = object{"main.py": "eD0y"}
		answer = front.Post("/run_code", request)
		Expect([]any{answer.Field("status"), answer.Field("run_result.return_code")}).To(Equal([]any{"Failed", 1.0}))
	})

	It("uses BRZ_FUSION_PROFILE, waits for a slot 8 s longer than compile_timeout, and answers overload with 504", func() {
		between := newLink(worker.URL)
		front := checked(harness.Gateway(between.URL, "BRZ_FUSION_PROFILE=judge"))
		request := object{"language": "python", "code": "print('a' * 70000)"}
		Expect(front.Post("/run_code", request).Field("status")).To(Equal("Success"))
		Expect(between.requests()[1].Field("max_wait_ms")).To(BeNumerically("~", 17000, 1000))

		busy := fails(429, "busy")
		between.inject(busy, busy, busy)
		Expect(front.Post("/run_code", request)).To(refuse(504, "busy"))
	})

	It("gives 256 callers of the real client their own answers at once, through gateway and worker", func() {
		endpoint := strings.Replace(gateway.URL, "//", "//any:"+reuseKey+"@", 1)
		out := harness.Program(harness.RequireVariable("SPEC_PYTHON"), "testdata/trainer.py", endpoint, "256").Succeeds()
		Expect(out).To(Equal("256 right\n"))
	})
})
