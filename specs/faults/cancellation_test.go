package faults_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var _ = Describe("A call frees its slot and leaves no container, and", Ordered, ContinueOnFailure, func() {
	errLeft := errors.New("the caller left")
	var (
		box       *sandbox.Sandbox
		fake      impostor
		hold, log flag // the Docker command to hold back; those that were called
		ctx       context.Context
		cancel    func()
	)
	containers := func() []string { return harness.Containers(os.Getpid()) }

	BeforeAll(func() {
		fake, hold, log = newImpostor(), newFlag(), newFlag()
		wrapper := harness.DockerWrapper(fmt.Sprintf(
			`echo "$1" >>%s; while grep -qsx "$1" %s; do sleep 0.05; done; exec %s "$@"`, log, hold, fake.docker))
		var err error
		box, err = sandbox.New(context.Background(), sandbox.Config{Docker: []string{wrapper}, Concurrency: 1, Pool: sandbox.None})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(box.Close)
	})
	BeforeEach(func() {
		log.clear()
		var cancelCause context.CancelCauseFunc
		ctx, cancelCause = context.WithCancelCause(context.Background())
		cancel = func() { cancelCause(errLeft) }
	})
	AfterEach(func() {
		cancel()
		hold.clear()
		fake.script.clear()
		Eventually(box.Stats).Should(BeZero())
		Expect(containers()).To(BeEmpty())
	})
	AfterAll(func() {
		Expect(box.Run(context.Background(), sandbox.Program{Code: "print(6 * 7)"})).To(HaveField("Stdout", "42\n"))
	})

	inBackground := func(call func() error) <-chan error {
		ended := make(chan error, 1)
		go func() { ended <- call() }()
		return ended
	}
	start := func(ctx context.Context, program sandbox.Program) <-chan error {
		return inBackground(func() error {
			_, err := box.Run(ctx, program)
			return err
		})
	}
	expectCancelled := func(ended <-chan error) {
		GinkgoHelper()
		cancel()
		Eventually(ended).Should(Receive(MatchError(errLeft)))
	}
	quick := sandbox.Program{Code: "print(1)"}

	It("returns the cause if it is cancelled before it begins", func() {
		cancel()
		expectCancelled(start(ctx, quick))
		Expect(log.text()).NotTo(ContainSubstring("run"))
	})

	It("returns the cause if it is cancelled during an image look-up that many calls share", func() {
		hold.set("image")
		var calls []<-chan error
		for range 20 {
			calls = append(calls, start(ctx, sandbox.Program{Code: "print(1)", Profile: "data"}))
		}
		Eventually(log.text).Should(ContainSubstring("image"))
		for _, ended := range calls {
			expectCancelled(ended)
		}
		Expect(strings.Count(log.text(), "image")).To(BeNumerically("<=", 2), "one for the calls, and perhaps the periodic one")
	})

	It("returns the cause if it is cancelled in the queue or while it runs", func() {
		output := gbytes.NewBuffer()
		running := start(ctx, sandbox.Program{Code: sleeper, Stdout: output})
		Eventually(output).Should(gbytes.Say("started"))
		impatient, leave := context.WithCancel(ctx)
		queued := start(impatient, quick)
		Eventually(box.Stats).Should(HaveField("Waiting", 1))

		leave()
		Eventually(queued).Should(Receive(MatchError(context.Canceled)))
		Expect(box.Stats()).To(And(HaveField("Waiting", 0), HaveField("Running", 1)))
		expectCancelled(running)
	})

	DescribeTable("returns the cause if it is cancelled while Docker, too late for the first removal, creates the container",
		func(call func() error) {
			hold.set("run")
			ended := inBackground(call)
			Eventually(log.text).Should(ContainSubstring("run"))
			expectCancelled(ended)

			Eventually(log.text).Should(ContainSubstring("rm"))
			Expect(box.Stats()).To(And(HaveField("Running", 0), HaveField("Containers", 1)))
		},
		Entry("for a run", func() error { return <-start(ctx, quick) }),
		Entry("for a session", func() error {
			_, err := box.Open(ctx, "")
			return err
		}),
	)

	DescribeTable("returns the cause if it is cancelled while the supervisor is stuck",
		func(script string) {
			fake.play(script + "\nos.write(2, b'stuck'); time.sleep(600)")
			ended := start(ctx, sandbox.Program{Code: "print(1)", Stdin: strings.Repeat("x", sandbox.MaxStdinBytes)})
			Eventually(fake.said.text).Should(ContainSubstring("stuck"))
			expectCancelled(ended)
		},
		Entry("starting up", ""),
		Entry("reading the input", "ready()"),
		Entry("sending the files", `end(); host.read(8 << 20); send("F", b'{"name": "a", "size": 9}')`),
	)

	It("returns the cause if it is cancelled in the middle of a batch", func() {
		var outcomes []sandbox.Outcome
		var last error
		for outcome, err := range box.Batch(ctx, slices.Values([]sandbox.Program{quick, {Code: sleeper}, quick})) {
			if last = err; err == nil {
				outcomes = append(outcomes, outcome)
			}
			cancel()
		}
		Expect(outcomes).To(ConsistOf(HaveField("Stdout", "1\n")))
		Expect(last).To(MatchError(errLeft))
	})

	It("returns the result, with the cleanup unchecked, if it is cancelled when only the cleanup is left", func() {
		hold.set("ps")
		result, err := box.Run(ctx, sandbox.Program{Code: "print(1)", OnExit: func(sandbox.Result) { cancel() }})
		Expect(err).NotTo(HaveOccurred())
		Expect(result).To(And(HaveField("Stdout", "1\n"), HaveField("Cleanup", sandbox.CleanupUnchecked)))
	})

	It("returns either the cause or the right result, whenever its deadline falls", func() {
		began := time.Now()
		Expect(<-start(ctx, quick)).To(Succeed())
		span, random := time.Since(began), rand.New(rand.NewPCG(uint64(GinkgoRandomSeed()), 0))
		// The deadline moves through the run in random steps, from before a container can have started to past the end.
		cancelled, finished := 0, 0
		for deadline := time.Millisecond; finished == 0 || deadline < span; deadline += time.Duration(random.Int64N(int64(span / 4))) {
			Expect(time.Since(began)).To(BeNumerically("<", harness.Patience), "no run finished in time")
			brief, stop := context.WithTimeoutCause(ctx, deadline, errLeft)
			result, err := box.Run(brief, quick)
			stop()
			if err != nil {
				Expect(err).To(MatchError(errLeft), "with a deadline of %s", deadline)
				cancelled++
			} else {
				Expect(result.Stdout).To(Equal("1\n"), "with a deadline of %s", deadline)
				finished++
			}
		}
		Expect(cancelled).NotTo(BeZero())
	})
})
