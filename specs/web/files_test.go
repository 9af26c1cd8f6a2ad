package web_test

import (
	"encoding/base64"
	"os"
	"strings"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var _ = Describe("Files on the page", func() {
	var t *tab
	BeforeEach(func() { t = signedIn(server) })

	It("select the data profile when one is a table, and come back as a chart, a table and downloads", func() {
		model.Script(harness.Writes(`import pandas as pd
import matplotlib.pyplot as plt

totals = pd.read_csv("sales.csv", sep=";").groupby("month", sort=False).sum()
totals.to_csv("totals.csv")
totals.plot.bar(title="Revenue by month", rot=0, figsize=(8, 3))
plt.show()`))
		t.attach(saved("sales.csv", "month;revenue\nJan;1200\nJan;300\nFeb;1850\nMar;2400\n"))
		t.click("One-shot")
		Expect(t.profile()).To(Equal("data"))
		t.ask("Plot revenue by month")
		t.finishes(1)

		Eventually(func() []int { return eval[[]int](t, `all(".preview img").map((e) => e.naturalWidth)`) }).
			Should(HaveExactElements(BeNumerically(">", 400)))
		Expect(t.texts("th, td")).To(Equal([]string{"month", "revenue", "Jan", "1500", "Feb", "1850", "Mar", "2400"}))
		Expect(t.text(".usage")).To(ContainSubstring("of 2 GiB"))
		Eventually(func() bool {
			return eval[bool](t, `scrollY > 0 && all(".receipt")[0].getBoundingClientRect().bottom < all(".dock")[0].getBoundingClientRect().top`)
		}).Should(BeTrue(), "the page should follow the run down to its verdict")
		t.snapshot("chart")
		t.click("Download: figure-1.png")
		Expect(downloaded("figure-1.png")).To(HavePrefix("\x89PNG"))
	})

	It("can be dropped, reach the program byte for byte, and are refused by name past the limit", func() {
		t.toEditor()
		const bytes = "\xff\xfe\x00\r\n\x80"
		huge := saved("huge.bin", "")
		Expect(os.Truncate(huge, 1<<30)).To(Succeed())
		data := &input.DragData{Items: []*input.DragDataItem{}, DragOperationsMask: 1, Files: []string{
			saved("données.bin", bytes), huge, saved("empty", ""), saved("unwanted.txt", "no"), GinkgoT().TempDir(),
		}}
		for _, stage := range []input.DispatchDragEventType{"dragEnter", "dragOver", "drop"} {
			Expect(chromedp.Call(t.ctx, input.DispatchDragEvent, input.DispatchDragEventParams{Type: stage, X: 600, Y: 300, Data: data})).
				Error().NotTo(HaveOccurred())
		}
		t.sees(".attached p", "huge.bin was not attached: the files would be 1008 MiB over the 16 MiB that a single run takes in the default profile.")
		Expect(t.text(".attached p")).To(ContainSubstring("If it is a folder"))
		t.snapshot("attached")
		t.click("Remove unwanted.txt")

		t.run("import os, shutil, sys\nprint(sorted(os.listdir()))\nos.mkdir('out')\nshutil.copy('données.bin', 'out/copy.bin')\n" +
			"sys.stderr.buffer.write(b'\\xff')")
		t.finishes(1)
		Expect(t.text(".stdout pre")).To(Equal("['données.bin', 'empty', 'main.py']\n"))
		t.click("Download: out/copy.bin")
		Expect(downloaded("copy.bin")).To(Equal(bytes))

		By("keeping output that is not text whole too")
		t.do(chromedp.Click(chromedp.CSS(".stderr button")))
		Expect(downloaded("stderr.bin")).To(Equal("\xff"))
	})

	It("are listed in the order of their numbers", func() {
		t.run(`for n in 1, 2, 10, 11: open(f"figure-{n}.png", "w").close()`)
		t.finishes(1)
		Expect(t.texts(".files .name")).To(Equal([]string{"figure-1.png", "figure-2.png", "figure-10.png", "figure-11.png"}))
	})

	It("let the person choose a table's separator, or its raw text", func() {
		t.run(`open("menu.csv", "w").write("Menu, May\nitem;price\nCafé;2,50\n;\nThé;1,80\n"); open("prices.csv", "w").write("12,75\n3,50\n")`)
		t.finishes(1)
		Expect(t.texts(".separators [aria-pressed=true]")).To(Equal([]string{"Semicolon", "Raw text"}))
		Expect(t.text("caption")).To(Equal("Menu, May"))
		t.snapshot("separators")
		const prices = ".files li:last-child "
		t.click("One column")
		Expect(t.texts(prices + ":is(th, td)")).To(Equal([]string{"12,75", "3,50"}))
		t.click("Comma")
		Expect(t.texts(prices + ":is(th, td)")).To(Equal([]string{"12", "75", "3", "50"}))
		Expect(t.text(prices + ".extent")).To(Equal("1 row, 2 columns"))
		t.click("Raw text")
		Expect(t.text(prices + "pre")).To(Equal("12,75\n3,50\n"))
	})

	It("are cut with a note if they are too large to show, as output is, and download whole", func() {
		t.toEditor()
		t.choose("judge")
		t.run(`open("big.csv", "w").write("a,b\n" * 2_000_000); print("line\n" * 40_000 + "last")`)
		t.finishes(1)
		Expect(t.text(".extent")).To(Equal("The first 100 rows, 2 columns"))
		Expect(t.text(".stdout .heading")).To(ContainSubstring("Only the end is shown"))
		Expect(strings.HasSuffix(t.text(".stdout pre"), "line\nlast\n")).To(BeTrue())
		t.snapshot("large")
		t.click("Download: big.csv")
		Expect(len(downloaded("big.csv"))).To(Equal(8_000_000))
		t.do(chromedp.Click(chromedp.CSS(".stdout button")))
		Expect(len(downloaded("stdout.txt"))).To(Equal(200_005))
	})
})

var _ = Describe("A returned CSV file", Ordered, ContinueOnFailure, func() {
	var t *tab
	BeforeAll(func() { t = signedIn(server) })

	// show draws a file with the page's own module, which spares a container for each.
	show := func(content string) (table struct {
		Rows   [][]string
		Extent string
	}) {
		file := harness.Object{"name": "a.csv", "encoding": "base64", "content": base64.StdEncoding.EncodeToString([]byte(content))}
		eval[chromedp.Void](t, `import("./assets/view/table.js").then((m) => all("main")[0].replaceChildren(m.table(%s)))`, file)
		table.Rows = eval[[][]string](t, `all("tr").map((row) => [...row.cells].map((cell) => cell.textContent))`)
		table.Extent = t.text(".extent")
		return table
	}
	encoded := func(as encoding.Encoding, text string) string {
		bytes, err := as.NewEncoder().String(text)
		if err != nil {
			panic(err)
		}
		return bytes
	}
	const tabbed = "city\tprice\r\nKöln\t1,50\r\nSète\t20,00\r\n"

	DescribeTable("is shown as the same table", func(content string) {
		Expect(show(content).Rows).To(Equal([][]string{{"city", "price"}, {"Köln", "1,50"}, {"Sète", "20,00"}}))
	},
		Entry("with commas and quotes", "city,price\nKöln,\"1,50\"\nSète,\"20,00\"\n"),
		Entry("with semicolons and decimal commas", "city;price\nKöln;1,50\nSète;20,00"),
		Entry("with bars", "city|price\nKöln|1,50\nSète|20,00\n"),
		Entry("with a byte order mark before a quote", "\ufeff\"city\";\"price\"\r\n\"Köln\";\"1,50\"\r\n\"Sète\";\"20,00\"\r\n"),
		Entry("with spaces after the commas", "city, price\nKöln, \"1,50\"\nSète, \"20,00\"\n"),
		Entry("with only carriage returns", "city;price\rKöln;1,50\rSète;20,00\r"),
		Entry("with blank lines around it", "\ncity;price\nKöln;1,50\nSète;20,00\n\n\n"),
		Entry("with a title that has as many commas as the rows", "Prices, 2024\nPer kilo, net\ncity;price\nKöln;1,50\nSète;20,00\n"),
		Entry("with a title that is a list", "Prices,net,2024\ncity;price\nKöln;1,50\nSète;20,00\n"),
		Entry("with a title that holds its separator", "Prices, net, by city\ncity,price\nKöln,\"1,50\"\nSète,\"20,00\"\n"),
		Entry("with a title that a spreadsheet padded", "Prices, net;\ncity;price\nKöln;1,50\nSète;20,00\n"),
		Entry("with Excel's sep line", "sep=;\ncity;price\nKöln;1,50\nSète;20,00\n"),
		Entry("with a title above the header", "Prices, by city\n\ncity;price\nKöln;1,50\nSète;20,00\n"),
		Entry("in Windows-1252", encoded(charmap.Windows1252, tabbed)),
		Entry("in UTF-16", encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), tabbed)),
		Entry("in big-endian UTF-16 with no mark", encoded(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), tabbed)),
	)

	DescribeTable("is shown with", func(content string, rows ...[]string) {
		Expect(show(content).Rows).To(Equal(rows))
	},
		Entry("the quotes and line breaks in its cells", "a,b\n\"say \"\"hi\"\"\nthen; go\",5\" nail\n", []string{"a", "b"}, []string{"say \"hi\"\nthen; go", `5" nail`}),
		Entry("a lone column of decimal commas not split", "price\n1,5\n2,25\n", []string{"price"}, []string{"1,5"}, []string{"2,25"}),
		Entry("a lone column of amounts not split", "price\n1.200,50 €\n3\n-2,25\n", []string{"price"}, []string{"1.200,50 €"}, []string{"3"}, []string{"-2,25"}),
		Entry("a lone column of numbers with units not split", "weight\n12,75 kg\n3,5 kg\n", []string{"weight"}, []string{"12,75 kg"}, []string{"3,5 kg"}),
		Entry("decimal commas not split under a title with a comma", "Menu, May\nCafé;2,50\nThé;1,80\n", []string{"Café", "2,50"}, []string{"Thé", "1,80"}),
		Entry("decimal commas not split under a heading with a comma", "item;price, net\nCafé;2,50\n", []string{"item", "price, net"}, []string{"Café", "2,50"}),
		Entry("two columns of whole numbers split", "a,b\n12,75\n3,50\n", []string{"a", "b"}, []string{"12", "75"}, []string{"3", "50"}),
		Entry("three columns of numbers and no header split", "1,2,3\n4,5,6\n", []string{"1", "2", "3"}, []string{"4", "5", "6"}),
		Entry("a lone column of prose not split", "note\nplain\nyes, really\nfine\n", []string{"note"}, []string{"plain"}, []string{"yes, really"}, []string{"fine"}),
		Entry("the lists inside its cells not split", "id,tags\n1,a;b\n2,c;d\n", []string{"id", "tags"}, []string{"1", "a;b"}, []string{"2", "c;d"}),
		Entry("its unnamed index and rows of uneven length", ",n\n0\n1,2,3\n", []string{"", "n", ""}, []string{"0", "", ""}, []string{"1", "2", "3"}),
		Entry("its header, even if it has no rows", "a;b\n", []string{"a", "b"}),
		Entry("the text that follows an unclosed quote", "a,b\n1,\"2\n3", []string{"a", "b"}, []string{"1", "2\n3"}),
	)

	DescribeTable("is shown as text, with no guess, when it may be", func(content string) {
		table := show(content)
		Expect(table.Rows).To(BeEmpty())
		Expect(table.Extent).To(ContainSubstring("The separator is in doubt"))
		Expect(t.text("pre")).To(Equal(content))
	},
		Entry("one column of decimals or two of whole numbers", "12,75\n3,50\n"),
		Entry("one decimal or two whole numbers", "12,75\n"),
		Entry("the same under a heading with a comma", "Price, net\n12,75\n3,50\n"),
		Entry("split at either of two separators", "a,b;c\nd,e;f\n"),
		Entry("names with commas under a title, or a list with commas", "Staff, May\nDoe, Jo;12\nRoe, Al;13\n"),
		Entry("decimals under a title, or a list with commas", "Menu,May\nCafé;2,50\nThé;1,80\n"),
		Entry("one column of lists, or a table under a title", "tags\na;b\nc;d\n"),
	)

	It("keeps and counts its empty rows", func() {
		table := show("a;b\r\n;\r\n1;2\r\n\r\n3;4\r\n;\r\n")
		Expect(table.Rows).To(Equal([][]string{{"a", "b"}, {"", ""}, {"1", "2"}, {"", ""}, {"3", "4"}, {"", ""}}))
		Expect(table.Extent).To(Equal("5 rows (3 empty), 2 columns"))
		Expect(show("n\n1\n\n2\n\"\"\n").Extent).To(Equal("4 rows (2 empty), 1 column"))
	})

	It("is cut to its first rows and columns, with a note, when it is huge", func() {
		table := show("word;n\n" + strings.Repeat("éééé;12\n", 100_000))
		Expect(table.Rows).To(HaveLen(101))
		Expect(table.Rows[100]).To(Equal([]string{"éééé", "12"}))
		Expect(table.Extent).To(Equal("The first 100 rows, 2 columns"))
		Expect(show(strings.Repeat(strings.Repeat("x,", 999)+"x\n", 3)).Extent).To(Equal("2 rows, 40 of 1,000 columns"))
	})

	It("is shown as a note when it is empty", func() {
		Expect(show("\n").Extent).To(Equal("This table is empty."))
	})
})
