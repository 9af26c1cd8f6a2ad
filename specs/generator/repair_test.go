package generator_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/generator"
	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var _ = Describe("Self-repair", func() {
	It("shows the model its code and the end of its error, and runs the corrected code in a new container", func(ctx SpecContext) {
		const failing = "import sys\nopen('left', 'w')\nsys.stderr.write('noise ' * 5000)\n1 / 0"
		s := script(harness.Writes(failing), harness.Writes("import os\nprint(os.path.exists('left'), input())"))
		var drafts []string
		var reported []generator.Attempt
		answer, err := s.Ask(ctx, generator.Task{
			Prompt: "Divide.", Program: sandbox.Program{Stdin: "given\n"},
			OnDraft:   func(draft generator.Draft) { drafts = append(drafts, draft.Code) },
			OnAttempt: func(attempt generator.Attempt) { reported = append(reported, attempt) },
		})
		Expect(err).NotTo(HaveOccurred())
		Expect(answer.Attempts).To(HaveExactElements(
			And(HaveField("Number", 1), HaveField("Code", failing), HaveField("Result.Status", sandbox.StatusError)),
			And(HaveField("Number", 2), HaveField("Result.Stdout", "False given\n"), HaveField("Result.Cleanup", sandbox.CleanupConfirmed))))
		Expect(answer.Attempts[0].Result.Container).NotTo(Equal(answer.Attempts[1].Result.Container))
		Expect(drafts).To(Equal([]string{failing, answer.Attempts[1].Code}))
		Expect(reported).To(Equal(answer.Attempts))
		Expect(answer.Usage).To(Equal(generator.Usage{PromptTokens: 20, CompletionTokens: 10, TotalTokens: 30}))
		Expect(s.told()).To(MatchRegexp(`(?s)Divide\..*\[assistant\].*1 / 0.*\[user\].*status error.*ZeroDivisionError`))
		Expect(len(s.told())).To(BeNumerically("<", 4000))
	})

	It("keeps little of a long exception in a brief answer, and gives the listener all of it", func(ctx SpecContext) {
		var heard generator.Attempt
		answer, err := script(harness.Writes("raise ValueError('m' * 20000)")).Ask(ctx, generator.Task{
			Prompt: "Fail.", MaxAttempts: 1, Brief: true, OnAttempt: func(attempt generator.Attempt) { heard = attempt },
		})
		Expect(answer.Attempts, err).To(ConsistOf(HaveField("Result.Exception.Message", HaveLen(8<<10))))
		Expect(heard.Result.Exception.Message).To(HaveLen(20000))
	})

	It("restates the task and how to read its files in the last message, which a small context keeps", func(ctx SpecContext) {
		s := script(harness.Writes("1 / 0"))
		files := []sandbox.File{{Name: "costs.csv", Content: []byte("item;cost\nfig;1,5\nlime;2\nTotal;3,5\n")}}
		answer, err := s.Ask(ctx, generator.Task{Prompt: "Sum the costs.", Program: sandbox.Program{Files: files}})
		Expect(err).NotTo(HaveOccurred())
		Expect(answer.FileNotes).To(Equal(`costs.csv: Left out as totals of other rows, 1 row: "Total 3,5" (row 4).`))
		messages := s.model.Requests()[2].Messages
		Expect(messages[len(messages)-1].Content).To(MatchRegexp(`(?s)ZeroDivisionError.*"cost" \(number\).*delimiter=";".*totals of other rows.*Sum the costs\.`))
		Expect(messages[len(messages)-3].Content).NotTo(ContainSubstring("Sum the costs."))
	})

	It("asks again after a reply with no code, while attempts remain", func(ctx SpecContext) {
		s := script(harness.Says("The answer is probably 2."), harness.Writes("print(1 + 1)"))
		answer, err := s.Ask(ctx, generator.Task{Prompt: "Add."})
		Expect(err).NotTo(HaveOccurred())
		Expect(answer.Attempts).To(HaveExactElements(And(HaveField("Number", 1), HaveField("Result.Stdout", "2\n"))))
		Expect([]int{answer.Replies, answer.Usage.TotalTokens}).To(Equal([]int{2, 30}))
		Expect(s.told()).To(MatchRegexp(`(?s)\[user\] Add\.\n\nYour last reply had no single program`))

		s = script(harness.Writes("1 / 0"), harness.Says("I give up."))
		answer, err = s.Ask(ctx, generator.Task{Prompt: "Add."})
		Expect(err).To(MatchError(generator.ErrNoCode))
		Expect(answer.Attempts).To(HaveLen(1))
		Expect(s.model.Requests()).To(HaveLen(3))
	})

	It("stops after three attempts, and returns the last failure as a result, not an error", func(ctx SpecContext) {
		s := script(harness.Writes("raise SystemExit(3)"))
		answer, err := s.Ask(ctx, generator.Task{Prompt: "Fail."})
		Expect(err).NotTo(HaveOccurred())
		Expect(answer.Attempts).To(And(HaveLen(3), HaveEach(HaveField("Result.ExitCode", 3))))
		Expect(s.model.Requests()).To(HaveLen(3))
	})

	It("tells the model which limit was exceeded, and keeps that attempt if the model then fails", func(ctx SpecContext) {
		s := script(harness.Writes("import time\ntime.sleep(60)"), answers(401, ""))
		answer, err := s.Ask(ctx, generator.Task{Prompt: "Wait.", Program: sandbox.Program{Timeout: 200 * time.Millisecond}})
		Expect(err).To(MatchError(generator.ErrInference))
		Expect(answer.Attempts).To(HaveExactElements(HaveField("Result.Status", sandbox.StatusTimeout)))
		Expect(s.told()).To(And(ContainSubstring("0.2 seconds"), ContainSubstring("status timeout")))
	})
})
