package web_test

import (
	"net/url"
	"os"
	"syscall"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var _ = Describe("The page gives a clear message, and keeps what was typed,", func() {
	It("when the model fails", func() {
		model.Script(modelDown)
		t := signedIn(server)
		t.ask("Count to three")
		t.sees(".notice", "The model did not answer")
		Expect(t.text(".notice")).To(ContainSubstring("BRZ_INFERENCE_KEY"))
		Expect(t.text("#task")).To(Equal("Count to three"))
		t.snapshot("model-failed")
	})

	It("when there is no model, and the editor still works", func() {
		profiles := saved("profiles.toml", "[default]\ntimeout = \"1s\"\nmemory = \"256m\"\n")
		modelless := harness.Serve()
		t := signedIn(modelless)
		Expect(t.text("[aria-selected=true]")).To(Equal("Run"))
		t.click("Ask")
		t.sees("#no-model", "BRZ_INFERENCE_URL")
		Expect(t.texts("#task")).To(BeEmpty())
		t.snapshot("no-model")

		By("giving the limits that applied to the run, though the server had others when the page was loaded")
		modelless.Restart("BRZ_PROFILE_FILE=" + profiles)
		t.run(endless)
		t.sees(".verdict", "Ran out of time\n\nIt was stopped at the limit of 1 s.")
		t.click("What contained this run")
		Expect(t.text(".usage")).To(ContainSubstring("of 256 MiB"))
		Expect(t.text(".containment")).To(And(ContainSubstring("256 MiB of memory"), ContainSubstring("--memory 256m"), Not(ContainSubstring("128"))))
	})

	It("when every sandbox is busy", func() {
		narrow := harness.Serve("BRZ_CONCURRENCY=1", "BRZ_QUEUE=0", "BRZ_PROFILES=data")
		hog, t := signedIn(narrow), signedIn(narrow)
		hog.run(endless)
		hog.sees(".stdout", "started")

		t.run("print('my turn')")
		t.sees(".notice", "Every sandbox is busy")
		Expect(t.text("#code")).To(Equal("print('my turn')"))
		t.snapshot("busy")

		hog.click("Stop")
		Eventually(narrow.Containers).Should(BeEmpty())
		t.click("Try again")
		t.sees(".stdout", "my turn")
	})

	It("when a container's removal is not confirmed", func() {
		deaf := saved("deaf", "")
		docker := harness.DockerWrapper(`if [[ -s ` + deaf + ` && ($1 == rm || $1 == ps) ]]; then exit 1; fi`)
		t := signedIn(harness.Serve("BRZ_DOCKER=" + docker))
		Expect(os.WriteFile(deaf, []byte("yes"), 0o644)).To(Succeed())
		DeferCleanup(os.Remove, deaf)
		t.run("print('done')")
		t.finishes(1)
		Expect(t.text("[data-step=removed]")).To(ContainSubstring("not confirmed"))
		Expect(t.text(".hint")).To(ContainSubstring("Docker did not confirm"))
		t.snapshot("unconfirmed")
	})

	Context("behind a gateway,", Ordered, func() {
		var gateway, worker *harness.Server
		BeforeAll(func() { gateway, worker = harness.Pair(model.Env()...) })

		It("when the worker has stopped", func() {
			t := signedIn(gateway)
			worker.Stop()
			t.run("print('back')")
			t.sees(".notice", "The sandbox is not available")
			Expect(t.text(".notice")).To(ContainSubstring("worker"))
			t.snapshot("no-worker")

			t.do(chromedp.Reload())
			t.sees("#banner", "The sandbox is not available")
			Expect(t.text("#code")).To(Equal("print('back')"))
			worker.Restart()
			t.do(chromedp.Click(chromedp.CSS("#run-go")))
			t.sees(".stdout", "back")
			Expect(t.texts(".notice")).To(BeEmpty())
		})

		It("when the server freezes, during an answer or before one", func() {
			model.Script(pausing("import math\nimport sys\n", "", nil, nil))
			t := signedIn(gateway)
			// The page's long timers run when the spec says so, and not by the clock.
			eval[chromedp.Void](t, `const [set, clear, due] = [setTimeout, clearTimeout, new Map()];
				window.setTimeout = (act, ms) => { const id = set(ms < 5000 ? act : () => {}, ms); if (ms >= 5000) due.set(id, act); return id };
				window.clearTimeout = (id) => { due.delete(id); clear(id) };
				window.skipAhead = () => { for (const [id, act] of [...due]) { due.delete(id); act() } }; undefined`)
			afterAWhile := func() string {
				eval[chromedp.Void](t, `skipAhead()`)
				return t.text(".notice")
			}
			t.ask("Count to three")
			t.sees(".source", "import math")
			Expect(gateway.Command.Process.Signal(syscall.SIGSTOP)).To(Succeed())
			DeferCleanup(gateway.Command.Process.Signal, syscall.SIGCONT)
			Eventually(afterAWhile).Should(ContainSubstring("The server stopped answering"))
			Expect(t.text("#task")).To(Equal("Count to three"))

			t.run("print(1)")
			t.sees(".verdict", "Waiting for a container")
			Eventually(afterAWhile).Should(ContainSubstring("The server stopped answering"))
		})

		It("when the stream breaks, the server is gone, and it comes back with other keys", func() {
			model.Script(pausing("import math\nimport sys\n", "", nil, nil))
			t := signedIn(gateway)
			t.ask("Count to three")
			t.sees(".source", "import math")
			gateway.Kill()
			t.sees(".notice", "The connection was cut")
			Expect(t.text("#task")).To(Equal("Count to three"))
			t.snapshot("cut")

			t.click("Try again")
			t.sees(".notice", "The server cannot be reached")

			const key = "a+new/key=0123456789"
			gateway.Restart("BRZ_API_KEYS=new:" + key)
			t.click("Ask")
			t.sees("#key-problem", "That key was not accepted")
			Expect(t.text("body")).To(And(ContainSubstring("Sign out"), Not(ContainSubstring("Count to three"))))
			t.snapshot("key-refused")

			By("taking no key on trust while the server is down")
			gateway.Stop()
			t.paste("#key", "any-key-at-all-0123456789")
			t.press(kb.Enter)
			t.sees("#key-problem", "The server cannot be reached, so the key could not be checked")

			By("giving the work back to its own key")
			gateway.Restart("BRZ_API_KEYS=new:" + key + ",old:" + harness.Key)
			t.paste("#key", harness.Key)
			t.press(kb.Enter)
			t.sees("#task", "Count to three")
			model.Script(harness.Writes("print(1, 2, 3)"))
			t.click("Try again")
			t.sees(".stdout", "1 2 3")
			Expect(t.texts(".card")).To(HaveLen(1))

			By("and none of it to another")
			gateway.Restart("BRZ_API_KEYS=new:" + key)
			t.ask("Count to four")
			t.paste("#key", gateway.URL+"/#key="+url.QueryEscape(key))
			t.untilLoaded(func() { t.press(kb.Enter) })
			t.sees("#about", "Runtime")
			Expect(t.texts("#history li, .card, dialog")).To(BeEmpty())
			Expect(t.text("#task") + t.stored()).NotTo(ContainSubstring("Count to"))
		})
	})
})
