package sandbox_test

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/client"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

const (
	talks  = "import sys\nprint(end='out'); print(end='err', file=sys.stderr); open('made', 'w').write('it')"
	sleeps = "import time; print(end='.'); time.sleep(60)"
)

var errOwn = errors.New("the caller's own error")

func behindAGateway(workerEnv ...string) *client.Client {
	GinkgoHelper()
	gateway := harness.Gateway(harness.Worker(workerEnv...).URL)
	remote, err := client.New(client.Config{URL: gateway.URL, Key: gateway.Key})
	Expect(err).NotTo(HaveOccurred())
	return remote
}

func asInputError(field string) OmegaMatcher {
	return WithTransform(func(err error) *sandbox.InputError {
		input, _ := errors.AsType[*sandbox.InputError](err)
		return input
	}, And(Not(BeNil()), HaveField("Field", field)))
}

// collect returns a batch's outcomes, and the error that ended it.
func collect(ctx context.Context, backend api.Backend, programs ...sandbox.Program) (outcomes []sandbox.Outcome, last error) {
	for outcome, err := range backend.Batch(ctx, slices.Values(programs)) {
		Expect(last).NotTo(HaveOccurred(), "something followed an error")
		if last = err; err == nil {
			outcomes = append(outcomes, outcome)
		}
	}
	return outcomes, last
}

type batchOfOne struct{ api.Backend }

func (b batchOfOne) Run(ctx context.Context, program sandbox.Program) (sandbox.Result, error) {
	outcomes, err := collect(ctx, b.Backend, program)
	if err != nil {
		return sandbox.Result{}, err
	}
	return outcomes[0].Result, outcomes[0].Err
}

