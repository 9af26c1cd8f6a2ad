package web_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

func sessions() []any {
	GinkgoHelper()
	list, _ := server.Get("/v1/sessions").Field("sessions").([]any)
	return list
}

// behindSlowUpload signs in through a proxy that counts uploads, and holds back the first one's answer until held is closed.
func behindSlowUpload(held <-chan struct{}) (*tab, *atomic.Int32) {
	GinkgoHelper()
	uploads := new(atomic.Int32)
	proxy := harness.Proxy(server.URL)
	proxy.ModifyResponse = func(response *http.Response) error {
		if request := response.Request; request.Method == http.MethodPut && uploads.Add(1) == 1 {
			select {
			case <-held:
			case <-request.Context().Done():
			}
		}
		return nil
	}
	front := httptest.NewServer(proxy)
	DeferCleanup(front.Close)
	t := open(front.URL + "/#key=" + harness.Key)
	t.sees("#about", "Runtime")
	return t, uploads
}

var _ = Describe("A thread with files works in steps, and", Ordered, func() {
	var t *tab
	BeforeAll(func() {
		DeferCleanup(server.CloseSessions)
		t = signedIn(server)
	})

	It("puts the answer first, with its charts and tables, and folds the steps beneath it", func() {
		resume := make(chan struct{})
		model.Script(
			harness.Says("A look at the table first.\n```python\nimport pandas as pd\nsales = pd.read_csv('sales.csv')\nsales.head()\n```"),
			harness.Writes("sales.plot(); sales.turnover"),
			pausing("import matplotlib.pyplot as plt\ntotals = sales.groupby('month', sort=False).sum()\n",
				"totals.to_csv('totals.csv')\ntotals.plot.bar(title='Revenue by month', rot=0, figsize=(8, 3))\nplt.savefig('revenue.png')\ntotals.describe().loc[['mean', 'max']]", resume, nil),
			harness.Says("**March** sold most, with 2,400.\n\n- February came second.\n- Each month beat the one before."),
		)
		t.attach(saved("sales.csv", "month,revenue\nJan,1200\nJan,300\nFeb,1850\nMar,2400\n"))
		t.ask("Which month sold most?")
		t.sees(".writing .source", "import matplotlib")
		Expect(t.texts(".earlier > summary")).To(HaveExactElements(
			MatchRegexp(`Step 1\s+A look at the table first.`), MatchRegexp(`Step 2\s+AttributeError`)))
		t.snapshot("steps-working")
		close(resume)
		t.finishes(1)

		Expect(t.text(".answer .markdown strong")).To(Equal("March"))
		Expect(t.texts(".answer .files .name")).To(Equal([]string{"revenue.png", "totals.csv"}), "the failed step's chart is not the answer's")
		Eventually(func() []int { return eval[[]int](t, `all(".answer img").map((e) => e.naturalWidth)`) }).
			Should(HaveExactElements(BeNumerically(">", 400)))
		Expect(t.texts(".answer .displayed :is(th, td)")).To(Equal([]string{"", "revenue", "mean", "1916.666667", "max", "2400.000000"}))
		Expect(t.texts(".source, .earlier, .warning")).To(BeEmpty())
		Eventually(func() bool {
			return eval[bool](t, `const {top, bottom} = all(".markdown")[0].getBoundingClientRect();
				top > all(".bar")[0].offsetHeight && bottom < all(".dock")[0].getBoundingClientRect().top`)
		}).Should(BeTrue(), "the answer's words should be in view")
		t.snapshot("steps-answer")

		t.click("3 steps, 1 failed")
		t.click("Step 1")
		Expect(t.text(".value")).To(ContainSubstring("1850"))
		t.click("What contained this run")
		Expect(t.text(".containment")).To(And(ContainSubstring("Still alive"), ContainSubstring("2 GiB of memory")))
		Expect(server.Containers()).To(ContainElement(t.texts(".containment dd code")[0]))
		t.snapshot("steps-open")
	})

	It("can be read and tapped on a narrow phone, in light and in dark", func() {
		for _, scheme := range []string{"dark", "light"} {
			t.look(phone, scheme)
			Eventually(func() []string { return eval[[]string](t, faintText) }).Should(BeEmpty(), scheme)
		}
		Expect(eval[[]string](t, misfits)).To(BeEmpty())
		t.look(desktop, "light")
	})

	It("goes on after a reload with what the steps made, and uploads no file twice", func() {
		t.reload()
		model.Script(
			harness.Writes("print(totals.revenue.sum(), open('totals.csv').read().count('\\n'))"),
			harness.Says("In all 5,750.\n\n![Revenue](revenue.png)\n\n| Month | Share |\n|---|--:|\n| Mar | 42% |"),
		)
		t.ask("And in all?")
		t.finishes(2)
		Expect(lastModelRequest()).To(And(ContainSubstring("5750 4"), ContainSubstring("Which month sold most?"), ContainSubstring("**March** sold most")))
		Expect(t.texts(".card:last-child .markdown img")).To(HaveLen(1), "an earlier question's chart can be shown again")
		Expect(t.requested()).To(ContainElement(HaveSuffix("/files/sales.csv")))
		Expect(strings.Count(strings.Join(t.requested(), " "), "/files/sales.csv")).To(Equal(1))
		t.snapshot("steps-follow-up")
	})

	It("downloads as a notebook with its questions, steps, answers and files", func() {
		t.click("Download notebook")
		notebook := downloaded("which-month-sold-most.ipynb")
		Expect(harness.Body(notebook).Field("nbformat")).To(BeEquivalentTo(4))
		for _, part := range []string{"## And in all", "sales.head()", "In all 5,750.", "sales.csv", "image/png"} {
			Expect(notebook).To(ContainSubstring(part))
		}
	})

	It("closes its session on New task", func() {
		Expect(sessions()).To(HaveLen(1))
		t.click("New task")
		Eventually(sessions).Should(BeEmpty())
		t.click("Which month")
		t.sees(".expired", "when you began a new task")
		t.sees(".containment .fate", "Removed")
	})
})

