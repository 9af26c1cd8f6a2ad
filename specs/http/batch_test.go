package http_test

import (
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/server/api"
)

var _ = Describe("POST /v1/batch", func() {
	It("judges each run in order, with shared code and files, while a bad run gets an error", func() {
		answer := gateway.Post("/v1/batch", object{
			"code": "print(int(input()) * int(open('factor').read()), ' ')", "files": []object{{"name": "factor", "content": "2"}},
			"runs": []object{
				{"stdin_base64": "!"},
				{"stdin": "21", "expected_stdout": "42"},
				{"stdin": "21", "expected_stdout": "43"},
				{"stdin": "21", "files": []object{{"name": "factor", "content": "3"}}},
				{"timeout_ms": 10001},
				{"code": "print(open('factor').read()); raise SystemExit(1)", "expected_stdout": "2"},
				{"files": []object{{"name": "main.py", "content": "print('own')"}}},
				{"timeout_ms": 0},
			},
		})
		Expect(answer.Field("results")).To(HaveExactElements(
			Equal(object{"error": answer.Field("results.0.error")}),
			HaveKeyWithValue("passed", true),
			And(HaveKeyWithValue("passed", false), HaveKeyWithValue("status", "ok")),
			And(HaveKeyWithValue("stdout", "63  \n"), Not(HaveKey("passed"))),
			HaveKeyWithValue("error", HaveKeyWithValue("field", "timeout_ms")),
			And(HaveKeyWithValue("passed", false), HaveKeyWithValue("stdout", "2\n")),
			HaveKeyWithValue("stdout", "own\n"),
			HaveKeyWithValue("error", HaveKeyWithValue("code", "invalid_request")),
		))
		Expect(answer.Field("cleanup_success")).To(BeTrue())
		Expect(worker.Containers()).NotTo(ContainElement(answer.Field("results.1.container")))
	})

	It("keeps every verdict when its answer passes the size limit, and says what it left out", func() {
		runs := slices.Repeat([]object{{"expected_stdout": "done"}}, 4)
		runs[3] = object{"code": "print('small')"}
		var answer api.BatchResponse
		gateway.Post("/v1/batch", object{"code": "open('big', 'w').write('a' * (12 << 20)); print('done')", "runs": runs}).Decode(&answer)
		Expect(answer.Results).To(HaveLen(4))
		Expect([]int{len(answer.Results[1].Files), len(answer.Results[2].Files)}).To(Equal([]int{1, 0}))
		Expect(answer.Results[1].Omitted).To(BeFalse())
		Expect(answer.Results[2]).To(And(HaveField("Omitted", true), HaveField("Passed", HaveValue(BeTrue())), HaveField("Hint", ContainSubstring("32 MiB"))))
		Expect(answer.Results[3].Stdout).To(Equal("small\n"))
	})

	It("streams each verdict, or on request each whole result", func() {
		request := object{"runs": []object{{"code": "print(1)"}}}
		events := gateway.Stream("/v1/batch", request).Rest()
		Expect(order("/v1/batch", events)).To(Equal([]string{"exit", "result"}))
		Expect(events[1].Field("results.0.stdout")).To(Equal("1\n"))

		request["stream_results"] = true
		events = gateway.Stream("/v1/batch", request).Rest()
		Expect(order("/v1/batch", events)).To(Equal([]string{"run", "result"}))
		Expect([]any{events[0].Field("index"), events[0].Field("stdout")}).To(Equal([]any{0.0, "1\n"}))
		Expect(string(events[1].Body)).To(MatchJSON(`{"results": [], "cleanup_success": true}`))
		Expect(gateway.Post("/v1/batch", request)).To(refuse(400, "invalid_request", "stream_results: "))
	})

	It("is refused as a whole if it has no runs, or a bad profile or shared file", func() {
		runs := []object{{"code": "pass"}}
		Expect(gateway.Post("/v1/batch", object{"runs": []object{}})).To(refuse(400, "invalid_request", "runs: "))
		Expect(gateway.Post("/v1/batch", object{"runs": runs, "profile": "big"})).To(refuse(400, "invalid_request", "profile: "))
		Expect(gateway.Post("/v1/batch", object{"runs": runs, "files": []object{{"encoding": "hex"}}})).To(refuse(400, "invalid_request", "files[0]"))
		Expect(gateway.Post("/v1/batch", object{"runs": runs, "files": []object{{"name": ""}}})).To(refuse(400, "invalid_request", "files: "))
	})
})
