package sandbox_test

import (
	"context"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox"
)

var _ = DescribeTableSubtree("A command", Ordered, ContinueOnFailure, func(open func() sandbox.Runner) {
	var runner sandbox.Runner
	BeforeAll(func() { runner = open() })

	It("runs in Bash, with a program's input and result", func() {
		result := run(runner, sandbox.Program{
			Command: "cat - in > out; [[ -f out ]] && echo $PWD; yes | head -1; echo é >&2; exit 3", Stdin: "a", Files: []sandbox.File{file("in", "b")},
		})
		Expect(result).To(And(
			HaveField("Status", sandbox.StatusError), HaveField("ExitCode", 3), HaveField("Stdout", "/work\ny\n"), HaveField("Stderr", "é\n"),
			HaveField("Files", []sandbox.File{file("out", "ab")}), HaveField("StateLost", false),
		))
	})

	It("may have been saved on Windows, and keeps a CR of its own", func() {
		Expect(shell(runner, "\ufeffcd /tmp\r\necho $PWD\r\n").Stdout).To(Equal("/tmp\n"))
		Expect(shell(runner, "printf 'a\r\nb'").Stdout).To(Equal("a\r\nb"))
		Expect(shell(runner, "cat <<END\na\r\nEND\necho b\r\n").Stdout).To(Equal("a\r\nb\r\n"))
	})

	It("may be as long as code", func() {
		Expect(shell(runner, "wc -c <<END\n"+strings.Repeat("a", 1_000_000)+"\nEND").Stdout).To(Equal("1000001\n"))
	})

	DescribeTable("meets the limit", func(program sandbox.Program, status sandbox.Status, stdout OmegaMatcher) {
		Expect(run(runner, program)).To(And(HaveField("Status", status), HaveField("Stdout", stdout), HaveField("StateLost", false)))
	},
		Entry("on time", sandbox.Program{Command: "trap '' INT TERM; echo begun; timeout 99 sleep 99; sleep 99", Timeout: time.Second}, sandbox.StatusTimeout, Equal("begun\n")),
		Entry("on output", sandbox.Program{Command: "yes"}, sandbox.StatusOutputLimit, HaveLen(outputCap)),
		Entry("on memory", sandbox.Program{Command: `python3 -c "print(1); b'm' * (200 << 20)" || exit`}, sandbox.StatusMemoryLimit, Equal("1\n")),
	)

	It("is refused beside code, and with a NUL", func() {
		Expect(runner.Run(ctx, sandbox.Program{Command: "ls", Code: "1"})).Error().To(refuses("command", "not both"))
		Expect(runner.Run(ctx, sandbox.Program{Command: "ls\x00"})).Error().To(refuses("command", "NUL"))
	})
},
	Entry("alone", func() sandbox.Runner { return newBox(sandbox.Config{Profiles: patient(), Reuse: []string{""}}) }),
	Entry("in a session", func() sandbox.Runner {
		session := openSession(newBox(sandbox.Config{Profiles: patient()}), "")
		printed(session, "x = b'm' * (70 << 20)") // more than the command has when the memory runs out
		DeferCleanup(func() { Expect(printed(session, "print(len(x) >> 20)")).To(Equal("70\n")) })
		return session
	}),
)

var _ = Describe("A command", Ordered, ContinueOnFailure, func() {
	var (
		box     *sandbox.Sandbox
		session sandbox.Session
	)
	BeforeAll(func() {
		box = newBox(sandbox.Config{Profiles: patient()})
		session = openSession(box, "")
	})
	const sleepers = "grep -lx sleep /proc/[0-9]*/comm | wc -l"

	It("takes arguments and variables, and leaves a main.py as it is", func() {
		result := run(box, sandbox.Program{
			Command: `echo "$1|$2|$NOTE"; /bin/cat main.py`, Args: []string{"a b", "$(c)"}, Env: map[string]string{"NOTE": "é", "PATH": "/nowhere"},
			Files: []sandbox.File{file("main.py", "\ufeffpass")},
		})
		Expect(result.Stdout).To(Equal("a b|$(c)|é\n\ufeffpass"))
	})

	It("that is stopped takes its own processes with it, and no others", func() {
		printed(session, "import subprocess; mine = subprocess.Popen(['sleep', '99'])")
		shell(session, "sleep 99 &")
		leaving, leave := context.WithCancel(ctx)
		defer leave()
		_, err := session.Run(leaving, sandbox.Program{
			Command: "sleep 99 & timeout 99 sleep 99 & echo; wait", OnEvent: func(sandbox.Event) error { leave(); return nil },
		})
		Expect(err).To(MatchError(context.Canceled))
		Expect(shell(session, sleepers).Stdout).To(Equal("2\n"))
		Expect(printed(session, "print(mine.poll())")).To(Equal("None\n"))
	})

	It("says so if it killed the interpreter", func() {
		pid := printed(session, "import os; x = 1; print(os.getpid())")
		Expect(shell(session, "kill -9 "+pid+"while [ -d /proc/"+strings.TrimSpace(pid)+" ]; do :; done")).To(HaveField("StateLost", true))
		Expect(run(session, sandbox.Program{Code: "'x' in dir()"})).To(And(HaveField("Value", "False"), HaveField("StateLost", false)))
	})
})
