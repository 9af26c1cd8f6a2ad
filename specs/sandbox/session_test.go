package sandbox_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

func openSession(box *sandbox.Sandbox, profile string) sandbox.Session {
	GinkgoHelper()
	session, err := box.Open(ctx, profile)
	Expect(err).NotTo(HaveOccurred())
	return session
}

var _ = Describe("A session", func() {
	Context("with a variable", Ordered, ContinueOnFailure, func() {
		var (
			box     *sandbox.Sandbox
			session sandbox.Session
		)
		call := func(code string) sandbox.Result {
			GinkgoHelper()
			return run(session, sandbox.Program{Code: code})
		}
		keepsState := func(result sandbox.Result) {
			GinkgoHelper()
			Expect(result.StateLost).To(BeFalse())
			Expect(call("x")).To(And(HaveField("Value", "41"), HaveField("Stdout", ""), HaveField("Status", sandbox.StatusOK)))
		}
		BeforeAll(func() {
			box = newBox(sandbox.Config{Concurrency: 1, Queue: sandbox.None, Name: "w1"})
			session = openSession(box, "")
		})
		BeforeEach(func() { Expect(call("import os, sys, time\nx = 41").Status).To(Equal(sandbox.StatusOK)) })

		It("gives the last expression's value", func() {
			Expect(call("print('hi')\nstr(x + 1)")).To(And(HaveField("Stdout", "hi\n"), HaveField("Value", "'42'")))
			Expect(call("None").Value).To(BeEmpty())
			Expect(len(call("'v' * 10**6").Value)).To(Equal(64<<10 + 3))
		})

		It("takes stdin and files, and returns each call's changes", func() {
			result := run(session, sandbox.Program{
				Code: "import lib\nopen('out', 'w').write(input() + lib.word)", Stdin: "a\nunread\n", Files: []sandbox.File{file("lib.py", "word = 'b'")},
			})
			Expect(result.Files).To(Equal([]sandbox.File{file("out", "ab")}))
			Expect(call("sys.stdin.read(), open('out').read()")).To(And(HaveField("Value", "('', 'ab')"), HaveField("Files", BeEmpty())))
		})

		It("refuses a file where it has a folder", func() {
			call("os.mkdir('folder')")
			_, err := session.Run(ctx, withFiles("folder"))
			Expect(err).To(refuses("files", "'folder'"))
			keepsState(call("pass"))
		})

		It("keeps the variable after an exception, whose traceback has only the caller's lines", func() {
			result := call("def f(): 1 / 0\nf()")
			Expect(result.ExitCode).To(Equal(1))
			Expect(result.Stderr).To(And(ContainSubstring("def f(): 1 / 0"), Not(ContainSubstring(".py"))))
			Expect(call("x = (").Stderr).To(And(ContainSubstring("SyntaxError"), Not(ContainSubstring(".py"))))
			keepsState(result)
		})

		It("keeps the variable after sys.exit and a closed stdin", func() {
			result := call("exit(3)")
			Expect(result.ExitCode).To(Equal(3))
			keepsState(result)
		})

		It("keeps the variable after a timeout", func() {
			result := run(session, sandbox.Program{Code: "print('begun')\nwhile True: pass", Timeout: 500 * time.Millisecond})
			Expect(result).To(And(HaveField("Status", sandbox.StatusTimeout), HaveField("Stdout", "begun\n")))
			keepsState(result)
		})

		It("keeps the variable after a flood", func() {
			result := call("while True: print('x' * 999)")
			Expect(result).To(And(HaveField("Status", sandbox.StatusOutputLimit), HaveField("Stdout", HaveLen(outputCap))))
			keepsState(result)
		})

		It("keeps the variable when the caller hangs up", func() {
			Expect(occupy(ctx, session)()).To(MatchError(context.Canceled))
			keepsState(call("pass"))
		})

		DescribeTable("says that its state is lost, keeps its files and goes on after", func(code string, status sandbox.Status) {
			call("open('kept', 'w').close()")
			program := sandbox.Program{Code: code}
			if status == sandbox.StatusTimeout {
				program.Timeout = 500 * time.Millisecond
			}
			Expect(run(session, program)).To(And(HaveField("Status", status), HaveField("StateLost", true)))
			Expect(call("import os\n'x' in dir(), os.path.exists('kept')")).To(And(HaveField("Value", "(False, True)"), HaveField("StateLost", false)))
		},
			Entry("an ignored interrupt", "import _signal\n_signal.signal(2, _signal.SIG_IGN)\nwhile True: pass", sandbox.StatusTimeout),
			Entry("a memory kill", "b'm' * (200 << 20)", sandbox.StatusMemoryLimit),
			Entry("os._exit", "os._exit(2)", sandbox.StatusError),
		)

		It("stops its processes between calls, and holds no slot", func() {
			call(`
import threading
beats = []
def beat():
    while True: beats.append(time.monotonic()); time.sleep(0.005)
threading.Thread(target=beat, daemon=True).start()
time.sleep(0.05)`)
			Expect(printed(box, "import time; time.sleep(1)")).To(BeEmpty())
			Expect(call("time.sleep(0.2)\nmax(b - a for a, b in zip(beats, beats[1:])) > 1").Value).To(Equal("True"))
		})

		It("is unknown to another caller", func() {
			Expect(session.ID()).To(MatchRegexp(`^w1\.[0-9a-f]{32}$`))
			other := sandbox.WithCaller(ctx, "other")
			_, err := box.Session(session.ID()).Run(other, sandbox.Program{Code: "x"})
			Expect(err).To(MatchError(sandbox.ErrNoSession))
			Expect(box.Session(session.ID()).Close(other)).To(MatchError(sandbox.ErrNoSession))
			keepsState(run(box.Session(session.ID()), sandbox.Program{Code: "pass"}))
		})

		It("says that its state is lost when its container was killed between calls", func() {
			container := call("pass").Container
			harness.Program("docker", "kill", container).Succeeds()
			Eventually(exists).WithArguments(container).Should(BeFalse())
			Eventually(session.Run).WithArguments(ctx, sandbox.Program{Code: "'x' in dir()"}).Should(And(HaveField("Value", "False"), HaveField("StateLost", true)))
		})

		It("is removed and checked on close, even in a call", func() {
			container := call("pass").Container
			stop := occupy(ctx, session)
			Expect(session.Close(ctx)).To(Succeed())
			Expect(exists(container)).To(BeFalse())
			Expect(stop()).To(MatchError(sandbox.ErrNoSession))
			Expect(session.Close(ctx)).To(MatchError(sandbox.ErrNoSession))
		})
	})

	It("expires when idle, and not in a call", func() {
		box := newBox(sandbox.Config{Sessions: sandbox.SessionLimits{Idle: time.Second}})
		session := openSession(box, "")
		result := run(session, sandbox.Program{Code: "import time; time.sleep(1.5)"})
		Expect(result.Status).To(Equal(sandbox.StatusOK))
		Eventually(exists).WithArguments(result.Container).Should(BeFalse())
		Expect(session.Close(ctx)).To(MatchError(sandbox.ErrNoSession))
	})

	It("expires at the end of its lifetime, however much it is used", func() {
		box := newBox(sandbox.Config{Pool: 1, Sessions: sandbox.SessionLimits{Lifetime: 2 * time.Second}})
		Eventually(box.Stats).Should(HaveField("Ready", 1))
		session := openSession(box, "")
		Eventually(func() error {
			_, err := session.Run(ctx, sandbox.Program{Code: "1"})
			return err
		}).Should(MatchError(sandbox.ErrNoSession))
		Expect(time.Now()).To(BeTemporally(">=", session.ExpiresAt()))
	})

	It("is refused past the cap for a caller, and in all", func() {
		box := newBox(sandbox.Config{Sessions: sandbox.SessionLimits{PerCaller: 1, Total: 2}})
		open := func(caller string) error {
			_, err := box.Open(sandbox.WithCaller(ctx, caller), "")
			return err
		}
		Expect(open("a")).To(Succeed())
		Expect(open("a")).To(And(MatchError(sandbox.ErrBusy), MatchError(ContainSubstring("you have"))))
		Expect(open("b")).To(Succeed())
		Expect(open("c")).To(MatchError(sandbox.ErrBusy))
	})

	It("works under gVisor, where a memory kill takes the container too", Label("gvisor"), func() {
		requireGVisor()
		session := openSession(newBox(sandbox.Config{Runtime: "runsc"}), "")
		run(session, sandbox.Program{Code: "x = 41"})
		Expect(run(session, sandbox.Program{Code: "x + 1"}).Value).To(Equal("42"))
		Expect(run(session, sandbox.Program{Code: "b'm' * (200 << 20)"})).To(And(HaveField("Status", sandbox.StatusMemoryLimit), HaveField("StateLost", true)))
		Expect(run(session, sandbox.Program{Code: "'x' in dir()"}).Value).To(Equal("False"))
	})
})
