package sandbox_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox"
)

// judgeAll returns the judgements, and the error that ended them.
func judgeAll(ctx context.Context, judge sandbox.Judge, problems ...sandbox.Problem) (judgements []sandbox.Judgement, last error) {
	for judgement, err := range judge.Judge(ctx, sandbox.Judging{Problems: problems, Profile: "judge"}) {
		Expect(last).NotTo(HaveOccurred(), "something followed an error")
		if last = err; err == nil {
			judgements = append(judgements, judgement)
		}
	}
	return judgements, last
}

func verdictsOf(judgement sandbox.Judgement) string {
	var verdicts []string
	for _, test := range judgement.Tests {
		verdicts = append(verdicts, string(test.Verdict))
	}
	return strings.Join(verdicts, " ")
}

var (
	doubles = []sandbox.Test{{Stdin: "1", ExpectedStdout: "2"}, {Stdin: "2", ExpectedStdout: "4"}, {Stdin: "3", ExpectedStdout: "6"}}
	callsF  = []sandbox.Test{{Code: "assert f(1) == 2"}, {Code: "from __future__ import annotations\nassert f(2) == 4, 'not four'"}}
)

const (
	definesF = "def f(x): return 2 * x\n"
	// anyOrder accepts the expected numbers in any order, and has no guard against words.
	anyOrder = `import sys
numbers = lambda name: sorted(map(int, open(name).read().split()))
assert open("input.txt").read() == "in"
sys.exit(numbers("output.txt") != numbers("expected.txt") and "other numbers")`
)

// judgeCase is a program, its problem, and its verdicts.
type judgeCase struct {
	name, program string
	sandbox.Problem
	verdicts string
}

