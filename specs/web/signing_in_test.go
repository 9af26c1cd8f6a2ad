package web_test

import (
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var _ = Describe("Signing in", func() {
	It("takes the key from the link, wipes it from the address, and forgets it on signing out", func() {
		t := signedIn(server)
		Expect(perform(t, chromedp.Location())).To(Equal(server.URL + "/"))
		t.do(chromedp.Reload())
		t.sees("#about", harness.ModelName)
		Expect(t.requested()).To(ContainElement(server.URL + "/v1/info"))
		Expect(t.requested()).NotTo(ContainElement(ContainSubstring(harness.Key)))

		model.Script(pausing("", "", nil, nil))
		t.ask("A private matter")
		t.sees("#history", "A private matter")
		perform(t, chromedp.WaitEvent(page.LoadEventFired, nil, chromedp.Click(chromedp.CSS("#sign-out"))))
		t.sees("dialog", "Sign in")
		Expect(eval[map[string]string](t, `({...sessionStorage, ...localStorage})`)).To(BeEmpty())
	})

	It("asks for a key, says when it is wrong, and takes a pasted one with stray spaces", func() {
		t := open(server.URL)
		t.sees("dialog", "Sign in")
		Expect(t.text("#key-problem")).To(BeEmpty())
		t.snapshot("sign-in")

		t.press("not-the-key-0123456789" + kb.Enter)
		t.sees("#key-problem", "That key was not accepted")
		t.snapshot("wrong-key")

		t.paste("#key", "  "+harness.Key+" ")
		t.click("Continue")
		t.sees("#about", harness.ModelName)
		Expect(t.texts("dialog")).To(BeEmpty())
		Expect(t.requested()).NotTo(ContainElement(ContainSubstring("?")))
	})
})
