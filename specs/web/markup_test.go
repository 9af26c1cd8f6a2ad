package web_test

import (
	"net/http"
	"strconv"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var _ = Describe("Text from a program or a model", func() {
	const markup = `<img id=planted src=x onerror=document.title=1>`
	untouched := func(t *tab) {
		GinkgoHelper()
		Expect(eval[int](t, `document.querySelectorAll("#planted, iframe, object, embed, body script").length`)).To(BeZero())
		Expect(eval[string](t, `document.title`)).To(Equal("Blast Radius Zero"))
		Expect(t.requested()).To(HaveEach(MatchRegexp(`^` + server.URL + `/(assets/.*|healthz|v1/\w+)?$`)))
	}

	It("stays text in the task, the code, both streams, a table and a file's name", func() {
		model.Script(harness.Writes("import sys\ntext = " + strconv.Quote(markup) + `
print("10%\r100%\n\x1b[31m" + text + "\x1b[0m")
open(text + ".csv", "w").write(f"{text},b\n{text},2\n")
open("photo\u202egnp.exe", "w").close()
print(text, file=sys.stderr)`))
		t := signedIn(server)
		t.ask(markup)
		t.finishes(1)
		t.click("Use as input: " + markup)
		for _, place := range []string{".card h3", ".source", ".stderr", ".files .name", "th", "td", ".attached", "#history"} {
			t.sees(place, markup)
		}
		Expect(t.text(".stdout pre")).To(Equal("10%\n100%\n" + markup + "\n"))
		Expect(t.text(".files")).NotTo(ContainSubstring("\u202e"), "a name should not be able to reorder itself")
		untouched(t)
		t.snapshot("markup")
	})

	It("never runs as script: SVG is shown as an image with no origin, and HTML as source", func() {
		const (
			script = `<script>top.document.title = "ran"</script>`
			html   = `<p id="planted">hello</p>` + script
			svg    = `<svg xmlns="http://www.w3.org/2000/svg" id="planted" width="120" height="60">` + script +
				`<circle cx="60" cy="30" r="20" fill="teal"/></svg>`
		)
		t := signedIn(server)
		t.run("open('a.svg', 'w').write('" + svg + "')\nfor name in 'b.html', 'c.png': open(name, 'w').write('" + html + "')")
		t.finishes(1)
		t.click("View: b.html")
		Expect(t.text(".preview pre")).To(Equal(html))
		t.sees(".preview", "This is not a valid picture.")
		Eventually(func() []string {
			return eval[[]string](t, `all(".preview img").map((e) => e.naturalWidth + " " + new URL(e.src).origin)`)
		}).Should(Equal([]string{"120 null"}))

		t.click("Download: b.html")
		Expect(downloaded("b.html")).To(Equal(html))
		untouched(t)
		t.snapshot("svg")
	})
})

var _ = Describe("The page's files", func() {
	It("need no key, and carry a policy with nothing unsafe and no outside host", func() {
		for _, path := range []string{"/", "/assets/main.js", "/assets/icon.svg"} {
			answer := server.As("").Get(path)
			Expect(answer.Status).To(Equal(http.StatusOK))
			Expect(answer.Header.Get("X-Content-Type-Options")).To(Equal("nosniff"))
			Expect(answer.Header.Get("Referrer-Policy")).To(Equal("no-referrer"))
			Expect(answer.Header.Get("Content-Security-Policy")).To(And(
				HavePrefix("default-src 'none'; script-src 'self';"),
				ContainSubstring("frame-ancestors 'none'"),
				ContainSubstring("require-trusted-types-for 'script'"),
				Not(MatchRegexp(`unsafe|[*.]|https?:`)),
			))
		}
	})

	It("are all that /assets serves", func() {
		for _, path := range []string{"/assets/", "/assets/view", "/assets/missing.js", "/assets/%2e%2e/web.go"} {
			Expect(server.Get(path).Status).To(Equal(http.StatusNotFound), path)
		}
	})
})