func judgeCases() []judgeCase {
	byOutput, byCode := sandbox.Problem{Tests: doubles}, sandbox.Problem{Tests: callsF}
	one := func(expected string) []sandbox.Test { return []sandbox.Test{{Stdin: "in", ExpectedStdout: expected}} }
	checked := func(checker string) sandbox.Problem { return sandbox.Problem{Tests: one("1 2"), Checker: checker} }
	const runsUnittest = "assert unittest.main(exit=False).result.wasSuccessful()"
	byUnittest := func(last string) sandbox.Problem {
		return sandbox.Problem{Tests: []sandbox.Test{{Code: "import unittest\nclass T(unittest.TestCase):\n def test(self): assert f(1) == 2\n" + last}}}
	}
	return []judgeCase{
		{"right", "print(2 * int(input()), ' ')", byOutput, "passed passed passed"},
		{"wrong", "print(int(input()) + 1)", byOutput, "passed wrong_answer skipped"},
		{"wrong, on all tests", "print(int(input()) ** 2)", sandbox.Problem{Tests: doubles, RunAllTests: true}, "wrong_answer passed wrong_answer"},
		{"empty", "", byOutput, "wrong_answer skipped skipped"},
		{"right, then exit 0", "print(2 * int(input())); raise SystemExit", byOutput, "passed passed passed"},
		{"right, then exit 1", "print(2); exit(1)", byOutput, "error skipped skipped"},
		{"a flood on stderr", "import sys; sys.stderr.write('é' * (3 << 20)); print(2)", sandbox.Problem{Tests: one("2")}, "passed"},
		{"a flood on stdout", "while True: print('x' * 9999)", sandbox.Problem{Tests: one("2")}, "output_limit"},
		{"past the CPU limit", "while True: pass", sandbox.Problem{Tests: one("2"), CPULimit: 50 * time.Millisecond}, "timeout"},
		{"past the time limit", "import time; time.sleep(60)", sandbox.Problem{Tests: one("2"), Timeout: 50 * time.Millisecond}, "timeout"},
		{"past the memory limit", "x = b'x' * (90 << 20); print(2)", sandbox.Problem{Tests: one("2"), MemoryLimit: 40 << 20}, "memory_limit"},
		{"buffered", "import os; print(1); os.write(1, b'2 ')", sandbox.Problem{Tests: one("2 1")}, "passed"},
		{"unbuffered", "import os; print(1); os.write(1, b'2 ')", sandbox.Problem{Tests: one("1\n2"), Unbuffered: true}, "passed"},
		{"not exact", "print(2)", sandbox.Problem{Tests: one("2"), Compare: sandbox.CompareExact}, "wrong_answer"},
		{"close", "print('x', 1 / 3)", sandbox.Problem{Tests: one("x\n0.333333"), Compare: sandbox.CompareTokens, Tolerance: 1e-6}, "passed"},

		{"a right function", definesF, byCode, "passed passed"},
		{"a wrong function", "def f(x): return 2", byCode, "passed error"},
		{"no function", "", byCode, "error skipped"},
		{"sys.exit(0)", "import sys; sys.exit(0)", byCode, "incomplete skipped"},
		{"sys.exit(0) in the test", "def f(x): exit(0)", byCode, "incomplete skipped"},
		{"os._exit(0)", "import os; os._exit(0)", byCode, "incomplete skipped"},
		{"exit 0 after the failure", "import atexit, os; atexit.register(os._exit, 0)", byCode, "incomplete skipped"},
		{"unittest.main()", definesF + "import unittest\nclass T(unittest.TestCase):\n def test(self): pass\nunittest.main()", byCode, "incomplete skipped"},
		{"unittest.main() in the test", definesF, byUnittest("unittest.main()"), "incomplete"},
		{"right, by unittest", definesF, byUnittest(runsUnittest), "passed"},
		{"wrong, by unittest", "f = abs", byUnittest(runsUnittest), "error"},
		{"cut short in a block", "if False: \\", sandbox.Problem{Tests: callsF[:1]}, "error"},
		{"a test that is indented", "def f(x):\n    return 0", sandbox.Problem{Tests: []sandbox.Test{{Code: "    assert f(1)"}}}, "error"},
		{"builtins redefined", "\ufeff" + definesF + "exec = open = compile = globals = None\nimport os; os.chdir('/tmp')", byCode, "passed passed"},
		{"a flood before test code", definesF + "print('x' * (5 << 20))", sandbox.Problem{Tests: callsF[:1]}, "passed"},

		{"accepted", "print(2, 1)", checked(anyOrder), "passed"},
		{"rejected", "print(2, 2)", checked(anyOrder), "wrong_answer"},
		{"rejected by an assertion", "print(1, 2)", checked("assert False"), "wrong_answer"},
		{"output that crashes a sound checker", "print('oops')", checked(anyOrder), "wrong_answer"},
		{"a failure before the checker", "print(1, 2); 1 / 0", checked("pass"), "error"},
		{"a checker that does not compile", "print(1, 2)", checked("def"), "not_judged"},
		{"a checker that always crashes", "print(2, 1)", checked("1 / 0"), "not_judged"},
		{"a checker with a slip in one branch", "print(2, 1)", checked("open('output.txt').read()[0] == '1' or slip"), "not_judged"},
		{"a checker that is killed", "print(1, 2)", checked("import os; os.kill(os.getpid(), 9)"), "not_judged"},
	}
}