// The library and the HTTP client must be alike in all that a caller can see.
var _ = DescribeTableSubtree("A backend", Ordered, ContinueOnFailure, func(open func() api.Backend) {
	var backend api.Backend
	var session sandbox.Session
	BeforeAll(func() {
		var err error
		backend = open()
		session, err = backend.Open(ctx, "judge")
		Expect(err).NotTo(HaveOccurred())
	})

	DescribeTableSubtree("in", func(runner func() sandbox.Runner) {
		It("tells OnEvent of the output, and last of the exit with the whole result", func() {
			var stdout, stderr string
			var last sandbox.Event
			result := run(runner(), sandbox.Program{Code: talks + "\nopen('made', 'a').write('!'); 42", OnEvent: func(event sandbox.Event) error {
				switch last = event; event := event.(type) {
				case sandbox.StdoutEvent:
					stdout += event.Text
				case sandbox.StderrEvent:
					stderr += event.Text
				}
				return nil
			}})
			Expect([]string{stdout, stderr}).To(Equal([]string{"out", "err"}))
			Expect(result).To(And(HaveField("Stdout", "out"), HaveField("Stderr", "err"), HaveField("Files", []sandbox.File{file("made", "it!")})))
			result.Cleanup = sandbox.CleanupUnchecked
			Expect(last).To(Equal(sandbox.ExitEvent{Result: result}))
		})

		It("gives each shorthand its own kind of event, and OnEvent the rest", func() {
			var stdout strings.Builder
			var exits []sandbox.Result
			var rest []sandbox.Event
			run(runner(), sandbox.Program{
				Code: talks, Stdout: &stdout, OnExit: func(result sandbox.Result) { exits = append(exits, result) },
				OnEvent: func(event sandbox.Event) error { rest = append(rest, event); return nil },
			})
			Expect(stdout.String()).To(Equal("out"))
			Expect(exits).To(ConsistOf(And(HaveField("Stdout", "out"), HaveField("Stderr", "err"), HaveField("Files", []sandbox.File{file("made", "it")}))))
			Expect(rest).To(Equal([]sandbox.Event{sandbox.StderrEvent{Text: "err"}}))
		})

		It("returns the error of a listener or a writer that fails", func() {
			_, err := runner().Run(ctx, sandbox.Program{Code: "pass", OnEvent: func(sandbox.Event) error { return errOwn }})
			Expect(err).To(MatchError(errOwn))
			reader, writer := io.Pipe()
			reader.CloseWithError(errOwn)
			_, err = runner().Run(ctx, sandbox.Program{Code: "print(1)", Stdout: writer})
			Expect(err).To(MatchError(errOwn))
		})

		It("returns the cause of a context that has ended", func() {
			stopped, stop := context.WithCancelCause(ctx)
			stop(errOwn)
			_, err := runner().Run(stopped, sandbox.Program{Code: sleeps})
			Expect(err).To(BeIdenticalTo(errOwn))
		})

		It("runs code that is saved as UTF-16", func() {
			Expect(printed(runner(), "\xff\xfep\x00r\x00i\x00n\x00t\x00(\x00'\x00\xe9\x00'\x00)\x00")).To(Equal("é\n"))
		})

		It("refuses bad input by its field", func() {
			for field, program := range map[string]sandbox.Program{
				"code":       {},
				"timeout_ms": {Code: "pass", Timeout: time.Hour},
				"profile":    {Code: "pass", Profile: "huge"},
				"files":      {Code: "pass", Files: []sandbox.File{file("../a", "")}},
				"stdin":      {Code: "pass", Stdin: strings.Repeat("x", sandbox.MaxStdinBytes+1)},
			} {
				_, err := runner().Run(ctx, program)
				Expect(err).To(asInputError(field))
			}
		})
	},
		Entry("a single run", func() sandbox.Runner { return backend }),
		Entry("a batch", func() sandbox.Runner { return batchOfOne{backend} }),
		Entry("a session", func() sandbox.Runner { return session }),
	)

	It("returns the cause of a context that ends during a run or a session's call", func() {
		for _, runner := range []sandbox.Runner{backend, session} {
			stopping, stop := context.WithCancelCause(ctx)
			_, err := runner.Run(stopping, sandbox.Program{Code: sleeps, OnEvent: func(sandbox.Event) error { stop(errOwn); return nil }})
			Expect(err).To(BeIdenticalTo(errOwn))
		}
	})

	It("names a shipped profile that has a missing module, though it is not on offer", func() {
		Expect(run(backend, sandbox.Program{Code: "import pandas"}).Hint).
			To(Equal(`The profile "default" lacks pandas. The profile "data" has it, if BRZ_PROFILES offers it.`))
	})

	It("stops a program whose listener fails", func() {
		for _, runner := range []sandbox.Runner{backend, session} {
			began := time.Now()
			_, err := runner.Run(ctx, sandbox.Program{Code: sleeps, Profile: "judge", OnEvent: func(sandbox.Event) error { return errOwn }})
			Expect(err).To(MatchError(errOwn))
			Expect(printed(runner, "print(1)")).To(Equal("1\n"))
			Expect(time.Since(began)).To(BeNumerically("<", sandbox.Profiles()[1].Timeout), "it ran to its time limit")
		}
	})

	It("yields a batch's outcomes in order, with an error for a bad program alone", func() {
		Expect(collect(ctx, backend, sandbox.Program{Code: "print(1)"}, sandbox.Program{}, sandbox.Program{Code: "exit(3)"})).To(HaveExactElements(
			HaveField("Stdout", "1\n"), HaveField("Err", asInputError("code")), HaveField("ExitCode", 3)))
	})

	It("yields nothing for an empty batch", func() {
		Expect(collect(ctx, backend)).To(BeEmpty())
	})

	It("ends a cancelled batch with the context's cause, after the outcomes so far", func() {
		stopping, stop := context.WithCancelCause(ctx)
		defer stop(nil)
		var errs []error
		for _, err := range backend.Batch(stopping, slices.Values([]sandbox.Program{{Code: "pass"}, {Code: sleeps}})) {
			errs = append(errs, err)
			stop(errOwn)
		}
		Expect(errs).To(HaveExactElements(BeNil(), BeIdenticalTo(errOwn)))
	})

	It("lets a session's call name the session's own profile and no other, and takes no arguments", func() {
		Expect(run(session, sandbox.Program{Code: "6 * 7", Profile: "judge", SkipCleanupWait: true}).Value).To(Equal("42"))
		for field, program := range map[string]sandbox.Program{
			"profile": {Code: "1", Profile: "default"}, "args": {Code: "1", Args: []string{"a"}},
		} {
			_, err := session.Run(ctx, program)
			Expect(err).To(asInputError(field))
		}
	})

	It("keeps a session's state when a call is cancelled, and says when it is lost", func() {
		run(session, sandbox.Program{Code: "x = 41"})
		Expect(occupy(ctx, session)()).To(MatchError(context.Canceled))
		Expect(run(backend.Session(session.ID()), sandbox.Program{Code: "x"}).Value).To(Equal("41"))
		var exit sandbox.Result
		result := run(session, sandbox.Program{Code: "import os; os._exit(0)", OnExit: func(result sandbox.Result) { exit = result }})
		Expect([]bool{exit.StateLost, result.StateLost}).To(HaveEach(true))
	})

	It("describes its profiles, and refuses a session in another", func() {
		Expect(backend.Ready(ctx)).To(Succeed())
		info, err := backend.Info(ctx)
		Expect(err).NotTo(HaveOccurred())
		Expect(info.Profile("judge")).To(HaveField("Profile", sandbox.Profiles()[1]))
		_, err = backend.Open(ctx, "huge")
		Expect(err).To(asInputError("profile"))
	})

	It("closes a session once, even during a call, and knows no session by a made-up id", func() {
		Expect(session.ExpiresAt()).To(BeTemporally("~", time.Now().Add(time.Hour), 10*time.Minute))
		ended := make(chan error, 1)
		running := make(chan string, 1)
		go func() {
			_, err := session.Run(ctx, sandbox.Program{Code: sleeps, Stdout: channelWriter(running)})
			ended <- err
		}()
		Eventually(running).Should(Receive())
		Expect(session.Close(ctx)).To(Succeed())
		Eventually(ended).Should(Receive(MatchError(sandbox.ErrNoSession)))
		for _, gone := range []sandbox.Session{session, backend.Session("brz.0"), backend.Session("../execute"), backend.Session("")} {
			_, err := gone.Run(ctx, sandbox.Program{Code: "1"})
			Expect([]error{err, gone.Close(ctx)}).To(HaveEach(MatchError(sandbox.ErrNoSession)))
		}
	})
},
	Entry("that is the library", func() api.Backend { return newBox(sandbox.Config{Profiles: sandbox.Profiles()[:2]}) }),
	Entry("that is the client of a gateway and a worker", func() api.Backend { return behindAGateway("BRZ_PROFILES=default,judge") }),
)
