package http_test

import (
	"context"
	"encoding/json"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/generator"
	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var _ = Describe("A task with tools", func() {
	It("streams their calls, and has its files when it runs", func() {
		model.Script(harness.Writes("print(lookup(int(open('id').read())))"))
		stream := quick.Stream("/v1/ask", object{"prompt": "Who?", "tools": lookup, "files": []object{{"name": "id", "content": "7"}}})
		Expect(quick.Post(nextCall(stream), `{"result": "Ada"}`)).To(taken)
		Expect(stream.Until("result").Field("execution.stdout")).To(Equal("Ada\n"))
		Expect(model.Requests()[0].Messages[0].Content).To(ContainSubstring("def lookup(id: int"))
	})

	It("is repaired after arguments that the server refused, and not after a call that reached the caller", func(ctx context.Context) {
		var calls atomic.Int32
		tool := sandbox.Tool{
			Name: "order", Parameters: json.RawMessage(`{"properties": {"count": {"type": "integer", "minimum": 1}}}`),
			Call: func(context.Context, json.RawMessage) (any, error) { return calls.Add(1), nil },
		}
		model.Script(harness.Writes("order(0)"), harness.Writes("order(1)['number']"), harness.Writes("order(1)"))
		answer, err := goClient(quick).Ask(ctx, generator.Task{Prompt: "Order.", Program: sandbox.Program{Tools: []sandbox.Tool{tool}}})
		Expect(err).NotTo(HaveOccurred())
		Expect(answer.Attempts).To(HaveExactElements(
			HaveField("Result.Stderr", ContainSubstring("wrong arguments for order")),
			HaveField("Result.Hint", ContainSubstring("no repair was tried"))))
		Expect(calls.Load()).To(BeEquivalentTo(1))
		Expect(model.Requests()).To(HaveLen(2))
	})
})
