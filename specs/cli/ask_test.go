package cli_test

import (
	"net/http"
	"os"
	"path/filepath"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

func refuses(status int, message string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"error": {"message": "`+message+`"}}`, status)
	}
}

var _ = Describe("brz ask", func() {
	var model *harness.Model
	ask := func(args ...string) harness.Command {
		return harness.Brz(append([]string{"ask"}, args...)...).Env(model.Env()...)
	}
	BeforeEach(func() { model = harness.NewModel(harness.Writes("print(120)")) })

	It("shows each attempt's code and verdict on stderr, and leaves stdout and the files to the program", func() {
		model.Script(harness.Writes("1 / 0"), harness.Writes("print(input())\nopen('a.txt', 'w').write('x')"))
		dir := folder()
		out := ask("Echo it", "--out", dir).Stdin("120").Run()
		Expect(out.Code).To(BeZero(), out.Stderr)
		Expect(out.Stdout).To(Equal("120\n"))
		Expect(out.Stderr).To(MatchRegexp(`(?s)^brz: the code\n1 / 0\nbrz: its output\n.*ZeroDivisionError.*` +
			`brz: attempt 1 of 3 failed with exit code 1; its container brz-\w+ is gone\n` +
			`brz: the code\nprint\(input.*brz: attempt 2 of 3 finished in `))
		Expect(contentOf(dir, "a.txt")).To(Equal("x"))
	})

	It("shows the code while the model is still writing, and on Ctrl-C hangs up on it", func() {
		hungUp := make(chan struct{})
		model.Script(func(w http.ResponseWriter, r *http.Request) {
			harness.SendText(w, "```python\nfirst = 1\nsecond = 2\n")
			<-r.Context().Done()
			close(hungUp)
		})
		process := ask("Count").Start()
		Eventually(process.Err).Should(gbytes.Say("first = 1"))
		process.Signal(syscall.SIGINT)
		Expect(process.Wait().Code).To(Equal(130))
		Eventually(hungUp).Should(BeClosed())
	})

	It("takes the data profile for a table and says so, and ends with the notes on how it is read", func() {
		harness.RequireImage("brz-data")
		dir := folder()
		Expect(os.WriteFile(filepath.Join(dir, "Costs.CSV"), []byte("item,cost\nfig,1\nlime,2\nTotal,3\n"), 0o600)).To(Succeed())
		model.Script(harness.Writes("import pandas"))
		out := ask("--file", filepath.Join(dir, "Costs.CSV"), "Sum").Run()
		Expect(out.Code).To(BeZero(), out.Stderr)
		Expect(out.Stderr).To(MatchRegexp(`(?s)^brz: using the data profile.*brz: note: Costs.CSV: Left out as totals of other rows, 1 row[^\n]*\n$`))

		command := func(args ...string) harness.Command { return ask(append(args, "--dry-run", "Sum")...) }
		Expect(command("--file", dir).Run().Stdout).To(ContainSubstring("brz-data"))
		Expect(command("--file", dir, "--profile", "default").Run().Stdout).To(ContainSubstring("brz-default"))
		Expect(command("--file", dir).Env("BRZ_PROFILES=default,judge").Run().Stdout).To(ContainSubstring("brz-default"))
		Expect(command("--file", file("notes")).Run().Stdout).To(ContainSubstring("brz-default"))
	})

	It("continues the conversation in the --history file", func() {
		thread := filepath.Join(folder(), "thread.jsonl")
		ask("--history", thread, "Revenue by month").Succeeds()
		Expect(contentOf(thread)).To(MatchJSON(`{"prompt": "Revenue by month", "code": "print(120)", "output": "120\n"}`))

		edited := file(asNotepad(contentOf(thread)))
		ask("--history", edited, "Now by region").Succeeds()
		Expect(string(model.Requests()[1].Body)).To(MatchRegexp(`Revenue by month.*print\(120\).*Now by region`))
		Expect(contentOf(edited)).To(MatchRegexp(`^.*Revenue by month.*\n.*Now by region.*\n$`))
	})

	It("refuses a --history file that holds no conversation, and leaves it unchanged", func() {
		notes := file("my notes\n")
		expectFailure(ask("--history", notes, "Count").Run(), "--history: line 1")
		Expect(contentOf(notes)).To(Equal("my notes\n"))
	})

	It("reports the attempts so far with --json when the model then fails", func() {
		model.Script(harness.Writes("1 / 0"), refuses(http.StatusBadRequest, "no more"))
		out := ask("--json", "Divide").Run()
		expectFailure(out, "no more")
		Expect(harness.Body(out.Stdout).Field("attempts")).To(HaveLen(1))
		Expect(harness.Body(out.Stdout).Field("error.code")).To(Equal("inference_failed"))
	})

	It("stops after --max-attempts with the program's exit code, and escapes control characters in the model's code", func() {
		model.Script(harness.Writes("raise SystemExit(3)  # \x1b[2J\u009b\u202e"))
		out := ask("--max-attempts", "1", "Fail").Run()
		Expect(out.Code).To(Equal(3))
		Expect(model.Requests()).To(HaveLen(1))
		Expect(out.Stderr).To(ContainSubstring(`# \x1b[2J\u009b\u202e`))
	})

	It("passes the model's settings on, and sends none of a file's text with BRZ_PREVIEWS=false", func() {
		ask("--file", file("top,hunter2\n1,2\n"), "Sum").
			Env("BRZ_PREVIEWS=false", "BRZ_MAX_TOKENS=77", "BRZ_TEMPERATURE=0", "BRZ_REASONING_EFFORT=high", "VULTR_INFERENCE_API_KEY=for-vultr").Succeeds()
		request := model.Requests()[0]
		Expect([]any{request.Field("max_tokens"), request.Field("temperature"), request.Field("reasoning_effort")}).To(Equal([]any{77.0, 0.0, "high"}))
		Expect(request.Header.Get("Authorization")).To(Equal("Bearer " + harness.ModelKey))
		Expect(string(request.Body)).NotTo(ContainSubstring("hunter2"))
	})

	It("names the setting when the inference key is wrong, and does not print it", func() {
		model.Script(refuses(http.StatusUnauthorized, "bad key "+harness.ModelKey))
		out := ask("Count").Run()
		expectFailure(out, "BRZ_INFERENCE_KEY")
		Expect(out.Stderr).NotTo(ContainSubstring(harness.ModelKey))
	})

	It("says what to set when there is no model", func() {
		expectFailure(harness.Brz("ask", "Count").Run(), "BRZ_INFERENCE_URL", "VULTR_INFERENCE_API_KEY")
	})

	It("refuses a task without quotes, rather than send its first word", func() {
		expectFailure(ask("print", "the", "date").Run(), "put the task in quotes")
	})
})
