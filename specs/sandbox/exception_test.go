package sandbox_test

import (
	"fmt"
	"strings"
	"unicode/utf8"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox"
)

func raised(name string, message any) OmegaMatcher {
	return HaveField("Exception", And(Not(BeNil()), HaveField("Name", name), HaveField("Message", message)))
}

// inEachKindOfRun declares specs for a fork of the supervisor, for a new interpreter and for a session's call.
func inEachKindOfRun(specs func(run func(sandbox.Program) sandbox.Result)) {
	var box *sandbox.Sandbox
	var session sandbox.Session
	BeforeAll(func() {
		box = newBox(sandbox.Config{Profiles: patient(), Reuse: []string{""}})
		session = openSession(box, "")
	})
	Context("in a single run", func() {
		specs(func(p sandbox.Program) sandbox.Result { return run(box, p) })
	})
	Context("in a run with a new interpreter", func() {
		specs(func(p sandbox.Program) sandbox.Result {
			p.Env = map[string]string{"TZ": "UTC"}
			return run(box, p)
		})
	})
	Context("in a session", func() {
		specs(func(p sandbox.Program) sandbox.Result { return run(session, p) })
	})
}

var _ = Describe("The exception", Ordered, ContinueOnFailure, func() {
	inEachKindOfRun(func(run func(sandbox.Program) sandbox.Result) {
		DescribeTable("is the one that ended the program:", func(code, name, message string) {
			result := run(sandbox.Program{Code: code})
			Expect(result).To(raised(name, message))
			Expect(result.Exception.Traceback).To(ContainSubstring(name))
			Expect(result.Stderr).To(HaveSuffix(result.Exception.Traceback))
		},
			Entry("a nested one", "def f(): return {}['tea']\nf()", "KeyError", "'tea'"),
			Entry("the last of a chain", "try: 1 / 0\nexcept Exception as e: raise ValueError('two\\nlines') from e", "ValueError", "two\nlines"),
			Entry("one with an accented name", "class ÉchecGrave(Exception): pass\nraise ÉchecGrave('é\\0\\udcff')", "ÉchecGrave", "é\x00\\udcff"),
			Entry("one that looks like another", "raise OSError('x\\nKeyError: y')", "OSError", "x\nKeyError: y"),
			Entry("one with no str", "class E(Exception):\n  def __str__(self): 1 / 0\nraise E", "E", "<exception str() failed>"),
			Entry("an interrupt", "raise KeyboardInterrupt", "KeyboardInterrupt", ""),
			Entry("a group", "raise ExceptionGroup('both', [ValueError(1), TypeError(2)])", "ExceptionGroup", "both (2 sub-exceptions)"),
			Entry("after stdin was closed", "open(0).close()\nint('x')", "ValueError", "invalid literal for int() with base 10: 'x'"),
		)

		It("may be a syntax error", func() {
			Expect(run(sandbox.Program{Code: "x = ("})).To(raised("SyntaxError", HavePrefix("'(' was never closed")))
		})

		DescribeTable("is absent after", func(code string, exitCode int) {
			Expect(run(sandbox.Program{Code: code})).To(And(HaveField("ExitCode", exitCode), HaveField("Exception", BeNil())))
		},
			Entry("a success", "pass", 0),
			Entry("a caught traceback and sys.exit", "import sys, traceback\ntry: 1 / 0\nexcept Exception: traceback.print_exc()\nsys.exit('ValueError: no')", 1),
			Entry("a failure in a console", "import code, sys\ncode.InteractiveInterpreter().runsource('1 / 0')\nsys.exit(1)", 1),
			Entry("a syntax error in a console", "import code, sys\ncode.InteractiveInterpreter().runsource('1 1')\nsys.exit(1)", 1),
			Entry("a thread's failure", "import sys, threading\nt = threading.Thread(target=lambda: 1 / 0)\nt.start(); t.join(); sys.exit(2)", 2),
			Entry("a fork's failure", "import os, sys\nif not os.fork(): 1 / 0\nos.wait(); sys.exit(3)", 3),
		)

		DescribeTable("has its message whole up to 1 MiB, past the cap on output,", func(truncate bool, status sandbox.Status) {
			result := run(sandbox.Program{Code: "raise ValueError('é' * (1 << 19))", TruncateOutput: truncate})
			Expect(result.Status).To(Equal(status))
			Expect(result.Exception.Message == strings.Repeat("é", 1<<19)).To(BeTrue())
			Expect(result.Exception.Traceback).To(And(HavePrefix("Traceback"), ContainSubstring("é\n[...]\né"), HaveSuffix("é\n")))
			Expect(len(result.Exception.Traceback)).To(BeNumerically("<=", 64<<10))

			result = run(sandbox.Program{Code: "raise ValueError('x' + 'é' * (1 << 20))", TruncateOutput: truncate})
			Expect(result.Exception.Message == "x"+strings.Repeat("é", 1<<19-1)).To(BeTrue())
		}, Entry("which stops the program", false, sandbox.StatusOutputLimit), Entry("which is truncated", true, sandbox.StatusError))
	})

	Context("of a single run", func() {
		var box *sandbox.Sandbox
		BeforeAll(func() { box = newBox(sandbox.Config{Profiles: patient(), Reuse: []string{""}}) })

		DescribeTable("is known though the program", func(code string) {
			Expect(run(box, sandbox.Program{Code: code + "\nraise LookupError('found')"})).To(raised("LookupError", "found"))
		},
			Entry("has its own excepthook", "import sys\nsys.excepthook = lambda *_: None"),
			Entry("closed stderr", "import os, sys\nsys.stderr.close(); os.close(2)"),
			Entry("used up its descriptors", "import os\ntry:\n  while True: os.dup(1)\nexcept OSError: pass"),
			Entry("filled /dev/shm", "try: open('/dev/shm/a', 'wb', 0).write(bytes(9 << 20))\nexcept OSError: pass"),
			Entry("took os apart", "import os\nos.open = os.write = os.getpid = None"),
		)

		It("is known though input files shadow the modules that print it", func() {
			files := []sandbox.File{file("json.py", ""), file("traceback.py", "")}
			Expect(run(box, sandbox.Program{Code: "1 / 0", Files: files})).To(raised("ZeroDivisionError", "division by zero"))
		})

		It("is not left for the next run of a batch", func() {
			results := runAll(newBox(sandbox.Config{Concurrency: 1}), sandbox.Program{Code: "1 / 0"}, sandbox.Program{Code: "exit(1)"})
			Expect(results).To(HaveExactElements(raised("ZeroDivisionError", "division by zero"), HaveField("Exception", BeNil())))
		})

		It("does not keep alive a program that floods stderr with tracebacks", func() {
			result := run(box, sandbox.Program{Code: "import traceback\nwhile True:\n  try: 1 / 0\n  except Exception: traceback.print_exc()"})
			Expect(result).To(And(HaveField("Status", sandbox.StatusOutputLimit), HaveField("Stderr", HaveLen(outputCap)), HaveField("Exception", BeNil())))
		})

		DescribeTable("leaves no trace in a new interpreter", func(env map[string]string, want string) {
			const look = `import os, sys
print(repr(os.environ.get("PYTHONPATH")), sys.path[1], os.listdir("/tmp"), "sitecustomize" in sys.modules, [p for p in (*sys.path, *sys.path_importer_cache) if "brz" in p])`
			Expect(run(box, sandbox.Program{Code: look, Env: env}).Stdout).To(MatchRegexp(`^` + want + ` \[\] True \[\]\n$`))
		},
			Entry("with no PYTHONPATH", map[string]string{"TZ": "UTC"}, `None /usr/lib/python\d+\.zip`),
			Entry("with an empty one", map[string]string{"PYTHONPATH": ""}, `'' /usr/lib/python\d+\.zip`),
			Entry("with the program's own", map[string]string{"PYTHONPATH": "lib:b"}, `'lib:b' /work/lib`),
		)
	})
})

