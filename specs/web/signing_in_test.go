package web_test

import (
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
		t.attach(saved("private.txt", "private"))
		Eventually(t.stored).Should(And(ContainSubstring("A private matter"), ContainSubstring("private.txt")))
		t.signOut()
		Expect(eval[map[string]string](t, `({...sessionStorage, ...localStorage})`)).To(BeEmpty())
		Expect(t.stored()).To(Equal("[]"), "what the closed tabs of other specs left should go too")
	})

	It("removes what a closed tab left more than three days ago, and nothing newer", func() {
		t := signedIn(server)
		t.paste("#task", "A draft of today")
		eval[chromedp.Void](t, `new Promise((resolve) => { indexedDB.open("brz").onsuccess = ({target: {result: db}}) => {
			const write = db.transaction(["tabs", "parts"], "readwrite");
			for (const [id, hours] of [["stale", 73], ["recent", 71]]) {
				write.objectStore("tabs").put({id, saved: Date.now() - hours * 3600_000}, id);
				write.objectStore("parts").put({id: "the file of " + id}, [id, "part"]);
			}
			write.oncomplete = () => resolve(db.close());
		}})`)
		t.reload()
		Eventually(t.stored).ShouldNot(ContainSubstring("stale"))
		Expect(t.stored()).To(And(ContainSubstring("the file of recent"), ContainSubstring("A draft of today")))
	})

	It("is not undone by the Back button, which brings a page back whole from the browser's cache", func() {
		t := signedIn(server)
		t.toEditor()
		t.paste("#code", "print('private')")
		eval[chromedp.Void](t, `addEventListener("pageshow", () => sessionStorage.setItem("restored", document.body.innerText))`)
		t.do(chromedp.Navigate(server.URL + "/?again"))
		t.sees("#code", "print('private')")
		t.signOut()

		t.untilLoaded(func() { eval[chromedp.Void](t, `setTimeout(() => history.back()); undefined`) })
		t.sees("dialog", "Sign in")
		Expect(perform(t, chromedp.Location())).To(Equal(server.URL + "/"))
		Expect(eval[string](t, `sessionStorage.restored ?? "not from the cache"`)).To(Equal("Blast Radius Zero"))
		Expect(t.stored()).NotTo(ContainSubstring("private"))
	})

	It("is not undone by the browser's memory of what a form held, which Back restores without that cache", func() {
		t := signedIn(server)
		t.paste("#task", "a private task")
		t.toEditor()
		t.click("Standard input")
		t.paste("#stdin", "private input")
		t.paste("#code", "print('private')")
		eval[chromedp.Void](t, `new Promise((held) => navigator.locks.request("keeps the page out of the cache", () => new Promise(() => held())))`)
		t.do(chromedp.Navigate(server.URL + "/?again"))
		t.sees("#code", "print('private')")
		eval[chromedp.Void](t, `navigator.locks.request("keeps the page out of the cache", () => {})`)
		t.signOut()

		t.untilLoaded(func() { eval[chromedp.Void](t, `setTimeout(() => history.back()); undefined`) })
		t.paste("#key", harness.Key)
		t.click("Continue")
		t.sees("#about", "Runtime")
		Expect(eval[string](t, `performance.getEntriesByType("navigation")[0].type`)).To(Equal("back_forward"))
		Expect(eval[[]string](t, `[...document.querySelectorAll("textarea")].map((e) => e.value)`)).To(HaveEach(BeEmpty()))
		Expect(t.stored()).NotTo(ContainSubstring("private"))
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
