package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

func resultsOf(text string) (results []harness.Body) {
	for line := range strings.Lines(text) {
		results = append(results, harness.Body(line))
	}
	return results
}

// column is one field of every result.
func column(text, field string) (values []any) {
	GinkgoHelper()
	for _, result := range resultsOf(text) {
		values = append(values, result.Field(field))
	}
	return values
}

// counting is a batch whose line i runs the code and prints i, and the outputs that it should give.
func counting(lines int, code string) (input string, outputs []any) {
	var text strings.Builder
	for i := range lines {
		fmt.Fprintf(&text, `{"id": %d, "code": "%s\nprint(%[1]d)"}`+"\n", i, code)
		outputs = append(outputs, fmt.Sprintln(i))
	}
	return text.String(), outputs
}

func batch(args ...string) harness.Command {
	return harness.Brz(append([]string{"batch"}, args...)...).Env("BRZ_CONCURRENCY=2")
}

var _ = Describe("brz batch", func() {
	It("takes limits and buffering from its flags, and from a line before them", func() {
		out := batch(file(`{"code": "while True: pass"}
{"code": "x = b'x' * (50 << 20)", "cpu_limit_ms": 5000}
{"code": "import os; x = b'x' * (50 << 20); print(1); os._exit(0)", "cpu_limit_ms": 5000, "memory_limit_bytes": 99000000}
{"code": "print(1)"}`), "--cpu-limit", "200ms", "--memory-limit", "32MiB", "--buffered").Run().Stdout
		Expect(column(out, "status")).To(Equal([]any{"timeout", "memory_limit", "ok", "ok"}))
		Expect(column(out, "cpu_limited")).To(Equal([]any{true, false, false, false}))
		Expect(column(out, "completed")).To(Equal([]any{false, false, false, true}))
		Expect(column(out, "stdout")).To(Equal([]any{"", "", "", "1\n"}))
	})

	It("answers each line in order with its id, reports bad lines by number, and prints a summary", func() {
		out := batch(file(`{"id": 12345678901234567890123, "code": "print(input())", "stdin": "a  ", "expected_stdout": "a\n"}

{"id": {"k": [null, 1.50]}, "code": "print(1)", "expected_stdout": "2", "source": [null]}
not json
{"id": "typed", "code": 5}
{"id": null, "code": "while True: pass", "timeout_ms": 100, "source": 2}
{"id": "climbs", "code": "pass", "files": [{"name": "../x", "content": ""}]}
{"id": "latin", "code": "print('` + "\xe9" + `')"}
{"code": "1 / 0"}`)).Run()

		Expect(out.Code).To(Equal(1))
		Expect(column(out.Stdout, "line")).To(Equal([]any{1.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0}))
		Expect(slices.Collect(strings.Lines(out.Stdout))).To(HaveExactElements(
			MatchRegexp(`^{"id":12345678901234567890123,.*"passed":true`),
			MatchRegexp(`^{"id":{"k":\[null,1.50\]},.*"passed":false`),
			MatchRegexp(`^{"line":4,.*"error":{"code":"invalid_request"`),
			MatchRegexp(`^{"id":"typed",.*"error":.*code: must be a string`),
			MatchRegexp(`^{"id":null,.*"status":"timeout"`),
			MatchRegexp(`^{"id":"climbs",.*"error":.*\.\./x`),
			MatchRegexp(`^{"id":"latin",.*"error":.*UTF-8`),
			MatchRegexp(`^{"line":9,.*"status":"error"`),
		))
		for _, number := range []int{4, 5, 7, 8} {
			Expect(out.Stderr).To(ContainSubstring("brz: line %d was not run: ", number))
		}
		Expect(strings.Count(out.Stderr, `the field "source" is ignored`)).To(Equal(1))
		Expect(out.Stderr).To(ContainSubstring("brz: 8 lines: 1 error, 2 ok, 1 timeout, 4 not run; 1 of 2 passed ("))
	})

	It("runs one --script on many inputs from a pipe, one of them megabytes long", func() {
		input := `{"stdin": "abc"}` + "\n" + `{"stdin": "` + strings.Repeat("x", 6<<20) + `", "env": {"N": "2"}}` + "\n" + `{"code": "print('own')"}`
		solution := file("import os\nprint(len(input()), os.environ['N'], open('file').read())")
		out := batch("-", "--script", solution, "--file", file("shared"), "--env", "N=1").Stdin(asPowerShell(input)).Succeeds()
		Expect(column(out, "stdout")).To(Equal([]any{"3 1 shared\n", "6291456 2 shared\n", "own\n"}))
	})

	It("shows a progress bar on a terminal", func() {
		input, _ := counting(3, "import time; time.sleep(0.3)")
		shown := onTerminal(batch(file(input), "--resume", file(""))).Succeeds()
		Expect(shown).To(MatchRegexp(`(?s)\([12]/3.*brz: 3 lines: 3 ok`))
	})

	It("takes an empty file", func() {
		Expect(batch(file("\n")).Run()).To(And(HaveField("Code", 0), HaveField("Stdout", ""), HaveField("Stderr", HavePrefix("brz: 0 lines"))))
	})

	Describe("--resume", func() {
		It("neither loses nor repeats a result after an interruption and a half-written line", func() {
			text, outputs := counting(8, "")
			text = strings.Replace(text, `"id": 3, "code": "`, `"id": 3, "code": "import os, time; time.sleep(25 * ('NAP' in os.environ))`, 1)
			input, results := file(text), filepath.Join(folder(), "results.jsonl")
			process := batch(input, "--resume", results, "--profile", "judge", "--env", "NAP=1").Start()
			Eventually(func() int {
				content, _ := os.ReadFile(results)
				return strings.Count(string(content), "\n")
			}).Should(Equal(3))
			process.Signal(syscall.SIGINT)
			stopped := process.Wait()
			Expect(stopped.Code).To(Equal(130))
			Expect(stopped.Stderr).To(MatchRegexp(`stopped after 3 lines(.|\n)*--resume`))
			Expect(process.Containers()).To(BeEmpty())

			earlier := contentOf(results)
			Expect(os.Truncate(results, int64(len(earlier)-40))).To(Succeed())
			out := batch(input, "--resume", results).Run()
			Expect(out.Stdout).To(BeEmpty())
			Expect(out.Stderr).To(ContainSubstring("8 lines: 8 ok"))
			Expect(column(contentOf(results), "stdout")).To(Equal(outputs))
			Expect(resultsOf(contentOf(results))[:2]).To(Equal(resultsOf(earlier)[:2]), "finished lines are not run again")
		})

		It("continues from results that were printed, but not from those of another input", func() {
			text, outputs := counting(3, "")
			first, _, _ := strings.Cut(text, "\n")
			printed := batch(file(first)).Succeeds()
			results := file(printed)

			expectFailure(batch(file(`{"id": 0, "code": "print('changed')"}`), "--resume", results).Run(), "line 1 does not match the input's line 1")
			Expect(contentOf(results)).To(Equal(printed))

			batch(file(asNotepad(text)), "--resume", results).Succeeds()
			Expect(column(contentOf(results), "stdout")).To(Equal(outputs))
		})
	})
})