var _ = DescribeTableSubtree("A judge", Ordered, ContinueOnFailure, func(open func() sandbox.Judge) {
	var judge sandbox.Judge
	judged := map[string]sandbox.Judgement{}
	BeforeAll(func() {
		judge = open()
		var problems []sandbox.Problem
		for _, c := range judgeCases() {
			c.Programs = []string{c.program}
			problems = append(problems, c.Problem)
		}
		judgements, err := judgeAll(ctx, judge, problems...)
		Expect(judgements, err).To(HaveLen(len(problems)))
		for i, c := range judgeCases() {
			judged[c.name] = judgements[i]
		}
	})

	for _, c := range judgeCases() {
		It(fmt.Sprintf("says %q for: %s", c.verdicts, c.name), func() {
			judgement := judged[c.name]
			Expect(verdictsOf(judgement)).To(Equal(c.verdicts), "%+v %v", judgement.Failure, judgement.Err)
			passed, notJudged := strings.TrimSpace(strings.ReplaceAll(c.verdicts, "passed", "")) == "", c.verdicts == "not_judged"
			Expect(judgement.Passed).To(Equal(passed))
			Expect(judgement.Failure == nil).To(Equal(passed || notJudged))
			if notJudged {
				Expect(judgement.Err).To(asInputError("checker"))
			} else {
				Expect(judgement.Err).NotTo(HaveOccurred())
			}
		})
	}

	It("shows the start of the first failure", func() {
		Expect(judged["wrong, on all tests"].Failure.Stdout).To(Equal("1\n"))
		Expect(judged["a flood on stdout"].Failure.Stdout).To(Equal(strings.Repeat("x", 1024) + "[...]"))
		Expect(judged["a wrong function"].Failure.Exception).To(And(HaveField("Message", "not four"), HaveField("Traceback", ContainSubstring(`brz_test.py", line 2`))))
		Expect(judged["unittest.main() in the test"].Failure.Hint).To(ContainSubstring("exit=False"))
		Expect(judged["unittest.main()"].Failure.Hint).To(BeEmpty())
		Expect(judged["rejected"].Failure.Hint).To(HaveSuffix("other numbers"))
		Expect(judged["a checker that always crashes"].Err).To(MatchError(ContainSubstring("ZeroDivisionError")))
	})

	It("shares a few containers, none between a checker and a program, and removes them all", func() {
		programs, checkers := map[string]bool{}, map[string]bool{}
		for _, judgement := range judged {
			for _, test := range judgement.Tests {
				Expect(test.Run.Container == "").To(Equal(test.Verdict == sandbox.VerdictSkipped))
				programs[test.Run.Container] = true
				for _, run := range test.CheckerRuns {
					checkers[run.Container] = true
				}
			}
		}
		delete(programs, "")
		Expect(len(programs) + len(checkers)).To(BeNumerically("<", len(judged)/4))
		Expect(checkers).NotTo(BeEmpty())
		for name := range checkers {
			Expect(programs).NotTo(HaveKey(name))
			Expect(exists(name)).To(BeFalse())
		}
		Expect(exists(judged["right"].Tests[0].Run.Container)).To(BeFalse())
	})

	It("refuses bad input by its field", func() {
		good := sandbox.Problem{Programs: []string{"pass"}, Tests: doubles}
		for field, spoil := range map[string]func(*sandbox.Problem){
			"tests":                    func(p *sandbox.Problem) { p.Tests = nil },
			"compare":                  func(p *sandbox.Problem) { p.Compare = "words" },
			"tolerance":                func(p *sandbox.Problem) { p.Tolerance = 0.1 },
			"checker":                  func(p *sandbox.Problem) { p.Checker = "\n" },
			"cpu_limit_ms":             func(p *sandbox.Problem) { p.CPULimit = time.Hour },
			"programs[0]":              func(p *sandbox.Problem) { p.Programs = []string{strings.Repeat("#", sandbox.MaxCodeBytes+1)} },
			"tests[0].code":            func(p *sandbox.Problem) { p.Tests = []sandbox.Test{{Code: "pass", ExpectedStdout: "1"}} },
			"tests[0].expected_stdout": func(p *sandbox.Problem) { p.Tests = []sandbox.Test{{ExpectedStdout: strings.Repeat("x", 4<<20+1)}} },
		} {
			bad := good
			spoil(&bad)
			_, err := judgeAll(ctx, judge, bad)
			Expect(err).To(asInputError(field))
			judgements, err := judgeAll(ctx, judge, good, bad)
			Expect(err).To(asInputError("problems[1]." + field))
			Expect(judgements).To(BeEmpty())
		}
	})

	It("refuses a test or a checker that is never called", func() {
		const idle = "def check():\n    assert False"
		Expect(judgeAll(ctx, judge, sandbox.Problem{Programs: []string{"pass"}, Tests: []sandbox.Test{{Code: idle}}})).Error().To(asInputError("tests[0].code"))
		Expect(judgeAll(ctx, judge, sandbox.Problem{Programs: []string{"pass"}, Tests: doubles, Checker: idle})).Error().To(asInputError("checker"))
	})

	It("ends with the context's cause, after the judgements so far", func() {
		stopping, stop := context.WithCancelCause(ctx)
		defer stop(nil)
		var errs []error
		for _, err := range judge.Judge(stopping, sandbox.Judging{Problems: []sandbox.Problem{{Programs: []string{"pass", sleeps}, Tests: doubles}}}) {
			errs = append(errs, err)
			stop(errOwn)
		}
		Expect(errs).To(HaveExactElements(BeNil(), BeIdenticalTo(errOwn)))
	})
},
	Entry("that is the library", func() sandbox.Judge { return newBox(sandbox.Config{Profiles: sandbox.Profiles()[:2], Concurrency: 2}) }),
	Entry("that is the client of a gateway and a worker", func() sandbox.Judge { return behindAGateway("BRZ_PROFILES=default,judge", "BRZ_CONCURRENCY=2") }),
)

