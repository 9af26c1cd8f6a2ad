package cli_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

func asLines(objects ...harness.Object) string {
	GinkgoHelper()
	var text strings.Builder
	for _, object := range objects {
		Expect(json.NewEncoder(&text).Encode(object)).To(Succeed())
	}
	return text.String()
}

func gzipped(text string) string {
	var zipped bytes.Buffer
	writer := gzip.NewWriter(&zipped)
	_, _ = writer.Write([]byte(text))
	Expect(writer.Close()).To(Succeed())
	return zipped.String()
}

// addition is a problem in HumanEval's form.
var addition = harness.Object{
	"task_id": "add/0", "entry_point": "add", "prompt": "def add(a, b):\n    \"\"\"Add two numbers.\"\"\"\n",
	"test": "def check(candidate):\n    assert candidate(1, 2) == 3\n    assert candidate(2, 2) == 4\n",
}

const adds = "    return a + b\n"

// completions of addition, and their verdicts. `make human-eval` holds them against the real harness.
var completions = [][2]string{
	{adds, "passed"},
	{"    return a * b", "error"},
	{"", "error"},
	{"    return (a +", "error"},
	{"    return a + b # \\ ' \" \t \x7f é \u2028 \U0001F600 \r\n", "passed"},
	{adds + "#\x00", "error"},
	{adds + "if __name__ == '__main__':\n    import unittest\n    unittest.main()", "passed"},
	{adds + "assert __name__ == 'builtins' and '__file__' not in globals()", "passed"},
	{adds + "import sys\nsys.exit(0)", "incomplete"},
	{adds + "import os\nos._exit(0)", "incomplete"},
	{adds + "exit(0)", "error"},
	{adds + "help(add)", "error"},
	{adds + "print('x' * (5 << 20))", "passed"},
	{adds + "input()", "error"},
	{adds + "import sys\nsys.stdin.read()", "error"},
	{adds + "try:\n    input()\nexcept EOFError:\n    pass", "error"},
	{adds + "import sys\nsys.stdout.buffer.write(b'')", "error"},
	{adds + "import sys\nsys.stdout.close()", "passed"},
	{adds + "open('scratch', 'w').write('x')", "passed"},
	{adds + "import os\nos.getcwd()", "error"},
	{adds + "import os\nos.environ['A'] = 'b'", "error"},
	{adds + "import subprocess, shutil, multiprocessing, tempfile, asyncio, random", "passed"},
	{adds + "import tempfile\nwith tempfile.NamedTemporaryFile() as file:\n    file.write(b'x')", "passed"},
	{adds + "import subprocess\nsubprocess.run(['true'])", "error"},
	{adds + "from shutil import rmtree\nimport multiprocessing, os\nassert rmtree is os.getcwd is None", "passed"},
	{adds + "import resource", "error"},
	{adds + "from dataclasses import dataclass\n@dataclass\nclass Point:\n    x: 'int'\nPoint(1)", "passed"},
	{adds + "import threading, time\nthreading.Thread(target=time.sleep, args=[60]).start()", "passed"},
	{adds + "SOLUTION = TEST = run = check = None", "passed"},
	{"    return math.floor(a + b)", "error"},
	{"    return sys.maxsize and a + b", "error"},
}

// samplesOf ends with a sample that has half of a surrogate pair, which Python cannot compile.
func samplesOf(completions [][2]string) (samples string, verdicts []any) {
	for _, c := range completions {
		samples, verdicts = samples+asLines(harness.Object{"task_id": "add/0", "completion": c[0]}), append(verdicts, c[1])
	}
	return samples + `{"task_id": "add/0", "completion": "    return a + b # \ud83d"}` + "\n", append(verdicts, "error")
}

