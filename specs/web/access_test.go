package web_test

import (
	"slices"
	"strings"

	"github.com/chromedp/cdproto/accessibility"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var _ = Describe("The page", Ordered, func() {
	var t *tab
	BeforeAll(func() { t = signedIn(server) })

	tabTo := func(label string) {
		GinkgoHelper()
		for range 40 {
			if strings.HasPrefix(eval[string](t, `document.activeElement.ariaLabel ?? document.activeElement.innerText`), label) &&
				eval[bool](t, `document.activeElement !== document.body`) {
				return
			}
			t.press(kb.Tab)
		}
		Fail("Tab never reaches " + label)
	}

	It("can be used by keyboard alone", func() {
		model.Script(harness.Writes(`print("wide " * 99, "x" * 300); open("n" * 99 + ".csv", "w").write("a,b\n1," + "c" * 200)`))
		tabTo("Make a table")
		t.press(kb.Enter + kb.Enter)
		t.finishes(1)
		tabTo("What contained this run")
		t.press(" ")
		t.sees(".containment", "No network")

		eval[chromedp.Void](t, `all("[aria-selected=true]")[0].focus()`)
		t.press(kb.ArrowRight)
		Expect(t.text("[role=tab]:focus")).To(Equal("Run"))
		Expect(t.texts("#code")).To(HaveLen(1))
		t.press(kb.ArrowLeft)
		t.finishes(1)
	})

	It("gives a screen reader a name for every control and image", func() {
		named := []string{"button", "textbox", "combobox", "switch", "tab", "tabpanel", "image"}
		for _, mode := range []string{"#run-tab", "#ask-tab"} {
			t.do(chromedp.Click(chromedp.CSS(mode)))
			tree, err := chromedp.Call(t.ctx, accessibility.GetFullAXTree, accessibility.GetFullAXTreeParams{})
			Expect(err).NotTo(HaveOccurred())
			var names []string
			for _, node := range tree.Nodes {
				if !node.Ignored && slices.Contains(named, strings.Trim(string(node.Role.Value), `"`)) {
					names = append(names, string(node.Role.Value)+" "+string(node.Name.Value))
				}
			}
			Expect(len(names)).To(BeNumerically(">", 8))
			Expect(names).NotTo(ContainElement(HaveSuffix(` ""`)))
		}
	})

	It("keeps its text readable in light and in dark", func() {
		var backgrounds []string
		for _, scheme := range []string{"light", "dark"} {
			t.look(desktop, scheme)
			Eventually(func() []string { return eval[[]string](t, faintText) }).Should(BeEmpty(), scheme)
			backgrounds = append(backgrounds, eval[string](t, `getComputedStyle(document.body).backgroundColor`))
		}
		Expect(backgrounds[0]).NotTo(Equal(backgrounds[1]))
	})

	It("fits a narrow phone, where the list of runs is a drawer", func() {
		t.look(phone, "light")
		Expect(eval[[]string](t, misfits)).To(BeEmpty())
		Expect(t.texts("#history li")).To(BeEmpty())
		t.click("History")
		t.sees("#history", "squares.csv")
		t.snapshot("drawer")
		t.click("New task")
		Expect(t.texts("#history li, .card")).To(BeEmpty())
	})
})

// misfits lists what reaches past the screen or its frame, and the controls that are under 44 px either way.
const misfits = `[
	...all("button, select, summary, .attempt, .usage dd, .stream pre, .command, .markdown").filter((e) => {
		const edge = e.parentElement.closest(".attempt, .answer, .composer")?.getBoundingClientRect().right ?? innerWidth;
		return e.getBoundingClientRect().right > edge || (e.localName === "dd" && e.scrollWidth > e.clientWidth);
	}),
	...all("button, select, summary, .switch").filter((e) => Math.min(e.offsetWidth, e.offsetHeight) < 44),
].map((e) => e.outerHTML)`

// faintText lists the text whose contrast with what lies behind it is under WCAG's 4.5 to 1.
const faintText = `
	const pixel = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
	const paint = (colour) => { pixel.fillStyle = colour; pixel.fillRect(0, 0, 1, 1) };
	const behind = (e) => { if (e) { behind(e.parentElement); paint(getComputedStyle(e).backgroundColor) } };
	const luminance = () => [0.2126, 0.7152, 0.0722].reduce((sum, weight, i) => {
		const level = pixel.getImageData(0, 0, 1, 1).data[i] / 255;
		return sum + weight * (level <= 0.04045 ? level / 12.92 : ((level + 0.055) / 1.055) ** 2.4);
	}, 0.05);
	all("body *").filter((e) => [...e.childNodes].some((n) => n.nodeType === Node.TEXT_NODE && n.data.trim())).filter((e) => {
		behind(e);
		const back = luminance();
		paint(getComputedStyle(e).color);
		return Math.max(back / luminance(), luminance() / back) < 4.5;
	}).map((e) => e.textContent)`
