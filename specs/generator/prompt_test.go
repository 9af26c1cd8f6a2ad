package generator_test

import (
	"fmt"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/generator"
	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var _ = Describe("The prompt", func() {
	told := func(ctx SpecContext, task generator.Task) string {
		GinkgoHelper()
		s := script(harness.Writes("print(1)"))
		Expect(s.Generate(ctx, task)).To(HaveField("Code", "print(1)"))
		return s.told()
	}

	DescribeTable("gives the real limits and packages of", func(ctx SpecContext, profile, pattern string) {
		Expect(told(ctx, generator.Task{Prompt: "Go.", Program: sandbox.Program{Profile: profile}})).To(MatchRegexp(pattern))
	},
		Entry("the default profile", "", `(?s)only the standard library\..*no network.*10 seconds, 128 MiB.*64 KiB.*\[user\] Go\.`),
		Entry("the data profile", "data", `(?s)pandas.*plt\.show.*120 seconds, 2 GiB`),
	)

	It("names the versions that the image really has, with files or without", func(ctx SpecContext) {
		installed := runScript(ctx, sandbox.Program{Code: "import pandas\nprint(end=pandas.__version__)", Profile: "data"}, nil).Stdout
		for _, files := range [][]sandbox.File{nil, {{Name: "a.txt"}}} {
			Expect(told(ctx, generator.Task{Prompt: "Go.", Program: sandbox.Program{Profile: "data", Files: files}})).To(And(
				ContainSubstring(" pandas "+installed+", "), ContainSubstring(`take "ME"`),
				MatchRegexp(`seaborn \d.*duckdb \d.*python-docx \d.*pyyaml \d`)))
		}
	})

	It("names the environment variables, but holds neither their values nor the standard input", func(ctx SpecContext) {
		program := sandbox.Program{Stdin: "private", Args: []string{"-v"}, Env: map[string]string{"TOKEN": "private"}}
		Expect(told(ctx, generator.Task{Prompt: "Go.", Program: program})).To(And(
			MatchRegexp(`(?s)7 bytes.*"-v".*TOKEN`), Not(ContainSubstring("private"))))
	})

	It("holds earlier turns in order, so that a follow-up makes sense", func(ctx SpecContext) {
		history := []generator.Turn{{Prompt: "Sum by month", Code: "print('month')", Output: "Jan 12\n"}}
		Expect(told(ctx, generator.Task{Prompt: "now by region", History: history})).To(MatchRegexp(
			`(?s)\[user\] Sum by month\n\[assistant\].*print\('month'\).*\[user\].*Jan 12.*now by region\n$`))
	})

	It("holds only the latest turns of a long history", func(ctx SpecContext) {
		history := make([]generator.Turn, generator.MaxTurns)
		for i := range history {
			history[i] = generator.Turn{Prompt: fmt.Sprintf("turn %d.", i), Code: "pass", Output: strings.Repeat("é", 50000)}
		}
		prompt := told(ctx, generator.Task{Prompt: "Go.", History: history})
		Expect(prompt).To(And(ContainSubstring("turn 99."), Not(ContainSubstring("turn 0.")), Not(ContainSubstring("\ufffd"))))
		Expect(len(prompt)).To(BeNumerically("<", 32<<10))
	})

	DescribeTable("is never sent for", func(ctx SpecContext, task generator.Task, field string, tooLarge bool) {
		s := script(harness.Writes("print(1)"))
		_, err := s.Ask(ctx, task)
		Expect(err).To(And(BeAssignableToTypeOf(&sandbox.InputError{}), HaveField("Field", field), HaveField("TooLarge", tooLarge)))
		Expect(s.model.Requests()).To(BeEmpty())
	},
		Entry("a blank task", generator.Task{Prompt: " \n"}, "prompt", false),
		Entry("a task over 32 KiB", generator.Task{Prompt: strings.Repeat("x", generator.MaxPromptBytes+1)}, "prompt", true),
		Entry("too many attempts", generator.Task{Prompt: "Go.", MaxAttempts: generator.MaxAttempts + 1}, "max_attempts", false),
		Entry("too many turns", generator.Task{Prompt: "Go.", History: make([]generator.Turn, generator.MaxTurns+1)}, "history", true),
		Entry("an unknown profile", generator.Task{Prompt: "Go.", Program: sandbox.Program{Profile: "huge"}}, "profile", false),
		Entry("a timeout above the profile's", generator.Task{Prompt: "Go.", Program: sandbox.Program{Timeout: time.Hour}}, "timeout_ms", false),
		Entry("a file name that leads out of the working folder", generator.Task{Prompt: "Go.", Program: sandbox.Program{Files: []sandbox.File{{Name: "../a"}}}}, "files", false),
		Entry("a file named main.py", generator.Task{Prompt: "Go.", Program: sandbox.Program{Files: []sandbox.File{{Name: "main.py"}}}}, "files", false),
	)
})
