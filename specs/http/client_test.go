package http_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/generator"
	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/client"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

func refusedField(err error) string {
	if refusal, ok := errors.AsType[*sandbox.InputError](err); ok {
		return refusal.Field
	}
	return fmt.Sprint("not an input error: ", err)
}

var _ = Describe("The Go client", func() {
	It("carries bytes unchanged both ways, and streams them", func(ctx context.Context) {
		var live strings.Builder
		var exit sandbox.Result
		result, err := goClient(quick).Run(ctx, sandbox.Program{
			Code:  "# coding: latin-1\nimport os\nos.write(1, os.read(0, 9) + '\xe9'.encode())\nos.rename('in', 'out')",
			Stdin: "\xff\x00", Files: []sandbox.File{{Name: "in", Content: []byte{0xfe}}},
			Stdout: &live, OnExit: func(r sandbox.Result) { exit = r },
		})
		Expect(err).NotTo(HaveOccurred())
		Expect([]string{result.Stdout, live.String()}).To(HaveEach("\xff\x00é"))
		Expect(result.Files).To(Equal([]sandbox.File{{Name: "out", Content: []byte{0xfe}}}))
		Expect(exit.Status).To(Equal(sandbox.StatusOK))
	})

	It("has the library's errors", func(ctx context.Context) {
		box := goClient(quick)
		_, err := box.Run(ctx, sandbox.Program{Code: "1", Profile: "big"})
		Expect(refusedField(err)).To(Equal("profile"))
		_, err = box.Run(ctx, sandbox.Program{Code: "1", Args: []string{"\xff"}})
		Expect(refusedField(err)).To(Equal("args"))
		Expect(box.Session("brz.0").Close(ctx)).To(MatchError(sandbox.ErrNoSession))

		model.Script(harness.Says("I am sorry, but I cannot help with that."))
		_, err = box.Generate(ctx, generator.Task{Prompt: "5!"})
		Expect(err).To(MatchError(generator.ErrNoCode))

		Expect(box.Ready(ctx)).To(Succeed())
		Expect(api.ErrorOf(goClient(quick.As("wrong")).Ready(ctx)).Code).To(Equal(api.CodeUnauthorized))
		Expect(goClient(harness.Client{URL: "http://" + harness.FreeAddress(), Key: "any"}).Ready(ctx)).To(MatchError(sandbox.ErrUnavailable))

		stopping, stop := context.WithCancel(ctx)
		_, err = box.Run(stopping, sandbox.Program{Code: endless, Stdout: writerFunc(func([]byte) { stop() })})
		Expect(err).To(MatchError(context.Canceled))
		Eventually(running(worker)).Should(BeZero())
	})

	It("does not count a whole exit against its limit on an answer", func(ctx context.Context) {
		box, err := client.New(client.Config{URL: quick.URL, Key: quick.Key, MaxAnswerBytes: 60_000})
		Expect(err).NotTo(HaveOccurred())
		Expect(box.Run(ctx, sandbox.Program{Code: "print(end='x' * 40000)", OnExit: func(sandbox.Result) {}})).To(HaveField("Stdout", HaveLen(40000)))
	})

	It("passes over an event of a later release", func(ctx context.Context) {
		later := localServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprint(w, "event: later\ndata: {}\n\n", readFile("../../server/api/transcripts/batch-stream-results.sse"))
		}))
		var printed []string
		for outcome, err := range goClient(harness.Client{URL: later, Key: "any"}).Batch(ctx, slices.Values(make([]sandbox.Program, 2))) {
			Expect(err).NotTo(HaveOccurred())
			printed = append(printed, outcome.Stdout)
		}
		Expect(printed).To(Equal([]string{"aa", ""}))
	})

	It("refuses a URL that it could not call, without showing it", func() {
		for _, url := range []string{"", "localhost:8080", "ftp://localhost", "http://me:secret@localhost", "http://localhost/#key=secret"} {
			_, err := client.New(client.Config{URL: url, Key: "any"})
			Expect(err).To(MatchError(And(ContainSubstring("URL"), Not(ContainSubstring("secret")))), url)
		}
	})

	It("asks as the generator does, and keeps the attempts if the model fails", func(ctx context.Context) {
		model.Script(harness.Writes("1 / 0"), refusesKey)
		var code strings.Builder
		var heard []string
		answer, err := goClient(quick).Ask(ctx, generator.Task{
			Prompt: "divide", Code: &code,
			OnDraft:   func(d generator.Draft) { heard = append(heard, strings.TrimSpace(d.Code)) },
			OnAttempt: func(a generator.Attempt) { heard = append(heard, string(a.Result.Status)) },
		})
		Expect(err).To(MatchError(generator.ErrInference))
		Expect(answer.Attempts).To(ConsistOf(HaveField("Number", 1)))
		Expect(answer.Usage.TotalTokens).To(Equal(15))
		Expect(code.String()).To(HavePrefix("1 / 0"))
		Expect(heard).To(Equal([]string{"1 / 0", "error"}))
	})

	It("cuts a long batch into requests within the limits, and keeps the order", func(ctx context.Context) {
		between := newLink(worker.URL)
		const count = api.MaxBatchRuns + 10
		programs := make([]sandbox.Program, count) // the empty ones are refused, which is quick
		for i := 0; i < count; i += 101 {
			programs[i] = sandbox.Program{Code: "print(input())", Stdin: strconv.Itoa(i)}
		}
		seen := 0
		for outcome, err := range goClient(harness.Client{URL: between.URL, Key: harness.Token}).Batch(ctx, slices.Values(programs)) {
			Expect(err).NotTo(HaveOccurred())
			if seen%101 == 0 {
				Expect(outcome.Stdout).To(Equal(fmt.Sprintln(seen)))
			} else {
				Expect(refusedField(outcome.Err)).To(Equal("code"))
			}
			seen++
		}
		Expect(seen).To(Equal(count))
		Expect(len(between.requests())).To(BeNumerically("~", 3, 1))
	})

	It("gives no program another's files, and runs those beside one that cannot be sent", func(ctx context.Context) {
		const lists = "import os; print(sorted(os.listdir()))"
		var got []string
		for outcome, err := range goClient(worker.Client).Batch(ctx, slices.Values([]sandbox.Program{
			{Code: lists, Files: []sandbox.File{{Name: "a"}}}, {Code: lists}, {Code: lists, Env: map[string]string{"A": "\xff"}},
			{Code: strings.Repeat("#", sandbox.MaxCodeBytes+1)}, {Code: lists},
		})) {
			Expect(err).NotTo(HaveOccurred())
			if got = append(got, outcome.Stdout); outcome.Err != nil {
				got[len(got)-1] = refusedField(outcome.Err)
			}
		}
		Expect(got).To(Equal([]string{"['a', 'main.py']\n", "['main.py']\n", "env", "code", "['main.py']\n"}))
	})

	It("runs the programs after one whose MaxWait is refused", func(ctx context.Context) {
		var outcomes []sandbox.Outcome
		for outcome, err := range goClient(quick).Batch(ctx, slices.Values([]sandbox.Program{{Code: "print(1)", MaxWait: 2 * sandbox.MaxQueueWait}, {Code: "print(2)"}})) {
			Expect(err).NotTo(HaveOccurred())
			outcomes = append(outcomes, outcome)
		}
		Expect(refusedField(outcomes[0].Err)).To(Equal("max_wait_ms"))
		Expect(outcomes[1].Stdout, outcomes[1].Err).To(Equal("2\n"))
	})

	It("yields outcomes while the input waits, and stops the input when the reader leaves", func(ctx context.Context) {
		answered, ended := make(chan struct{}), make(chan struct{})
		programs := func(yield func(sandbox.Program) bool) {
			defer close(ended)
			for yield(sandbox.Program{Code: "print(1)"}) {
				<-answered
			}
		}
		for outcome, err := range goClient(quick).Batch(ctx, programs) {
			Expect(outcome.Stdout, err).To(Equal("1\n"))
			break
		}
		close(answered)
		Eventually(ended).Should(BeClosed())
	})
})

type writerFunc func([]byte)

func (f writerFunc) Write(data []byte) (int, error) {
	f(data)
	return len(data), nil
}
