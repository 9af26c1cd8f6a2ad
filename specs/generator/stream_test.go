package generator_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/generator"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var _ = Describe("A model's stream", func() {
	repeats := func(piece string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			for r.Context().Err() == nil {
				fmt.Fprint(w, piece)
				_ = http.NewResponseController(w).Flush()
			}
		}
	}
	delta := func(field string) string {
		return fmt.Sprintf(`data: {"choices":[{"delta":{%q:%q}}]}`+"\n\n", field, strings.Repeat("x", 1<<16))
	}

	It("shows the code, and no prose or thinking, before the reply has ended", func(ctx SpecContext) {
		var seen transcript
		s := script(func(w http.ResponseWriter, _ *http.Request) {
			defer GinkgoRecover()
			harness.SendText(w, "<think>print(0)</think>Here:\n```python\nx = 1\nprint(x")
			Eventually(seen.String).Should(Equal("x = 1\nprint(x"))
			harness.SendText(w, ")\n```\nDone.")
			harness.SendFinish(w, "stop")
		})
		Expect(s.Generate(ctx, generator.Task{Prompt: "Print 1.", Code: &seen})).To(HaveField("Code", "x = 1\nprint(x)"))
		Expect(seen.String()).To(Equal("x = 1\nprint(x)"))
	})

	DescribeTable("adds up to the code that runs, when the reply has", func(ctx SpecContext, reply, output string) {
		var seen transcript
		answer, err := script(harness.Says(reply)).Ask(ctx, generator.Task{Prompt: "Print 1.", Code: &seen})
		Expect(err).NotTo(HaveOccurred())
		Expect(answer.Attempts).To(HaveExactElements(And(HaveField("Code", seen.String()), HaveField("Result.Stdout", output))))
	},
		Entry("a quoted block and an alternative", "The old code:\n```python\nprint(0)\n```\nMine:\n```python\nprint(1)\n```\nOr:\n```python\nprint(2 - 1)\n```\n", "1\n"),
		Entry("steps and a last expression", "```python\nx = 1\n```\nThen:\n```python\nx + 1\n```\n", "2\n"),
		Entry("a tool call", "<code>x = 1\nprint(x)\n</code>\n", "1\n"),
	)

	DescribeTable("ends in a clear error, with nothing run, when it", func(ctx SpecContext, reply http.HandlerFunc, kind error, message string) {
		s := script(reply)
		answer, err := s.Ask(ctx, generator.Task{Prompt: "Print 1.", Code: io.Discard})
		Expect(err).To(MatchError(kind))
		Expect(err.Error()).To(MatchRegexp(message))
		Expect(answer.Attempts).To(BeEmpty())
	},
		Entry("loses its connection", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			harness.SendText(w, "```python\nprint(1)\n```\n")
			panic(http.ErrAbortHandler)
		}), generator.ErrInference, "unexpected EOF"),
		Entry("writes without end", repeats(delta("content")), generator.ErrTruncated, "1 MiB"),
		Entry("sends comments without end", repeats(":"+strings.Repeat("x", 1<<16)+"\n"), generator.ErrInference, "64 MiB"),
		Entry("is one endless line", repeats(strings.Repeat("x", 1<<16)), generator.ErrInference, "4 MiB"),
	)

	DescribeTable("is closed at the server", func(ctx SpecContext, cancels bool, want error) {
		dropped := make(chan struct{})
		s := script(func(w http.ResponseWriter, r *http.Request) {
			defer close(dropped)
			harness.SendText(w, "```python\nprint(1)\n")
			<-r.Context().Done()
		})
		call, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		_, err := s.Ask(call, generator.Task{Prompt: "Print 1.", Code: writerFunc(func(p []byte) (int, error) {
			if cancels {
				cancel(want)
				return len(p), nil
			}
			return 0, io.ErrClosedPipe
		})})
		Expect(err).To(MatchError(want))
		Eventually(dropped).Should(BeClosed())
	},
		Entry("when the caller cancels, whose cause is the error", true, errors.New("enough")),
		Entry("when the code's writer fails", false, io.ErrClosedPipe),
	)
})

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }
