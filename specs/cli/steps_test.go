package cli_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

// typing runs brz on a terminal, and types the next line at each prompt. What it shows is the command's stdout.
func typing(command harness.Command, lines ...string) harness.Command {
	const typist = `
import os, pty, sys
lines = sys.stdin.buffer.readlines() + [b"\4"]
pid, terminal = pty.fork()
if pid == 0:
    os.execvp(sys.argv[1], sys.argv[1:])
try:
    while shown := os.read(terminal, 4096):
        os.write(1, shown)
        if shown == b"> " or shown.endswith(b"\n> "):
            os.write(terminal, lines.pop(0))
except OSError:
    pass
sys.exit(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))`
	return command.Under(harness.RequireProgram("python3"), "-c", typist).Stdin(strings.Join(lines, "\n") + "\n")
}

var _ = Describe("brz ask --steps", func() {
	var model *harness.Model
	ask := func(args ...string) harness.Command {
		return harness.Brz(append([]string{"ask", "--steps"}, args...)...).Env(model.Env()...)
	}
	BeforeEach(func() { model = harness.NewModel() })

	It("shows the steps on stderr and the answer on stdout, saves each file's last form, and adds to a one-shot thread", func() {
		model.Script(harness.Writes("n = 6\nprint('six', file=open('a.txt', 'w'))"), harness.Writes("print(n * 7, file=open('a.txt', 'w'))\nn * 7"), harness.Says("It is 42.\x1b[8m"))
		dir, thread := folder(), file(`{"prompt":"Before","code":"print(1)","output":"1\n"}`+"\n")
		out := ask("3", "--out", dir, "--history", thread, "Multiply").Run()
		Expect(out.Code).To(BeZero(), out.Stderr)
		Expect(out.Stdout).To(Equal(`It is 42.\x1b[8m` + "\n"))
		Expect(out.Stderr).To(MatchRegexp(`(?s)^brz: the code\nn = 6.*brz: step 1 finished.*its output\n42\nbrz: step 2 finished.*container is gone\nbrz: the answer\n$`))
		Expect(os.ReadDir(dir)).To(HaveLen(1))
		Expect(contentOf(dir, "a.txt")).To(Equal("42\n"))
		Expect(string(model.Requests()[0].Body)).To(MatchRegexp(`Before.*print\(1\).*are gone.*Multiply`))

		model.Script(harness.Writes("print(84)"))
		Expect(harness.Brz("ask", "--history", thread, "Double it").Env(model.Env()...).Succeeds()).To(Equal("84\n"))
		Expect(string(model.Requests()[0].Body)).To(MatchRegexp(`Before.*Multiply.*n \* 7.*It is 42.*Double it`))
	})

	It("takes a file past the profile's limit, and exits with 1 if every step failed", func() {
		model.Script(harness.Writes("import os\nraise ValueError(os.path.getsize('file'))"), harness.Says("About 7."))
		out := ask("--json", "--file", file(strings.Repeat("\x00\x01", 9<<20)), "Measure").Run()
		Expect(out.Code).To(Equal(1), out.Stderr)
		answer := harness.Body(out.Stdout)
		Expect([]any{answer.Field("execution.exception.message"), answer.Field("computed"), answer.Field("cleanup_success")}).To(Equal([]any{"18874368", false, true}))
		Expect(answer.Field("warning")).To(HavePrefix("Every step failed"))
	})

	It("is a conversation on a terminal, in one session of a gateway's, and outlasts a failure and that session", func() {
		server := harness.Serve(model.Env()...)
		endSession := func(w http.ResponseWriter, r *http.Request) {
			defer GinkgoRecover()
			server.Do(http.MethodDelete, "/v1/sessions/"+server.Get("/v1/sessions").Field("sessions.0.id").(string), nil)
			harness.Says("Goodbye.")(w, r)
		}
		model.Script(harness.Writes("n = int(open('n').read())"), harness.Says("Read it."), refuses(http.StatusBadRequest, "not now"),
			harness.Writes("n * 7"), endSession, harness.Writes("open('n').read() * 3"), harness.Says("Thrice."))
		command := harness.Brz("ask", "--steps", "--file", filepath.Join(folder("n", "6"), "n")).Env(server.Env()...)
		shown := typing(command, "Read", "", "Fail", "Multiply", "Repeat").Succeeds()
		Expect(shown).To(MatchRegexp(`(?s)> Read.*Read it\..*not now.*> Multiply.*42.*Goodbye.*starting a new one.*666.*Thrice.*container is gone`))
		Expect(string(model.Requests()[3].Body)).To(MatchRegexp(`Read it\..*n \(int\).*Multiply`))
		Expect(server.Get("/v1/sessions").Field("sessions")).To(BeEmpty())
	})

	DescribeTable("is refused", func(reason string, args ...string) {
		expectFailure(ask(args...).Run(), reason)
	},
		Entry("with no task and no terminal", "give a task", "3"),
		Entry("with too many steps", "from 1 to 20", "21", "Count"),
		Entry("with attempts too", "cannot go with --steps", "--max-attempts", "2", "Count"),
		Entry("with arguments", "takes no arguments", "Count", "--", "a"),
	)
})
