package generator_test

import (
	"context"
	"encoding/json"
	"strings"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/generator"
	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var _ = Describe("A task with tools", func() {
	var (
		calls atomic.Int32
		task  generator.Task
	)
	BeforeEach(func() {
		calls.Store(0)
		task = generator.Task{Prompt: "Order figs.", Program: sandbox.Program{Tools: []sandbox.Tool{{
			Name: "order", Description: "Places an order, and returns its number.",
			Parameters: json.RawMessage(`{"type": "object", "properties": {"item": {"type": "string"}}, "required": ["item"]}`),
			Call:       func(context.Context, json.RawMessage) (any, error) { return 4710 + calls.Add(1), nil },
		}}}}
	})

	It("shows the model their signatures, and runs the real ones though it writes a mock", func(ctx SpecContext) {
		s := script(harness.Writes("def order(item: str):\n    return 1\n\nprint(order('fig'))"))
		answer, err := s.Ask(ctx, task)
		Expect(err).NotTo(HaveOccurred())
		Expect(answer.Attempts).To(HaveExactElements(And(
			HaveField("Code", "print(order('fig'))"), HaveField("Result.Stdout", "4711\n"), HaveField("Result.Hint", ""))))
		Expect(s.told()).To(MatchRegexp(`(?s)\[system\].*def order\(item: str\).*Places an order.*ToolError.*\[user\]`))
		Expect(s.told()).NotTo(ContainSubstring("asyncio"))
	})

	It("tells the model how to run one that is async, and calls none for a draft", func(ctx SpecContext) {
		task.Program.Tools[0].Async = true
		s := script(harness.Writes("print(1)"))
		Expect(s.Generate(ctx, task)).To(HaveField("Code", "print(1)"))
		Expect(s.told()).To(MatchRegexp(`(?s)async def order\(.*asyncio\.run`))
		Expect(calls.Load()).To(BeZero())
	})

	It("is repaired until an attempt has called one, and then says why it is not", func(ctx SpecContext) {
		s := script(harness.Writes("print(order(fig))"), harness.Writes("print(order('fig')['number'])"), harness.Writes("print(order('fig'))"))
		answer, err := s.Ask(ctx, task)
		Expect(err).NotTo(HaveOccurred())
		Expect(answer.Attempts).To(HaveExactElements(
			And(HaveField("Result.Status", sandbox.StatusError), HaveField("Result.Hint", "")),
			And(HaveField("Result.Status", sandbox.StatusError), HaveField("Result.Hint", ContainSubstring("no repair was tried")))))
		Expect(calls.Load()).To(BeEquivalentTo(1))
		Expect(s.model.Requests()).To(HaveLen(2))
		Expect(s.told()).To(MatchRegexp(`(?s)status error.*These functions exist already: order`))
	})

	It("counts a call that a listener answers", func(ctx SpecContext) {
		task.Program.Tools[0].Call = nil
		task.Program.OnEvent = func(event sandbox.Event) error {
			if call, ok := event.(sandbox.ToolCallEvent); ok {
				return box.Reply(ctx, call.ID, sandbox.ToolReply{Error: "the shop did not answer"})
			}
			return nil
		}
		answer, err := script(harness.Writes("print(order('fig'))")).Ask(ctx, task)
		Expect(err).NotTo(HaveOccurred())
		Expect(answer.Attempts).To(HaveExactElements(HaveField("Result.Stderr", ContainSubstring("the shop did not answer"))))
	})

	DescribeTable("is refused before the model is asked", func(ctx SpecContext, name, description, reason string) {
		task.Program.Tools[0].Name, task.Program.Tools[0].Description = name, description
		s := script(harness.Writes("pass"))
		Expect(s.Ask(ctx, task)).Error().To(MatchError(ContainSubstring(reason)))
		Expect(s.model.Requests()).To(BeEmpty())
	},
		Entry("for a bad name", "place-order", "", "cannot name a function"),
		Entry("for more text than a model is told", "order", strings.Repeat("word ", 30_000), "over the 128 KiB"),
	)
})
