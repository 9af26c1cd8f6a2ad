package http_test

import (
	"context"
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/generator"
	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

func refusesKey(w http.ResponseWriter, _ *http.Request) {
	http.Error(w, `{"message": "bad key"}`, http.StatusUnauthorized)
}

var _ = Describe("A task", func() {
	It("is sent to the model with its history by /v1/generate, which does not run the code", func() {
		model.Script(harness.Writes("print(120)"))
		answer := gateway.WithHeader("X-Request-Id", "only-generated").Post("/v1/generate", object{
			"prompt": "now by region", "history": []object{{"prompt": "sum the sales", "code": "print(7)", "output": "7"}},
		})
		Expect(answer.Field("generated_code")).To(HavePrefix("print(120)"))
		Expect(answer.Field("usage")).To(Equal(object{"prompt_tokens": 10.0, "completion_tokens": 5.0, "total_tokens": 15.0}))
		Expect(string(model.Requests()[0].Body)).To(ContainSubstring("sum the sales"))
		Expect(jsonLines(readFile(auditFile), "request_id", "only-generated")).To(BeEmpty())
	})

	It("is generated, run and repaired, with every attempt reported as it happens", func() {
		model.Script(harness.Writes("1 / 0"), harness.Writes("print(input())"))
		events := quick.Stream("/v1/ask", object{"prompt": "echo", "stdin": "120"}).Rest()
		Expect(order("/v1/ask", events)).To(Equal([]string{"code", "stderr", "exit", "attempt", "code", "stdout", "exit", "attempt", "result"}))
		answer := events[len(events)-1]
		Expect(answer.Field("attempts.0.execution.stderr")).To(ContainSubstring("ZeroDivisionError"))
		Expect(answer.Field("execution.stdout")).To(Equal("120\n"))
		Expect(answer.Field("generated_code")).To(Equal(answer.Field("attempts.1.generated_code")))
		Expect(answer.Field("usage.total_tokens")).To(Equal(30.0))
	})

	It("tells the person what the code for reading its files leaves out, in the answer and in the Go client's", func(ctx context.Context) {
		const table, note = "item,cost\nfig,n/a\nlime,2\n", `a.csv: In "cost", "n/a" is read as missing, in 1 cell.`
		model.Script(harness.Writes("print(2)"))
		for _, route := range []string{"/v1/generate", "/v1/ask"} {
			Expect(quick.Post(route, object{"prompt": "sum", "files": []object{{"name": "a.csv", "content": table}}}).Field("file_notes")).To(Equal(note))
		}
		task := generator.Task{Prompt: "sum", Program: sandbox.Program{Files: []sandbox.File{{Name: "a.csv", Content: []byte(table)}}}}
		Expect(goClient(quick).Ask(ctx, task)).To(And(HaveField("FileNotes", note), HaveField("Replies", 1)))
	})

	It("keeps its attempts if the model fails midway", func() {
		model.Script(harness.Writes("1 / 0"), refusesKey)
		answer := quick.Post("/v1/ask", object{"prompt": "divide"})
		Expect(answer.Status).To(Equal(http.StatusOK))
		Expect(answer.Field("attempts")).To(HaveLen(1))
		Expect(answer.Field("error.code")).To(Equal("inference_failed"))
	})

	It("is answered with 502 if the model gives no code", func() {
		model.Script(refusesKey)
		Expect(quick.Post("/v1/ask", object{"prompt": "5!"})).To(refuse(502, "inference_failed", "KEY"))
		model.Script(harness.Says("I am sorry, but I cannot help with that."))
		Expect(quick.Post("/v1/generate", object{"prompt": "5!"})).To(refuse(502, "no_code"))
	})

	DescribeTable("is refused before the model is called", func(request object, field string) {
		model.Script(harness.Writes("pass"))
		Expect(quick.Post("/v1/ask", request)).To(refuse(400, "invalid_request", field+": "))
		Expect(model.Requests()).To(BeEmpty())
	},
		Entry("if it has no prompt", object{}, "prompt"),
		Entry("if it has code", object{"prompt": "a", "code": "1"}, "code"),
		Entry("if it asks for 0 attempts", object{"prompt": "a", "max_attempts": 0}, "max_attempts"),
		Entry("if it asks for too many attempts", object{"prompt": "a", "max_attempts": 11}, "max_attempts"),
		Entry("if its timeout is above the profile's", object{"prompt": "a", "timeout_ms": 10001}, "timeout_ms"),
	)
})
