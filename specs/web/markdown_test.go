package web_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("A model's Markdown", func() {
	// rendered gives the elements that the page makes of it, where a step has written a.png.
	rendered := func(t *tab, text string) string {
		GinkgoHelper()
		return eval[string](t, `import("/assets/lib/markdown.js").then(({ renderMarkdown }) => {
			const box = document.createElement("div");
			box.append(renderMarkdown(%s, { resolve: (name) => name === "a.png" ? "data:," : undefined }));
			for (const e of box.querySelectorAll("*")) for (const name of ["tabindex", "role", "aria-label"]) e.removeAttribute(name);
			return box.innerHTML.replaceAll(' class="text"', "");
		})`, text)
	}

	It("becomes headings, lists, tables, code and a step's own files", func() {
		t := open(server.URL)
		for text, want := range map[string]string{
			"## Sales\r\n**Iron Maiden** sold *most*:\n`a*b*`": "<h4>Sales</h4><p><strong>Iron Maiden</strong> sold <em>most</em>:<br><code>a*b*</code></p>",
			"Top:\n1. a\n   - b\n\n3. c\n\nEnd":                `<p>Top:</p><ol><li value="1"><p>a</p><ul><li><p>b</p></li></ul></li><li value="3"><p>c</p></li></ol><p>End</p>`,
			"So:\n| a | n |\n|---|--:|\n| x\\|y | 2 | 3 |": `<p>So:</p><div class="grid"><table><thead><tr><th>a</th><th class="number">n</th></tr></thead>` +
				`<tbody><tr><td>x|y</td><td class="number">2</td><td>3</td></tr></tbody></table></div>`,
			"```text\n# 1\n\n  **2**\n```\n> q\n---":          "<pre><code># 1\n\n  **2**</code></pre><blockquote><p>q</p></blockquote><hr>",
			"```\nnever closed":                               "<pre><code>never closed</code></pre>",
			"![c](sandbox:/mnt/data/a.png) [get it](./a.png)": `<p><img src="data:," alt="c"> <a href="data:," download="a.png">get it</a></p>`,
		} {
			Expect(rendered(t, text)).To(Equal(want), text)
		}
	})

	It("keeps every character of a sum, a name, markup or an outside address", func() {
		t := open(server.URL)
		escaped := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
		for _, text := range []string{
			"2*3*4 and 5 * 6 * 7 and 2**3**2 and (a)*(b)*(c)", "__init__, _id_ and unit_price_usd", "-5 to +5, ~3 or ~4, $5 or $6", "#1 is a|b",
			"> 100 orders", "2023.5 was it", `C:\data\new`, "x[0](1)", `<img src=x onerror=alert(1)> &amp; <script>1</script>`,
			"![x](http://127.0.0.1:1/a.png)", "[x](javascript:void) [x](b.png) ![x](data:image/svg+xml,a)",
		} {
			Expect(rendered(t, text)).To(Equal("<p>"+escaped.Replace(text)+"</p>"), text)
		}
	})

	It("is shown whole however deep or unfinished it is", func() {
		t := open(server.URL)
		for _, piece := range []string{"> ", "- ", " *a", "a`", "[a](", "|\n"} {
			Expect(rendered(t, strings.Repeat(piece, 20_000)+"the end")).To(ContainSubstring("the end"), piece)
		}
	})
})