var _ = Describe("Truncated output", Ordered, ContinueOnFailure, func() {
	inEachKindOfRun(func(run func(sandbox.Program) sandbox.Result) {
		truncated := func(code string) sandbox.Result { return run(sandbox.Program{Code: code, TruncateOutput: true}) }

		It("keeps its start and its end, and the program goes on to its own status", func() {
			var heard strings.Builder
			result := run(sandbox.Program{
				Code: "for i in range(300): print(i, 'x' * 999)\nopen('end', 'w').write(str(__import__('time').time()))", TruncateOutput: true, Stdout: &heard,
			})
			Expect(result).To(And(HaveField("Status", sandbox.StatusOK), HaveField("OutputLimited", true), HaveField("Files", HaveLen(1))))
			var whole strings.Builder
			for i := range 300 {
				fmt.Fprintln(&whole, i, strings.Repeat("x", 999))
			}
			start, rest, _ := strings.Cut(result.Stdout, "\n[... ")
			count, end, _ := strings.Cut(rest, " bytes left out ...]\n")
			Expect(whole.String()).To(And(HavePrefix(start), HaveSuffix(end)))
			Expect(count).To(Equal(fmt.Sprint(whole.Len() - len(start) - len(end))))
			Expect([]int{len(start), len(end)}).To(HaveEach(BeNumerically("~", outputCap/2, 64)))
			Expect(heard.String()).To(Equal(result.Stdout))
		})

		It("is whole at the cap, and cut just past it", func() {
			Expect(truncated("print(end='x' * 65536)")).To(And(HaveField("OutputLimited", false), HaveField("Stdout", strings.Repeat("x", outputCap))))
			Expect(truncated("print(end='x' * 65537)")).To(And(HaveField("OutputLimited", true), HaveField("Status", sandbox.StatusOK)))
		})

		It("keeps a traceback that follows a flood", func() {
			result := truncated("print('x' * 10**6)\n1 / 0")
			Expect(result).To(And(HaveField("Status", sandbox.StatusError), HaveField("Stderr", result.Exception.Traceback)))
		})

		It("keeps both ends of two floods, in whole characters and within the cap", func() {
			result := truncated("import sys\nfor s in sys.stdout, sys.stderr: print('a' + '表' * 10**5 + 'z', file=s)")
			Expect([]string{result.Stdout, result.Stderr}).To(HaveEach(And(HavePrefix("a表"), HaveSuffix("表z\n"), Satisfy(utf8.ValidString))))
			Expect(len(result.Stdout) + len(result.Stderr)).To(BeNumerically("<=", outputCap))
		})
	})
})