var _ = Describe("A thread's session", func() {
	BeforeEach(func() { DeferCleanup(server.CloseSessions) })

	It("is said to have ended, and gets its state back when the steps are run again", func() {
		t := signedIn(server)
		t.attach(saved("n.txt", "20"))
		model.Script(
			harness.Writes("n = int(open('n.txt').read())\nopen('more.txt', 'w').write('22')"),
			harness.Writes("partly = True\nundefined"),
			harness.Says("It is 20."),
		)
		t.ask("Read it")
		t.finishes(1)
		Expect(t.text(".answer .warning")).NotTo(BeEmpty(), "the last step failed")
		server.CloseSessions()

		model.Script(harness.Writes("print(n + int(open('more.txt').read()), partly)"), harness.Says("It is 42."))
		t.ask("Add the other")
		t.sees(".expired", "The variables and files from 2 steps are gone")
		Expect(model.Requests()).To(BeEmpty())
		Expect(t.text("#task")).To(Equal("Add the other"))
		Expect(t.text(".containment .fate")).To(Equal("Session ended"))
		t.snapshot("expired")

		t.click("Run the steps again")
		t.sees(".session", "The steps were run again")
		Expect(t.texts(".expired, .notice.warn")).To(BeEmpty())
		t.click("Try again")
		t.finishes(2)
		Expect(lastModelRequest()).To(ContainSubstring("42 True"))

		By("noticing by itself after a reload, and saying so of a question that goes on without the steps")
		server.CloseSessions()
		t.reload()
		t.sees(".expired", "from 3 steps")
		model.Script(harness.Says("I cannot tell."))
		t.ask("Go on")
		t.finishes(3)
		Expect(t.text(".card:last-child header")).To(ContainSubstring("In a new session"))
		Expect(t.text(".card:last-child .warning")).NotTo(BeEmpty(), "nothing ran")

		t.signOut()
		Eventually(sessions).Should(BeEmpty())
	})

	It("can still be brought back after a question in a new one came to nothing, in the profile that the box shows", func() {
		t := signedIn(server)
		t.attach(saved("n.txt", "20"))
		model.Script(harness.Writes("n = 20"), harness.Says("Set."))
		t.ask("Set it")
		t.finishes(1)
		t.click("End session")
		model.Script(modelDown, harness.Says("I cannot tell."))
		t.ask("Double it")
		t.sees(".notice", "The model did not answer")
		t.click("Try again")
		t.finishes(2)
		Expect(t.text(".card:last-child header")).To(ContainSubstring("In a new session"))
		t.snapshot("afresh")

		t.choose("judge")
		t.click("Run the steps again")
		t.sees(".session", "The steps were run again")
		model.Script(harness.Writes("n * 2"), harness.Says("Doubled."))
		t.ask("Now double it")
		t.finishes(3)
		Expect(lastModelRequest()).To(ContainSubstring("```\n40\n"))
		Expect(t.text(".card:last-child header")).NotTo(ContainSubstring("In a new session"))
		Expect(sessions()).To(HaveExactElements(HaveKeyWithValue("profile", "judge")))

		By("saying beforehand when the next question would not get it, and taking the steps to another profile")
		t.click("One-shot")
		t.sees(".session", "a one-shot task gets only the attached files")
		t.click("One-shot")
		t.choose("default")
		t.sees(".session", "gets a new container, in the default profile, without this one's variables")
		t.snapshot("other-profile")
		t.click("Run the steps again there")
		t.sees(".session", "The steps were run again. The container is still alive, for your next question.")
		Expect(t.texts(".notice")).To(BeEmpty())
		Expect(sessions()).To(HaveExactElements(HaveKeyWithValue("profile", "default")))
	})

	It("is refused with advice at the key's limit, and is not called alive while the server is down", func() {
		narrow := harness.Serve(append(model.Env(), "BRZ_MAX_SESSIONS_PER_KEY=1")...)
		other, t := signedIn(narrow), signedIn(narrow)
		model.Script(harness.Writes("n = 20"), harness.Says("Set."))
		t.attach(saved("n.txt", "20"))
		t.ask("Set it")
		t.finishes(1)
		other.attach(saved("m.txt", "22"))
		other.ask("Mine too")
		other.sees(".notice", "This key has too many sessions open\n\nUse End session in another tab")

		narrow.Stop()
		t.ask("Double it")
		t.sees(".session", "The server has not said whether the container is still alive")
		Expect(t.text(".containment .fate")).To(Equal("Not known"))
		t.snapshot("unheard")
		narrow.Restart()
		t.reload()
		t.sees(".expired", "the server was restarted")
	})

	It("may end in the middle of a step, whose code and output then stay, in the notebook too", func() {
		t := signedIn(server)
		t.attach(saved("n.txt", "20"))
		model.Script(harness.Says("A guess."), harness.Writes("n = 20"), harness.Writes(endless))
		t.ask("Guess")
		t.finishes(1)
		t.ask("Work it out")
		t.sees(".stdout", "started")
		server.CloseSessions()
		t.finishes(2)
		t.sees(".expired", "from 1 step are gone")
		Expect(t.text(".source")).To(Equal(endless))
		Expect(t.text(".stdout pre")).To(Equal("started\n"))
		Expect(t.text(".card:last-child")).NotTo(ContainSubstring("not yet"))
		t.snapshot("cut-short")
		t.click("Download notebook")
		Expect(downloaded("guess.ipynb")).To(MatchRegexp(`(?s)read it first.*Warning:\*\* No code ran.*A guess\..*n = 20.*Not run here.*time\.sleep`))
	})

	It("loses a removed file that arrived though its upload was stopped", func() {
		t, uploads := behindSlowUpload(nil)
		t.attach(saved("secret.txt", "do not send"), saved("kept.txt", "kept"))
		model.Script(harness.Says("Nothing."))
		t.ask("List them")
		Eventually(uploads.Load).Should(BeEquivalentTo(1))
		t.click("Stop")
		t.click("Remove secret.txt")
		t.click("Try again")
		t.finishes(1)
		Expect(lastModelRequest()).To(And(ContainSubstring("kept.txt"), Not(MatchRegexp("secret|do not send"))))
	})

	It("names a step that ends differently when it is run again", func() {
		t := signedIn(server)
		t.attach(saved("n.txt", "20"))
		model.Script(harness.Says("Ready."))
		t.ask("Get ready")
		t.finishes(1)
		id := sessions()[0].(map[string]any)["id"]
		Expect(server.Post(fmt.Sprint("/v1/sessions/", id, "/execute"), harness.Object{"code": "passing = 1"}).Field("status")).To(Equal("ok"))
		model.Script(harness.Writes("passing"), harness.Says("One."))
		t.ask("Use it")
		t.finishes(2)
		t.click("End session")
		t.click("Run the steps again")
		t.sees(".notice.warn li", "Step 1 of “Use it”: Ended with an error. NameError")
	})

	It("takes a file too large for one call, shows its progress, and has only the files that are attached", func() {
		held := make(chan struct{})
		t, uploads := behindSlowUpload(held)

		large := saved("large #1?.bin", "")
		Expect(os.Truncate(large, 16<<20+1)).To(Succeed())
		t.attach(large)
		t.click("One-shot")
		t.sees(".attached", "The files are 1 B over the 16 MiB that a single run takes in the default profile.")
		model.Script(harness.Writes("import os\nprint({name: os.path.getsize(name) for name in os.listdir()})"), harness.Says("Listed."))
		t.ask("List them")
		t.sees("#announcer", "Nothing was sent")
		t.click("One-shot")
		t.click("Ask")
		Eventually(t.text).WithArguments(".activity").Should(MatchRegexp(`Uploading large #1\?.bin\s+100%`))
		t.snapshot("uploading")
		close(held)
		t.finishes(1)
		Expect(lastModelRequest()).To(ContainSubstring("{'large #1?.bin': 16777217}"))

		model.Script(harness.Writes("print('now', os.listdir())\nopen('huge.bin', 'wb').write(bytes(17 << 20))"), harness.Says("Written."))
		t.click("Remove large")
		t.attach(saved("small.txt", "small"))
		t.ask("And now?")
		t.finishes(2)
		Expect(lastModelRequest()).To(ContainSubstring("now ['small.txt']"))
		Expect(uploads.Load()).To(BeEquivalentTo(2))

		By("downloading from it a file that was too large to come back")
		t.click("Download huge.bin")
		Expect(len(downloaded("huge.bin"))).To(Equal(17 << 20))

		By("saying so when the steps' files leave no room for an upload, which then costs no step its file")
		more := saved("huge.bin", "")
		Expect(os.Truncate(more, 30<<20)).To(Succeed())
		t.attach(more)
		t.ask("And this?")
		t.sees(".notice", "That is too large")
		t.click("Remove huge.bin")

		By("keeping what a stopped step had made, for Try again")
		model.Script(harness.Writes("half = 21\n"+endless), harness.Writes("half * 2, os.path.getsize('huge.bin')"), harness.Says("Doubled."))
		t.click("Try again")
		t.sees(".stdout", "started")
		t.click("Stop")
		t.sees(".verdict", "The server interrupts this step")
		t.click("Try again")
		t.sees(".markdown", "Doubled.")
		Expect(lastModelRequest()).To(And(ContainSubstring("This code was cut short"), ContainSubstring("(42, 17825792)")))

		By("offering no later file under an earlier answer")
		model.Script(harness.Says("Noted."), harness.Writes("os.truncate('huge.bin', 2)"), harness.Says("Shrunk."))
		t.attach(saved("huge.bin", "mine"))
		t.ask("Take mine")
		t.sees(".markdown", "Noted.")
		t.click("Download huge.bin")
		t.sees("#thread-foot .notice", "“huge.bin” was replaced by a file that you attached")
		t.ask("Shrink it")
		t.sees(".markdown", "Shrunk.")
		t.click("Remove huge.bin")
		t.click("Download huge.bin")
		t.sees("#thread-foot .notice", "“huge.bin” was changed by a later question")

		By("giving way to a new one when the profile is changed")
		model.Script(harness.Writes("import os\nprint('anew', os.listdir())"), harness.Says("Listed again."))
		t.choose("judge")
		t.ask("Once more")
		t.sees(".markdown", "Listed again.")
		Expect(lastModelRequest()).To(ContainSubstring("anew ['small.txt']"))
		Expect(sessions()).To(HaveExactElements(HaveKeyWithValue("profile", "judge")))
	})
})

var _ = It("An answer's markup stays text, and loads nothing", func() {
	DeferCleanup(server.CloseSessions)
	const markup = `<img id=planted src=/planted>`
	t := signedIn(server)
	t.attach(saved("a.txt", "a"))
	model.Script(
		harness.Says(markup+"\n```python\nclass Page:\n    def _repr_html_(self): return '<table><tr><td>cell"+markup+"</table>'\nPage()\n```"),
		harness.Says(markup+"\n\n![x](/planted) ![y]("+server.URL+"/planted)"),
	)
	t.ask("Show it")
	t.finishes(1)
	t.click("1 step")
	t.sees(".markdown", markup)
	t.sees(".earlier", markup)
	Expect(t.text(".answer td")).To(Equal("cell"))
	Expect(eval[int](t, `document.querySelectorAll("#planted, .card img").length`)).To(BeZero())
	Expect(t.requested()).NotTo(ContainElement(ContainSubstring("planted")))
})
