package web_test

import (
	"os/exec"
	"regexp"
	"strings"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/google/shlex"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

const endless = "import time\nprint('started')\nwhile True:\n    time.sleep(1)"

var _ = Describe("The Run tab", func() {
	var t *tab
	BeforeEach(func() {
		t = signedIn(server)
		t.toEditor()
	})

	It("feeds stdin, keeps stdout and stderr apart, and says what contained the run", func() {
		t.snapshot("editor")
		t.click("Standard input")
		t.paste("#stdin", "Ada")
		t.run("import sys\n\nname = input()\nprint(f\"Hello, {name}\")\nprint(\"careful\", file=sys.stderr)\nsys.exit(3)")
		t.finishes(1)
		Expect(t.text(".stdout pre")).To(Equal("Hello, Ada\n"))
		Expect(t.text(".stderr pre")).To(Equal("careful\n"))
		Expect(t.text(".verdict")).To(HavePrefix("Ended with an error"))
		Expect(t.texts(".usage dd")[0]).To(Equal("3"))

		t.click("What contained this run")
		Expect(t.texts(".containment li span")).To(ContainElements(
			"No network", "A read-only system", "No capabilities", "No way to gain privileges", "Not root",
			"128 MiB of memory", "0.5 CPU", "64 processes", "10 s of time", "64 KiB of output",
		))
		t.snapshot("contained")
		facts := t.text(".containment dl")
		Expect(facts).To(ContainSubstring("Docker confirmed that it is gone"))
		command := t.copies("Copy command")
		Expect(command).To(HavePrefix("docker run --network none --read-only --cap-drop ALL " +
			"--security-opt no-new-privileges --memory 128m --cpus 0.5 --pids-limit 64 "))
		container, image := regexp.MustCompile(`brz-[0-9a-f]{12}`).FindString(facts), regexp.MustCompile(`sha256:\w+`).FindString(facts)
		Expect([]string{container, image}).NotTo(ContainElement(""), facts)
		Expect(shlex.Split(command)).To(And(
			ContainElements(container, image),
			HaveLen(len(server.Get("/v1/info").Field("profiles.0.command").([]any))),
		))
	})

	It("shows output as it is printed, and removes the container on Stop", func() {
		t.choose("judge")
		t.run("import time\ntime.sleep(99)")
		t.sees("[data-step=ran]", "under way")
		Expect(t.texts(".steps .done")).To(HaveExactElements(HavePrefix("Sent")), "a silent program is seen to run too")
		t.click("Stop")
		t.sees(".verdict", "Stopped")

		t.run(endless)
		t.sees(".stdout", "started")
		Expect(t.text(".verdict")).To(Equal("Running in the sandbox"))
		Expect(server.Containers()).NotTo(BeEmpty())
		t.snapshot("running")

		t.click("Stop")
		t.sees(".verdict", "Stopped")
		Eventually(server.Containers, "25s").Should(BeEmpty(), "it should go before its time limit of 30 s")
		Expect(t.text(".stdout pre")).To(Equal("started\n"))
		Expect(t.text("[data-step=removed]")).To(ContainSubstring("not seen"))
		t.snapshot("stopped")
	})

	It("names each limit in plain words, and lists the tab's earlier runs", func() {
		for _, example := range []struct{ code, verdict string }{
			{"hoard = b'x' * 500_000_000", "Ran out of memory\n\nIt was stopped at the limit of 128 MiB."},
			{"while True: print('flood ' * 9)", "Printed too much\n\nIt was stopped at the limit of 64 KiB."},
			{"import os; os.kill(os.getpid(), 11)", "Killed by a signal\n\nIt was ended by SIGSEGV."},
			{"import sys, traceback\ntry: 1 / 0\nexcept Exception: traceback.print_exc()\nsys.exit('no')", "Ended with an error\n\nIt exited with code 1."},
			{"class Échec(Exception): pass\nraise Échec('raté')", "Ended with an error\n\nÉchec: raté"},
			{"import pandas", "Ended with an error\n\nModuleNotFoundError: No module named 'pandas'"},
		} {
			t.run(example.code)
			t.sees(".verdict", example.verdict)
		}
		Expect(t.text(".hint")).To(ContainSubstring("data"))
		t.snapshot("hint")

		Expect(t.texts("#history li")).To(HaveLen(6))
		t.click("hoard")
		t.sees(".verdict", "Ran out of memory")
		Expect(t.text("#code")).To(Equal("import pandas"), "looking back should not cost what is typed")
		t.snapshot("memory")
	})

	It("copies a curl command that gives the same result whatever the code holds, without the key", func() {
		const text = "'\"$(echo expanded)` echo too` $HOME \\ !! é\nJSON\n\u009b\u202e."
		t.run("print(r'''" + text + "''')")
		t.finishes(1)
		command := t.copies("Copy as curl")
		Expect(command).NotTo(Or(ContainSubstring(harness.Key), ContainSubstring("\u009b"), ContainSubstring("\u202e")))

		harness.RequireProgram("curl")
		shell := exec.Command("sh", "-c", command)
		shell.Env = append(shell.Environ(), "BRZ_API_KEY="+harness.Key, "no_proxy=*")
		answer, err := shell.Output()
		Expect(err).NotTo(HaveOccurred())
		Expect(harness.Body(answer).Field("stdout")).To(Equal(text + "\n"))
	})

	It("has an editor that numbers lines, indents as Python does, can undo, and does not trap the keyboard", func() {
		eval[chromedp.Void](t, `all("#code")[0].focus()`)
		t.press("def f(x):\rif x:  # why\rreturn 1\rx = 2\r" + kb.Backspace + "f(0)")
		const typed = "def f(x):\n    if x:  # why\n        return 1\n    x = 2\nf(0)"
		Expect(t.text("#code")).To(Equal(typed))
		Expect(t.text(".gutter")).To(Equal("1\n2\n3\n4\n5"))

		eval[chromedp.Void](t, `all("#code")[0].select()`)
		t.press(kb.Tab)
		Expect(t.text("#code")).To(Equal("    def f(x):\n        if x:  # why\n            return 1\n        x = 2\n    f(0)"))
		t.press(kb.Tab, chromedp.ModifierShift)
		Expect(t.text("#code")).To(Equal(typed))
		t.press("z", chromedp.ModifierCtrl)
		Expect(t.text("#code")).To(HavePrefix("    def"))

		By("keeping the caret in view")
		t.paste("#code", strings.Repeat("pass\n", 99))
		t.press("\r\r\r")
		Eventually(func() int {
			return eval[int](t, `const [e] = all(".editor"); Math.round(e.scrollHeight - e.scrollTop - e.clientHeight)`)
		}).Should(BeNumerically("<", 22), "less than a line should be out of sight")

		By("taking the caret along on Page Up and Page Down")
		line := func() int {
			return eval[int](t, `const [e] = all("#code"); e.value.slice(0, e.selectionStart).split("\n").length`)
		}
		t.press(kb.PageUp + kb.PageUp)
		Expect(line()).To(BeNumerically("~", 50, 20))
		t.press(kb.PageDown)
		Expect(line()).To(BeNumerically("~", 76, 10))
		Expect(eval[bool](t, `const [caret, frame] = all(".editor, .caret").reverse().map((e) => e.getBoundingClientRect());
			caret.top >= frame.top && caret.top < frame.bottom`)).To(BeTrue(), "the caret should be in view")

		t.press(kb.Escape + kb.Tab)
		Expect(t.text(":focus")).To(Equal("Standard input"))
	})
})