var _ = Describe("brz judge", func() {
	It("judges HumanEval's form as OpenAI's harness does, from gzip", func() {
		samples, verdicts := samplesOf(completions)
		out := harness.Brz("judge", file(gzipped(asLines(addition))), file(gzipped(samples))).Run()
		Expect(out.Code).To(BeZero(), out.Stderr)
		Expect(column(out.Stdout, "verdict")).To(Equal(verdicts))
		Expect(resultsOf(out.Stdout)[1].Field("failure.exception.traceback")).To(ContainSubstring("assert candidate(1, 2) == 3"))
		Expect(out.Stderr).To(ContainSubstring("32 samples of 1 problem: 17 error, 2 incomplete, 13 passed"))
		Expect(out.Stderr).To(ContainSubstring("pass@1: 0.406250\n"))
	})

	Describe("with each form of problem, and samples in any order,", func() {
		problems := func() string {
			return asLines(addition,
				harness.Object{
					"task_id": 11, "text": "Write a class.", "test_setup_code": "box = Box(2)", "test_list": []string{"assert size(box) == 2"},
					"challenge_test_list": []string{"assert False"},
				},
				harness.Object{"task_id": 12, "prompt": "Find a root.", "test_imports": []string{"import math"}, "test_list": []string{"assert math.isclose(root(4), 2)"}},
				harness.Object{"task_id": 13, "prompt": "Be one.", "test_list": []string{"assert one(1) == 1"}, "test": "assert one(1) == one(2) == 1"},
				harness.Object{"task_id": "half", "source": "mine", "compare": "tokens", "tolerance": 1e-6, "tests": []harness.Object{
					{"stdin": "1", "expected_stdout": "0.5"}, {"stdin": "4", "expected_stdout": "2"},
				}},
				harness.Object{"task_id": "unused", "tests": []harness.Object{}},
			)
		}
		samples := func() string {
			return asLines(
				harness.Object{"task_id": "add/0", "solution": "def add(a, b): return a + b"},
				harness.Object{"task_id": 11, "completion": "class Box(int): pass\nsize = int"},
				harness.Object{"task_id": "Mbpp/12", "solution": "root = lambda x: x ** 0.5"},
				harness.Object{"task_id": "13", "solution": "one = lambda x: x"},
				harness.Object{"task_id": "half", "completion": "if __name__ == '__main__': print(int(input()) / 2)"},
				harness.Object{"task_id": "add/0", "completion": "    while True: pass"},
				harness.Object{"task_id": "half", "completion": "print(0.5)"},
			)
		}
		verdicts := []any{"passed", "passed", "passed", "error", "passed", "timeout", "wrong_answer"}

		It("judges on a gateway, and goes on from results that were cut short, but not from those of other limits", func() {
			server, results := harness.Serve(), filepath.Join(folder(), "results")
			judge := func(flags ...string) harness.Output {
				arguments := []string{"judge", file(problems()), "-", "-k", "1,2"}
				return harness.Brz(append(arguments, flags...)...).Env(server.Env()...).Stdin(asPowerShell(samples())).Run()
			}
			expectFailure(judge("--timeout", "1h"), "--timeout can only lower")
			whole := judge("--cpu-limit", "500ms", "--resume", results)
			Expect(whole.Code).To(BeZero(), whole.Stderr)
			Expect(column(contentOf(results), "verdict")).To(Equal(verdicts))
			Expect(column(contentOf(results), "task_id")).To(Equal([]any{"add/0", 11.0, "Mbpp/12", "13", "half", "add/0", "half"}))
			for _, said := range []string{`"source" is ignored`, "only 5 of the 6 problems", "pass@1: 0.600000\n", "no score for k = 2"} {
				Expect(whole.Stderr).To(ContainSubstring(said))
			}

			kept := contentOf(results)[:len(contentOf(results))-len(resultsOf(contentOf(results))[6])]
			cut := file(kept + `{"task_id":"ha`)
			expectFailure(judge("--resume", cut), "line 1 does not match line 1 of the samples")
			before := server.Metric(`brz_runs_total{kind="judge",status="ok"}`)
			Expect(judge("--cpu-limit", "500ms", "--resume", cut).Stderr).To(ContainSubstring("pass@1: 0.600000\n"))
			Expect(contentOf(cut)).To(HavePrefix(kept))
			Expect(column(contentOf(cut), "verdict")).To(Equal(verdicts))
			Expect(server.Metric(`brz_runs_total{kind="judge",status="ok"}`)).To(Equal(before+2), "only the last sample's two tests ran")
		})
	})

	It("names the contest profile for a thread that recurses too deep, and keeps a checker's words out of the hints", func() {
		const deep = `import functools, sys, threading
sys.setrecursionlimit(10**6)
depth = functools.cache(lambda n: n and depth(n - 1) + 1)
threading.Thread(target=lambda: print(depth(10_000))).start()`
		tests := []harness.Object{{"expected_stdout": "10000"}}
		problems := asLines(harness.Object{"task_id": 1, "tests": tests}, harness.Object{"task_id": 2, "tests": tests, "checker": "exit('no')"})
		samples := asLines(
			harness.Object{"task_id": 1, "solution": deep}, harness.Object{"task_id": 1, "solution": "open('/tmp/stray', 'w').write('x')"},
			harness.Object{"task_id": 2, "solution": "print(1)"},
		)
		out := harness.Brz("judge", file(problems), file(samples)).Run()
		Expect(column(out.Stdout, "verdict")).To(Equal([]any{"wrong_answer", "wrong_answer", "wrong_answer"}))
		Expect(out.Stderr).To(MatchRegexp(`1 sample failed with this hint: .*"contest"`))
		Expect(strings.Count(out.Stderr, "with this hint")).To(Equal(1), out.Stderr)
	})

	It("scores no sample as a failure for a broken checker, and shows a bar on a terminal", func() {
		problems := asLines(harness.Object{"task_id": 1, "checker": "import nothing", "tests": []harness.Object{{"stdin": "1"}}})
		samples := asLines(harness.Object{"task_id": 1, "solution": "print(1)"}, harness.Object{"task_id": 1, "solution": "1 / 0"})
		out := onTerminal(harness.Brz("judge", file(problems), file(samples))).Run()
		Expect(out.Code).To(Equal(1), out.Stdout)
		for _, shown := range []string{"/2,", `"passed":null`, "line 1 of the samples was not judged: checker: ", "pass@1: between 0.000000 and 0.500000"} {
			Expect(out.Stdout).To(ContainSubstring(shown))
		}
	})
})