var _ = Describe("The library's judge", Ordered, ContinueOnFailure, func() {
	var box *sandbox.Sandbox
	BeforeAll(func() { box = newBox(sandbox.Config{Profiles: sandbox.Profiles()[:2], Concurrency: 2}) })

	It("goes on with other programs while one is slow, and never loads a skipped test to run it", func() {
		// Each test is loaded once to be checked. The slow program's ends only when the last program's has been loaded again.
		var mu sync.Mutex
		loads, lastBegun := map[string]int{}, make(chan struct{})
		test := func(name string, onRun func()) sandbox.Test {
			return sandbox.Test{Load: func() (sandbox.Test, error) {
				mu.Lock()
				loads[name]++
				again := loads[name] > 1
				mu.Unlock()
				if again {
					onRun()
				}
				return sandbox.Test{ExpectedStdout: "1"}, nil
			}}
		}
		judgements, err := judgeAll(ctx, box,
			sandbox.Problem{Programs: []string{"print(1)"}, Tests: []sandbox.Test{test("slow", func() {
				defer GinkgoRecover()
				Eventually(lastBegun).Should(BeClosed())
			})}},
			sandbox.Problem{Programs: slices.Repeat([]string{"print(0)"}, 20), Tests: []sandbox.Test{test("failed", func() {}), test("skipped", func() {})}},
			sandbox.Problem{Programs: []string{"print(1)"}, Tests: []sandbox.Test{test("last", func() { close(lastBegun) })}},
		)
		Expect(judgements, err).To(HaveLen(22))
		Expect(loads).To(Equal(map[string]int{"slow": 2, "failed": 21, "skipped": 1, "last": 2}))
	})

	It("keeps the expected output from a program, even after a checker has had it", func() {
		const search = `
import glob, os
for name in glob.glob("/work/**", recursive=True) + glob.glob("/tmp/**", recursive=True) + glob.glob("/dev/shm/*") + ["/proc/self/environ"]:
    if os.path.isfile(name): print(name, open(name, "rb").read())
print(open(0).read())`
		const checker = `import shutil
shutil.copy("expected.txt", "/tmp/kept")
output = open("output.txt").read()
assert "the input" in output and "main.py" in output and open("expected.txt").read() not in output`
		test := sandbox.Test{Stdin: "the input", ExpectedStdout: "the secret"}
		Expect(judgeAll(ctx, box, sandbox.Problem{Programs: []string{search}, Tests: []sandbox.Test{test, test}, Checker: checker})).
			To(HaveExactElements(HaveField("Passed", true)))
	})

	It("gives no verdict for a test that cannot be loaded", func() {
		loads := 0
		judgements, err := judgeAll(ctx, box, sandbox.Problem{Programs: []string{"pass"}, Tests: []sandbox.Test{{Load: func() (sandbox.Test, error) {
			if loads++; loads > 1 {
				return sandbox.Test{}, errOwn
			}
			return sandbox.Test{}, nil
		}}}})
		Expect(errors.Is(err, errOwn)).To(BeTrue())
		Expect(judgements).To(BeEmpty())
		Expect(box.Stats().Running).To(BeZero())
	})
})
