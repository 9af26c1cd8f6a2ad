package web_test

import (
	"net/http"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

// pausing writes the first half of a program, and the rest once resume is closed.
func pausing(first, rest string, resume <-chan struct{}, hungUp chan<- struct{}) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		harness.SendText(w, "```python\n"+first)
		select {
		case <-resume:
			harness.Says(rest+"\n```")(w, r)
		case <-r.Context().Done():
			if hungUp != nil {
				close(hungUp)
			}
		}
	}
}

func lastModelRequest() string {
	requests := model.Requests()
	var text string
	for _, message := range requests[len(requests)-1].Messages {
		text += message.Content + "\n"
	}
	return text
}

var _ = Describe("The Ask tab", func() {
	var t *tab
	BeforeEach(func() { t = signedIn(server) })

	It("shows what the code for reading a file leaves out, as text, and again after a reload", func() {
		model.Script(harness.Writes("print(3)"))
		t.attach(saved("costs.txt", "item,cost\nfig,1\nlime,2\nplum,<b>ask</b>\nTotal,3\n"))
		t.click("One-shot")
		t.ask("Sum the costs")
		t.finishes(1)
		t.snapshot("file-notes")
		t.reload()
		t.sees(".file-notes", "costs.txt: Left out as totals of other rows, 1 row")
		t.sees(".file-notes", "<b>ask</b>")
	})

	It("shows the code in colour as it is written, then the output, the verdict and the steps", func() {
		resume := make(chan struct{})
		model.Script(pausing("import math\n\n# Five, multiplied down to one\n", "print(math.factorial(5))", resume, nil))
		t.snapshot("welcome")
		t.click("Calculate")
		t.click("Ask")

		t.sees(".source .keyword", "import")
		Expect(t.text(".verdict")).To(Equal("Writing the code"))
		Expect(lastModelRequest()).To(ContainSubstring("factorial of five"))
		t.snapshot("writing")

		close(resume)
		t.finishes(1)
		Expect(t.text(".source")).To(HaveSuffix("print(math.factorial(5))"))
		Expect(t.text(".stdout pre")).To(Equal("120\n"))
		Expect(t.text(".verdict")).To(Equal("Ran successfully"))
		Expect(t.texts(".usage dd")).To(HaveExactElements("0", MatchRegexp(`s of 10 s`), MatchRegexp(`\d MiB of 128 MiB`)))
		Expect(t.texts(".steps .done")).To(HaveExactElements(
			MatchRegexp(`^Generated\s.*\d m?s$`), MatchRegexp(`^Sent\s.*\d m?s$`),
			MatchRegexp(`^Ran\s.*\d m?s$`), MatchRegexp(`^Removed\s.*\d m?s$`),
		))
		Expect(t.text("#announcer")).To(Equal("Ran successfully"))
		Expect(t.text("#task")).To(BeEmpty())
		t.snapshot("answer")
	})

	It("shows each repair with the error that caused it, and keeps the attempts if the model then fails", func() {
		model.Script(harness.Writes("print(total)"), harness.Writes("print(1 / 0)"), harness.Says("I give up."))
		t.ask("Print the total")
		t.finishes(1)
		Expect(t.text(".earlier > summary")).To(MatchRegexp(`Attempt 1\s+NameError: name 'total' is not defined`))
		Expect(t.text(".verdict")).To(ContainSubstring("ZeroDivisionError"))
		Expect(t.text(".notice")).To(ContainSubstring("The model wrote no code"))
		t.snapshot("gave-up")

		thought := make(chan struct{})
		model.Script(harness.Writes("print(total)"), pausing("", "total = 6 * 7\nprint(total)", thought, nil))
		t.click("Try again")
		t.sees(".verdict", "Repairing the code")
		t.snapshot("repairing")
		close(thought)
		t.finishes(2)
		Expect(t.text(".stdout pre")).To(Equal("42\n"))
		Expect(t.texts(".card:last-child .notice")).To(BeEmpty())
		t.snapshot("repaired")
		t.click("Attempt 1")
		Expect(t.texts(".card:last-child .source")).To(Equal([]string{"print(total)", "total = 6 * 7\nprint(total)"}))
		Expect(t.text(".earlier .stderr")).To(ContainSubstring("Traceback"))
	})

	It("runs no code that is under review until told to, and then runs it as edited", func() {
		model.Script(harness.Writes(`print("as written")`))
		t.click("Review before running")
		t.ask("Say something")
		t.sees(".verdict", "Ready for review")
		Expect(t.text(".card textarea")).To(Equal(`print("as written")`))
		Expect(t.requested()).NotTo(ContainElement(MatchRegexp(`/v1/(ask|execute)`)))
		t.snapshot("review")

		t.paste(".card textarea", `print("as edited")`)
		t.click("Run this code")
		t.finishes(1)
		Expect(t.text(".stdout pre")).To(Equal("as edited\n"))
		Expect(t.texts(".steps .done")).To(HaveLen(4))
		Expect(model.Requests()).To(HaveLen(1))

		t.click("Open in editor")
		Expect(t.text("#code")).To(Equal(`print("as edited")`))
	})

	It("keeps the thread and its files for a follow-up, which can take a returned file as input", func() {
		model.Script(harness.Writes(`text = open("word.txt").read()
open("loud.txt", "w").write(text.upper())
print(len(text) * 1001)`))
		t.attach(saved("word.txt", "quiet"))
		t.click("One-shot")
		t.ask("Make it loud")
		t.finishes(1)

		model.Script(harness.Writes(`print(open("word.txt").read(), open("loud.txt").read())`))
		t.click("Use as input: loud.txt")
		t.ask("Now print both")
		t.finishes(2)
		Expect(t.texts(".stdout pre")).To(Equal([]string{"5005\n", "quiet QUIET\n"}))
		Expect(lastModelRequest()).To(And(ContainSubstring("Make it loud"), ContainSubstring("text.upper()"), ContainSubstring("5005")))
		t.snapshot("thread")

		By("starting afresh, and coming back after a reload")
		t.click("New task")
		Expect(t.texts(".card, .attached li")).To(BeEmpty())
		t.paste("#task", "Half a thought")
		t.reload()
		t.click("Make it loud")
		t.finishes(2)
		Expect(t.texts(".attached .name")).To(Equal([]string{"word.txt", "loud.txt"}))
		t.click("New task")
		Expect(t.text("#task")).To(Equal("Half a thought"))
	})

	It("hangs up on the model when stopped", func() {
		hungUp := make(chan struct{})
		model.Script(pausing("import math\nimport sys\n", "", nil, hungUp))
		t.paste("#task", "Think")
		t.press(kb.Enter, chromedp.ModifierShift)
		t.press("hard" + kb.Enter)
		t.sees(".source", "import math")
		Expect(t.text(".card h3")).To(Equal("Think\nhard"))
		t.click("Stop")
		t.sees(".verdict", "This code did not run")
		Eventually(hungUp).Should(BeClosed())
	})
})
