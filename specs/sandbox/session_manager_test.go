package sandbox_test

import (
	"errors"
	"io"
	"strconv"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var _ = DescribeTableSubtree("Sessions", Ordered, ContinueOnFailure, func(backend func() opener) {
	var manager sandbox.SessionManager
	BeforeAll(func() { manager = sandbox.SessionsOf(backend()) })
	open := func(options sandbox.SessionOptions) sandbox.Session {
		GinkgoHelper()
		session, err := manager.OpenWith(ctx, options)
		Expect(err).NotTo(HaveOccurred())
		return session
	}

	It("give their variables to Python as it starts, to commands, and to the next interpreter", func() {
		session := open(sandbox.SessionOptions{Env: map[string]string{"NOTE": "é\"\\\n😀", "TZ": "ABC-9", "PYTHONHASHSEED": "0"}})
		const code = "import os, sys, time; print(os.environ['NOTE'], time.tzname[0], sys.flags.hash_randomization)"
		Expect(printed(session, code)).To(Equal("é\"\\\n😀 ABC 0\n"))
		Expect(shell(session, "echo $TZ").Stdout).To(Equal("ABC-9\n"))
		Expect(run(session, sandbox.Program{Code: "os._exit(0)"}).StateLost).To(BeTrue())
		Expect(printed(session, code)).To(Equal("é\"\\\n😀 ABC 0\n"))
		Expect(session.Close(ctx)).To(Succeed())
	})

	It("refuse variables that cannot be set, or that keep Python from starting", func() {
		for _, env := range []map[string]string{{"A=B": ""}, {"A": "\xff"}, {"PYTHONHOME": "/nowhere"}} {
			Expect(manager.OpenWith(ctx, sandbox.SessionOptions{Env: env})).Error().To(inputError("env", "", false))
		}
		Expect(manager.ListSessions(ctx)).To(BeEmpty())
	})

	It("keep contexts apart, each with its start-up code, and lose only the one that dies", func() {
		session := open(sandbox.SessionOptions{Startup: "import os, subprocess; x = int(os.environ.get('X', 0))"})
		DeferCleanup(session.Close, ctx)
		in := func(name, code string) sandbox.Result {
			return run(session, sandbox.Program{Context: name, Code: code})
		}
		gives := func(value string, cell int, lost bool) OmegaMatcher {
			return And(HaveField("Value", value), HaveField("Cell", cell), HaveField("StateLost", lost))
		}
		Expect(run(session, sandbox.Program{Code: "x", Env: map[string]string{"X": "no"}}).Exception).To(HaveField("Name", "ValueError"))
		Expect(run(session, sandbox.Program{Code: "x", Env: map[string]string{"X": "7"}})).To(gives("7", 2, false))
		Expect(in("a", "x += 1; x, os.getenv('X')")).To(gives("(1, None)", 1, false))
		Expect(in("", "x, os.getenv('X')")).To(gives("(7, None)", 3, false))

		Expect(in("a", "subprocess.Popen(['sleep', '100']); os._exit(0)").StateLost).To(BeTrue())
		Expect(shell(session, "cat /proc/*/comm")).To(And(HaveField("Stdout", Not(ContainSubstring("sleep"))), gives("", 0, false)))
		Expect(in("a", "x")).To(gives("0", 1, false))
		Expect(in("", "x")).To(gives("7", 4, false))

		Expect(shell(session, "kill -9 "+in("a", "os.getpid()").Value+"; sleep 0.1").StateLost).To(BeFalse())
		Expect(in("a", "x")).To(gives("0", 1, true))
		Expect(run(session, sandbox.Program{Code: "x", Reset: true})).To(gives("0", 1, false))

		for i := range sandbox.MaxContexts - 1 {
			in(strconv.Itoa(i), "1")
		}
		Expect(session.Run(ctx, sandbox.Program{Context: "more", Code: "1"})).Error().To(inputError("context", "reset one", false))
		Expect(run(session, sandbox.Program{Context: "a", Reset: true}).Status).To(Equal(sandbox.StatusOK))
		Expect(in("more", "x")).To(gives("0", 1, false))
	})

	It("keep what is displayed and a traceback out of the streams and the files, if asked", func() {
		session := open(sandbox.SessionOptions{OutputsOnly: true})
		DeferCleanup(session.Close, ctx)
		Expect(run(session, sandbox.Program{Code: "display(1); display({'image/png': b'a'}, raw=True); 1 / 0"})).To(And(
			HaveField("Stdout", ""), HaveField("Stderr", ""), HaveField("Files", BeEmpty()),
			HaveField("Outputs", HaveLen(2)), HaveField("Exception.Traceback", ContainSubstring("1 / 0"))))
	})

	It("have labels, and a deadline within their lifetime", func() {
		type labels = map[string]string
		id := open(sandbox.SessionOptions{Timeout: 10 * time.Minute, Labels: labels{"a": "1", "b": "2"}}).ID()
		lives := func(span time.Duration, with labels) OmegaMatcher {
			return And(HaveField("Labels", with), WithTransform(func(info sandbox.SessionInfo) time.Duration {
				return info.ExpiresAt.Sub(info.StartedAt)
			}, BeNumerically("~", span, time.Second)))
		}
		Expect(manager.UpdateSession(ctx, id, sandbox.SessionUpdate{Labels: labels{"a": "", "c": "é"}})).To(lives(10*time.Minute, labels{"b": "2", "c": "é"}))
		Expect(manager.UpdateSession(ctx, id, sandbox.SessionUpdate{Timeout: time.Hour + time.Second})).Error().To(inputError("timeout_ms", "1h", false))
		Expect(manager.UpdateSession(ctx, id, sandbox.SessionUpdate{Labels: labels{"d": strings.Repeat("x", 16<<10)}})).Error().To(inputError("labels", "", true))
		Expect(manager.UpdateSession(ctx, id, sandbox.SessionUpdate{Timeout: time.Hour})).To(lives(time.Hour, labels{"b": "2", "c": "é"}))
		Expect(manager.UpdateSession(ctx, id, sandbox.SessionUpdate{Timeout: time.Millisecond})).Error().NotTo(HaveOccurred())
		Eventually(manager.ListSessions, harness.Patience).WithArguments(ctx).Should(BeEmpty())
	})

	It("that end during a download make it fail", func() {
		session := open(sandbox.SessionOptions{})
		Expect(sandbox.FilesOf(session).PutFile(ctx, "a", noise(35<<20), -1)).To(Succeed())
		content, _, err := sandbox.FilesOf(session).GetFile(ctx, "a")
		Expect(err).NotTo(HaveOccurred())
		defer content.Close()
		Expect(session.Close(ctx)).To(Succeed())
		_, err = io.Copy(io.Discard, content)
		Expect(err).To(Or(MatchError(sandbox.ErrNoSession), MatchError(sandbox.ErrUnavailable)))
	})

	It("are listed and described until they close, and are named at the cap", func() {
		first, second := open(sandbox.SessionOptions{Profile: "judge"}), open(sandbox.SessionOptions{})
		describes := func(session sandbox.Session, profile string) OmegaMatcher {
			return And(HaveField("ID", session.ID()), HaveField("Profile", profile), HaveField("ExpiresAt", BeTemporally("==", session.ExpiresAt())))
		}
		Expect(manager.ListSessions(ctx)).To(HaveExactElements(describes(first, "judge"), describes(second, "default")))
		Expect(manager.InspectSession(ctx, first.ID())).To(describes(first, "judge"))
		Expect(manager.OpenWith(ctx, sandbox.SessionOptions{})).Error().To(And(
			MatchError(sandbox.ErrBusy), MatchError(HaveSuffix(first.ID()+", "+second.ID()))))

		Expect(first.Close(ctx)).To(Succeed())
		Expect(manager.ListSessions(ctx)).To(HaveExactElements(describes(second, "default")))
		Expect(manager.InspectSession(ctx, first.ID())).Error().To(MatchError(sandbox.ErrNoSession))
		Expect(sandbox.FilesOf(first).ListFiles(ctx)).Error().To(MatchError(sandbox.ErrNoSession))
	})
},
	Entry("in the library", func() opener { return newBox(sandbox.Config{Pool: 1, Sessions: sandbox.SessionLimits{PerCaller: 2}}) }),
	Entry("behind a gateway and a worker", func() opener { return behindAGateway("BRZ_MAX_SESSIONS_PER_KEY=2", "BRZ_PROFILES=default,judge") }),
)

var _ = It("A session with a deadline of its own does not end for being idle", func() {
	box := newBox(sandbox.Config{Sessions: sandbox.SessionLimits{Idle: 50 * time.Millisecond}})
	kept, err := box.OpenWith(ctx, sandbox.SessionOptions{Timeout: time.Hour})
	Expect(err).NotTo(HaveOccurred())
	run(kept, sandbox.Program{Code: "1"})
	Expect(box.Open(ctx, "")).Error().NotTo(HaveOccurred())
	Eventually(box.ListSessions, harness.Patience).WithArguments(ctx).Should(ConsistOf(HaveField("ID", kept.ID())))
})

var _ = Describe("A backend with only the released methods", func() {
	It("opens sessions by profile, and says that it can do no more", func() {
		manager := sandbox.SessionsOf(struct{ opener }{newBox(sandbox.Config{})})
		session, err := manager.OpenWith(ctx, sandbox.SessionOptions{})
		Expect(err).NotTo(HaveOccurred())
		Expect(manager.OpenWith(ctx, sandbox.SessionOptions{Env: map[string]string{"A": ""}})).Error().To(MatchError(errors.ErrUnsupported))
		Expect(manager.ListSessions(ctx)).Error().To(MatchError(errors.ErrUnsupported))
		Expect(sandbox.FilesOf(struct{ sandbox.Session }{session}).ListFiles(ctx)).Error().To(MatchError(errors.ErrUnsupported))
	})
})

var _ = Describe("A session", func() {
	It("refuses to list files whose names come to megabytes", func() {
		session := openSession(newBox(sandbox.Config{Profiles: patient()}), "")
		printed(session, "import os\ndeep = '/'.join(['d' * 250] * 4)\nos.makedirs(deep)\nfor n in range(2100): open(f'{deep}/{n}', 'w').close()")
		Expect(sandbox.FilesOf(session).ListFiles(ctx)).Error().To(inputError("files", "2 MiB", true))
		Expect(printed(session, "print(n)")).To(Equal("2099\n"))
	})

	Context("that is short of memory", Ordered, ContinueOnFailure, func() {
		var session sandbox.Session
		BeforeAll(func() { session = openSession(newBox(sandbox.Config{Profiles: patient()}), "") })
		BeforeEach(func() { printed(session, "x = None; x = b'm' * (100 << 20)") })

		It("refuses an upload that would cost it its variables", func() {
			for _, size := range []int64{30 << 20, -1} {
				Expect(sandbox.FilesOf(session).PutFile(ctx, "a", noise(30<<20), size)).To(inputError("body", "128 MiB of memory", true))
			}
			Expect(printed(session, "import os; print(len(x) >> 20, os.listdir())")).To(Equal("100 []\n"))
		})

		It("says memory_limit when a call's files and input push it over", func() {
			printed(session, "y = b'm' * (8 << 20)")
			result := run(session, sandbox.Program{Code: "1", Stdin: strings.Repeat("s", 8<<20), Files: []sandbox.File{{Name: "a", Content: make([]byte, 16<<20)}}})
			Expect(result).To(And(HaveField("Status", sandbox.StatusMemoryLimit), HaveField("OOMKilled", true), HaveField("StateLost", true)))
			Expect(run(session, sandbox.Program{Code: "import os; os.remove('a')"})).To(And(HaveField("Status", sandbox.StatusOK), HaveField("OOMKilled", false)))
		})

		It("says memory_limit when what a call writes pushes it over", func() {
			result := run(session, sandbox.Program{Code: "with open('a', 'wb') as file:\n for _ in range(39): file.write(bytes(1 << 20))"})
			Expect(result).To(And(HaveField("Status", sandbox.StatusMemoryLimit), HaveField("StateLost", true)))
		})
	})

	It("holds no slot while an upload stalls, and gives way to another caller", func() {
		box := newBox(sandbox.Config{Concurrency: 1, Queue: sandbox.None, Sessions: sandbox.SessionLimits{Total: 2}})
		stalled, failures := stalledReader{make(chan struct{}), make(chan struct{})}, make(chan error, 2)
		for range 2 {
			files := sandbox.FilesOf(openSession(box, ""))
			go func() { failures <- files.PutFile(ctx, "a", stalled, -1) }()
			Eventually(stalled.reached).Should(Receive())
		}
		other := sandbox.WithCaller(ctx, "other")
		Expect(box.Run(other, sandbox.Program{Code: "pass", MaxWait: time.Millisecond})).To(HaveField("Status", sandbox.StatusOK))
		Expect(box.Open(other, "")).NotTo(BeNil())
		close(stalled.resume)
		Expect([]error{<-failures, <-failures}).To(ConsistOf(BeNil(), MatchError(ContainSubstring("another caller needed room"))))
	})
})

// stalledReader says when it is read, and ends once it may resume.
type stalledReader struct{ reached, resume chan struct{} }

func (r stalledReader) Read([]byte) (int, error) {
	r.reached <- struct{}{}
	<-r.resume
	return 0, io.EOF
}
