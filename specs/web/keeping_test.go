package web_test

import (
	"net/http"
	"os"
	"strings"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

func modelDown(w http.ResponseWriter, _ *http.Request) {
	http.Error(w, "bad key", http.StatusUnauthorized)
}

var _ = Describe("The page loses nothing", func() {
	var t *tab
	BeforeEach(func() { t = signedIn(server) })
	asksFirst := func() bool { return eval[bool](t, `!dispatchEvent(new Event("beforeunload", {cancelable: true}))`) }

	It("over a reload: not the thread, a large file, the draft, the profile or the switches", func() {
		large := saved("large.txt", strings.Repeat("1234567\n", 1<<20))
		t.attach(large)
		t.choose("judge")
		t.click("One-shot")
		model.Script(harness.Writes(`print(len(open("large.txt").read()))`))
		t.ask("Measure it")
		t.finishes(1)
		Expect(os.WriteFile(large, []byte("changed on the disk"), 0o644)).To(Succeed())
		t.click("Review before running")
		t.paste("#task", "And again")

		t.reload()
		t.finishes(1)
		Expect(t.text("#task")).To(Equal("And again"))
		Expect(t.text(".attached li")).To(MatchRegexp(`large.txt\s+8 MiB`))
		Expect(t.profile()).To(Equal("judge"))
		t.click("Ask")
		t.click("Run this code")
		t.finishes(2)
		Expect(t.texts(".stdout pre")).To(Equal([]string{"8388608\n", "8388608\n"}))
	})

	It("when a second file has the first one's name, or an example is clicked over a draft", func() {
		t.attach(saved("notes.txt", "first"))
		t.attach(saved("notes.txt", "other"))
		t.sees(".attached", "Another notes.txt is attached, so this one is named notes-2.txt.")
		t.attach(saved("notes.txt", "first"))
		t.sees(".attached", "notes.txt is attached already.")
		Expect(t.texts(".attached .name")).To(Equal([]string{"notes.txt", "notes-2.txt"}))

		t.click("Make a table")
		t.click("Calculate")
		Expect(t.text("#task")).To(HavePrefix("Calculate"), "one example should replace another")
		t.paste("#task", "My own words")
		t.click("Calculate")
		Expect(t.text("#task")).To(HavePrefix("My own words\nCalculate"))
	})

	It("when a task follows one that failed or was stopped: those stay, the model hears of them, and they can be tried again", func() {
		model.Script(modelDown)
		t.ask("First, which fails")
		t.sees(".notice", "The model did not answer")
		model.Script(pausing("import math\nimport sys\n", "", nil, nil))
		t.ask("Second, which is stopped")
		t.sees(".source", "import math")
		t.click("Stop")
		t.sees(".verdict", "Stopped")

		model.Script(harness.Writes("print(3)"))
		t.click("Review before running")
		t.ask("Third")
		t.sees(".verdict", "Ready for review")
		Expect(t.texts(".card h3")).To(Equal([]string{"First, which fails", "Second, which is stopped", "Third"}))
		Expect(lastModelRequest()).To(And(ContainSubstring("First, which fails"), ContainSubstring("Second, which is stopped")))
		Expect(t.texts(".retry")).To(HaveLen(2))

		t.paste("#task", "A draft")
		t.click("Try again")
		Eventually(t.texts).WithArguments(".card[data-state=review] h3").Should(Equal([]string{"Third", "Second, which is stopped"}))
		Expect(t.text("#task")).To(Equal("A draft"))
	})

	It("when an earlier run is opened in the editor, which gets that run's input and no other", func() {
		t.toEditor()
		t.attach(saved("own.txt", "own"))
		t.run("print('earlier')")
		t.finishes(1)
		t.click("Remove own.txt")
		t.attach(saved("later.txt", "later"))
		t.click("Standard input")
		t.paste("#stdin", "later input")
		t.paste("#code", "print('unsent')")

		editor := func() []string {
			return append(eval[[]string](t, `["code", "stdin"].map((id) => document.getElementById(id).value)`), t.texts(".attached .name")...)
		}
		t.click("Open in editor")
		Expect(editor()).To(Equal([]string{"print('earlier')", "", "own.txt"}))
		t.sees(".attached", "What the editor held is now in the list")
		t.click("print('unsent')")
		t.sees(".verdict", "Not run")
		t.snapshot("set-aside")
		t.click("Open in editor")
		Expect(editor()).To(Equal([]string{"print('unsent')", "later input", "later.txt"}))
		Expect(t.texts("#history li")).To(HaveLen(2))
	})

	It("in silence when the browser's storage is full", func() {
		eval[chromedp.Void](t, `window.put = IDBObjectStore.prototype.put;
			IDBObjectStore.prototype.put = function (...args) { put.apply(this, args); this.transaction.abort() }; undefined`)
		t.attach(saved("kept.txt", "kept"))
		t.sees("#unsaved", "will be lost if you reload")
		Expect(asksFirst()).To(BeTrue())
		eval[chromedp.Void](t, `IDBObjectStore.prototype.put = put; undefined`)
		t.paste("#task", "There is room again")
		Eventually(t.texts).WithArguments("#unsaved").Should(BeEmpty())
		t.reload()
		t.sees(".attached", "kept.txt")
	})

	It("by leaving while a file is being stored, since the browser then asks first", func() {
		eval[chromedp.Void](t, `new Promise((resolve) => { indexedDB.open("brz").onsuccess = ({target: {result: db}}) => {
			const store = db.transaction("parts", "readwrite").objectStore("parts");
			const occupy = () => { if (!window.released) store.count().onsuccess = occupy };
			resolve(occupy());
		}})`)
		t.do(chromedp.SetUploadFiles(chromedp.CSS("#ask [type=file]"), []string{saved("slow.txt", "slow")}))
		t.sees(".attached [aria-busy=true]", "slow.txt")
		Expect(asksFirst()).To(BeTrue())
		eval[bool](t, `window.released = true`)
		Eventually(asksFirst).Should(BeFalse())
		t.reload()
		t.sees(".attached", "slow.txt")
	})

	It("when a tab is duplicated, and each copy goes its own way", func() {
		t.attach(saved("both.txt", "both"))
		t.sees(".attached", "both.txt")
		t.paste("#task", "The original")
		Eventually(t.stored).Should(ContainSubstring("The original"))
		twin := open(server.URL + "/healthz")
		eval[chromedp.Void](twin, `Object.assign(sessionStorage, %s); undefined`, eval[map[string]string](t, `({...sessionStorage})`))
		twin.do(chromedp.Navigate(server.URL))
		twin.sees(".attached", "both.txt")
		twin.click("Remove both.txt")
		twin.paste("#task", "The copy")
		twin.reload()
		Expect(twin.text("#task")).To(Equal("The copy"))
		twin.signOut()

		Eventually(t.stored).Should(ContainSubstring("The original"))
		t.reload()
		Expect(t.text("#task")).To(Equal("The original"))
		Expect(t.text(".attached")).To(ContainSubstring("both.txt"))
	})

	It("that the first release's page had stored in the tab", func() {
		eval[chromedp.Void](t, `Object.assign(sessionStorage, %s); undefined`, map[string]string{
			"brz.task": "An old draft", "brz.code": "print('old')", "brz.stdin": "old input",
			"brz.runs.1": `[{"mode": "ask", "at": 1700000000000, "runs": [{"route": "ask", "prompt": "An old task", "state": "done",
				"body": {"prompt": "An old task", "profile": "default", "files": [{"name": "old.txt", "content": "b2xk", "encoding": "base64"}]},
				"profile": {"command": ["docker", "run", "--read-only"], "limits": {"memory_bytes": 1048576, "timeout_ms": 3000}},
				"host": {"runtime": "runc", "shared_kernel": true},
				"attempts": [{"code": "print(1)", "stdout": "1\n", "stderr": "", "step": null, "times": {}, "result": {"status": "ok",
					"stdout": "1\n", "stderr": "", "exit_code": 0, "duration_ms": 5, "peak_memory_bytes": 1024, "container": "brz-1", "image": "i"}}]}]}]`,
		})
		t.reload()
		Eventually(func() []string { return eval[[]string](t, `Object.keys(sessionStorage)`) }).ShouldNot(ContainElement("brz.runs.1"))
		t.reload()
		Expect(t.text("#task")).To(Equal("An old draft"))
		t.click("An old task")
		t.finishes(1)
		Expect(t.text(".stdout pre")).To(Equal("1\n"))
		Expect(t.text(".usage")).To(ContainSubstring("1 KiB of 1 MiB"))
		Expect(t.text(".attached li")).To(MatchRegexp(`old.txt\s+3 B`))
		t.toEditor()
		Expect(t.texts("#code, #stdin")).To(Equal([]string{"print('old')", "old input"}))
	})
})

var _ = Describe("The page sends what the box now shows", func() {
	It("on Try again, and on running reviewed code", func() {
		t := signedIn(server)
		t.attach(saved("secret.txt", "do not send"))
		t.click("One-shot")
		model.Script(harness.Writes("print(missing)"), harness.Says("I give up."))
		t.ask("List the files")
		t.sees(".notice", "The model wrote no code")

		t.click("Remove secret.txt")
		t.click("Review before running")
		model.Script(harness.Writes("import os\nprint(sorted(os.listdir()))"))
		t.click("Try again")
		t.sees(".verdict", "Ready for review")
		Expect(lastModelRequest()).NotTo(Or(ContainSubstring("secret.txt"), ContainSubstring("do not send")))
		Expect(t.text(".card:first-child")).To(ContainSubstring("NameError"), "the earlier attempt should stay")

		t.choose("judge")
		t.attach(saved("late.txt", "late"))
		t.click("Run this code")
		t.finishes(2)
		Expect(t.text(".card:last-child .stdout pre")).To(Equal("['late.txt', 'main.py']\n"))
		Expect(t.text(".card:last-child .usage")).To(ContainSubstring("of 1 GiB"))
		Expect(t.text(".card:last-child header")).To(ContainSubstring("late.txt"))

		By("taking the edited words of a task that came back to the box")
		model.Script(modelDown, harness.Writes("pass"))
		t.ask("Count to")
		t.sees(".card:last-child .notice", "The model did not answer")
		t.press(" nine")
		t.click("Try again")
		t.sees(".card[data-state=review] h3", "Count to nine")
	})

	It("on Ctrl+Enter, wherever the focus is", func() {
		t := signedIn(server)
		t.toEditor()
		t.paste("#code", "import os\nprint(sorted(os.listdir()))")
		t.attach(saved("a.txt", "a"), saved("b.txt", "b"))
		t.click("Remove b.txt")
		Expect(eval[string](t, `document.activeElement.ariaLabel`)).To(Equal("Attach files"))
		t.press(kb.Enter, chromedp.ModifierCtrl)
		t.sees(".stdout", "['a.txt', 'main.py']")
		Expect(t.texts("#history li")).To(HaveLen(1))
	})
})
