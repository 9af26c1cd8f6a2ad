package web_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("A table that a program displayed as HTML", Ordered, ContinueOnFailure, func() {
	var t *tab
	BeforeAll(func() { t = signedIn(server) })

	DescribeTable("is rebuilt", func(html, rebuilt string) {
		Expect(eval[string](t, `import("./assets/view/html-table.js").then((m) => m.htmlTable(%s)?.querySelector("table").innerHTML ?? "")`, html)).
			To(Equal(rebuilt))
	},
		Entry("with its spans and its numbers aligned",
			`<style scoped>th > td {}</style><table><thead><tr><th></th><th>n</th></tr></thead><tbody><tr><th rowspan="2" valign="top">a</th><td> 1.5 </td></tr><tr><td>NaN</td></tr></tbody></table>`,
			`<thead><tr><th></th><th class="number">n</th></tr></thead><tbody><tr><th rowspan="2">a</th><td class="number">1.5</td></tr><tr><td class="number">NaN</td></tr></tbody>`),
		Entry("with escaped text as text", `<table><tr><td>&lt;b&gt; &amp;lt; &#x27;&#233; &#9999999; 1 < 2</td></tr></table>`,
			`<thead></thead><tbody><tr><td>&lt;b&gt; &amp;lt; 'é &amp;#9999999; 1 &lt; 2</td></tr></tbody>`),
		Entry("with no other element or attribute",
			`<TABLE id=x><tr onclick=f()><td style="color:red" colspan=9999><img src=x onerror=f()><a href="javascript:f()">link</a><script>f("<td>")</script></td></table>`,
			`<thead></thead><tbody><tr><td colspan="1000">link</td></tr></tbody>`),
		Entry("only if it is one table", `<table><tr><td><table><tr><td>1`, ""),
		Entry("only if it can be shown whole", "<table><tr>"+strings.Repeat("<td>1", 10_001), ""),
	)
})
