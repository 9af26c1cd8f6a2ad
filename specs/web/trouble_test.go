package web_test

import (
	"net/http"
	"net/url"
	"os"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var _ = Describe("The page gives a clear message, and keeps what was typed,", func() {
	It("when the model fails", func() {
		model.Script(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "bad key", http.StatusUnauthorized) })
		t := signedIn(server)
		t.ask("Count to three")
		t.sees(".notice", "The model did not answer")
		Expect(t.text(".notice")).To(ContainSubstring("BRZ_INFERENCE_KEY"))
		Expect(t.text("#task")).To(Equal("Count to three"))
		t.snapshot("model-failed")
	})

	It("when there is no model, and the editor still works", func() {
		profiles := saved("profiles.toml", "[default]\ntimeout = \"1s\"\n")
		t := signedIn(harness.Serve("BRZ_PROFILE_FILE=" + profiles))
		Expect(t.text("[aria-selected=true]")).To(Equal("Run"))
		t.click("Ask")
		t.sees("#no-model", "BRZ_INFERENCE_URL")
		Expect(t.texts("#task")).To(BeEmpty())
		t.snapshot("no-model")

		t.run(endless)
		t.sees(".verdict", "Ran out of time\n\nIt was stopped at the limit of 1 s.")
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
			t.toEditor()
			Expect(t.text("#code")).To(Equal("print('back')"))
			worker.Restart()
			t.do(chromedp.Click(chromedp.CSS("#run-go")))
			t.sees(".stdout", "back")
			Expect(t.texts(".notice")).To(BeEmpty())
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
			t.paste("#key", gateway.URL+"/#key="+url.QueryEscape(key))
			t.press(kb.Enter)
			Eventually(t.texts).WithArguments("dialog").Should(BeEmpty())
			Expect(t.text("#task")).To(Equal("Count to three"))

			model.Script(harness.Writes("print(1, 2, 3)"))
			t.click("Try again")
			t.sees(".stdout", "1 2 3")
			Expect(t.texts(".card")).To(HaveLen(1))
		})
	})
})
