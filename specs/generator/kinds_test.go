package generator_test

import (
	_ "embed"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/traditionalchinese"

	"github.com/blast-radius-zero/brz/sandbox"
)

var (
	//go:embed testdata/kinds.py
	kindsScript string
	// oldWorkbook has one sheet: Region, Units; East merged over 5 and 7; West, 2; Total, 14.
	//
	//go:embed testdata/units.xls
	oldWorkbook []byte
)

// afterCode runs each piece of code and then prints its expression.
const afterCode = `import json, sys
for code, expression in json.load(sys.stdin):
    made = {}
    exec(code, made)
    print(eval(expression, made))
`

var codePages = map[encoding.Encoding]string{
	charmap.Windows1250:     "Łódź",
	charmap.Windows1253:     "Θεσσαλονίκη",
	charmap.Windows1254:     "Şanlıurfa",
	charmap.Windows1255:     "ירושלים",
	charmap.Windows1256:     "القاهرة",
	charmap.Windows1257:     "Panevėžys",
	charmap.Windows874:      "เชียงใหม่",
	charmap.KOI8R:           "Новосибирск",
	charmap.Windows1252:     "£5 café",
	japanese.ShiftJIS:       "さいたま市",
	traditionalchinese.Big5: "台北市中山區",
}

var _ = Describe("A preview", Ordered, ContinueOnFailure, func() {
	var files []sandbox.File
	on := map[string]map[string]reading{}
	BeforeAll(func(ctx SpecContext) {
		files = runScript(ctx, sandbox.Program{Code: kindsScript, Profile: "data"}, nil).Files
		files = append(files, sandbox.File{Name: "units.xls", Content: oldWorkbook})
		on["default"] = readingsOf(ctx, "default", files, 12)
		files = slices.DeleteFunc(files, func(file sandbox.File) bool { return file.Name == "bomb.csv.gz" })
		on["data"] = readingsOf(ctx, "data", files, 12)
	})

	DescribeTable("on both profiles describes", func(name, pattern string) {
		for profile, readings := range on {
			Expect(readings[name].Text).To(MatchRegexp("(?s)"+pattern), profile)
		}
	},
		Entry("a database's tables, columns and keys, and does not wait for an endless view", "shop.db",
			`Table "artist" \("id" INTEGER, "name" TEXT\), 2 rows, such as: 1 \| Ada.*"best album".* -> artist.id\), 0 rows.*View "endless" \("i"\)\n`),
		Entry("a zip's members, and the table among them", "export.zip", `a zip of 2 files: "readme.md".*Member "data/sales.csv": a table of 2 rows`),
		Entry("JSON's shape", "orders.json", `\{"orders": \[2 of \{"id": number, "lines": \[\{"sku": text like "fig"\}\], "gift"\?: true or false\}\]\}`),
		Entry("JSON Lines", "events.jsonl", `JSON Lines, with 2 values.*"at": number or null`),
		Entry("a Word document's text and tables", "letter.docx", `Dear Ada.*tables\[0\] has 1 row of text: Fee \| 12`),
		Entry("formulas with no stored result", "formulas.xlsx", `where A is "Qty", B is "Price".*C2: =A2\*B2 have no stored result.* in 2 cells`),
		Entry("errors in cells", "formulas.xlsx", `In "Rate", .*#DIV/0!.* read as missing, in 1 cell`),
	)

	DescribeTable("is real where the image has a reader, and elsewhere says what it needs, for", func(name, pattern, need string) {
		Expect(on["data"][name].Text).To(MatchRegexp("(?s)" + pattern))
		Expect(on["default"][name].Notes).To(ContainSubstring(need))
	},
		Entry("Parquet", "sales.parquet", `2 rows.*fig \| 1.5.*"n" \(double\)`, "pyarrow"),
		Entry("a PDF", "invoice.pdf", `1 page.*Invoice 4711`, "pypdf"),
		Entry("a PDF with no text", "scan.pdf", `may be a scan`, "pypdf"),
		Entry("an .xls workbook", "units.xls", `a table of 3 rows.*totals of other rows, 1 row`, "the data profile"),
	)

	It("gives up on a file that unpacks to gigabytes, and on that one alone", func() {
		Expect(on["default"]["bomb.csv.gz"].Notes).To(ContainSubstring("too much time or memory"))
	})

	It("has code that reads each kind", func(ctx SpecContext) {
		var input [][2]string
		for _, pair := range [][2]string{
			{"shop.db", `db.execute("SELECT max(name) FROM artist").fetchone()[0]`},
			{"export.zip", "df.n.sum()"},
			{"orders.json", `data["orders"][1]["id"]`},
			{"events.jsonl", `data[1]["kind"]`},
			{"letter.docx", "tables"},
			{"sales.parquet", "df.n.sum()"},
			{"invoice.pdf", "pages[0].strip()"},
			{"units.xls", `df.groupby("Region").Units.sum().to_dict()`},
		} {
			input = append(input, [2]string{on["data"][pair[0]].Code, pair[1]})
		}
		Expect(runScript(ctx, sandbox.Program{Code: afterCode, Files: files, Profile: "data"}, input).Stdout).To(Equal(
			"Bo\n3.5\n2\nview\n[[['Fee', '12']]]\n3.5\nInvoice 4711\n{'East': 12, 'West': 2}\n"))
	})

	DescribeTable("has code that copies merged labels and no merged numbers, on the profile", func(ctx SpecContext, profile string) {
		Expect(rendered(ctx, profile, files, on[profile])).To(And(
			HaveKeyWithValue("merged.xlsx", "Region|Town|Units / 'East'|'Alby'|5 / 'East'|'Brill'|7 / 'East'|'Cray'|1 / 'West'|'Dent'|2"),
			HaveKeyWithValue("partly.xlsx", "Region|Town|Units / 'East'|'Alby'|5 / 'East'|'Brill'|7 / None|'Cray'|1 / 'West'|'Dent'|2"),
			HaveKeyWithValue("shared.xlsx", "Item|Postage / 'fig'|4 / 'lime'|None / 'plum'|3"),
			HaveKeyWithValue("plan.xlsx", "Shop|Budget Sales|Budget Costs|Actual Sales|Actual Costs / 'Alby'|10|4|12|5 / 'Brill'|20|8|22|9"),
		))
	}, Entry(nil, "default"), Entry(nil, "data"))

	DescribeTable("guesses old code pages, and says that it guessed, on the profile", func(ctx SpecContext, profile string) {
		var pages []sandbox.File
		for page, word := range codePages {
			pages = append(pages, sandbox.File{Name: word + ".csv", Content: saved(page, "town;n\n"+word+";1\n")})
		}
		for name, found := range readingsOf(ctx, profile, pages, 12) {
			Expect(found.Text).To(ContainSubstring("\n"+strings.TrimSuffix(name, ".csv")+" | 1\n"), name)
			Expect(found.Notes).To(ContainSubstring("encoding is a guess"))
		}
	}, Entry(nil, "default"), Entry(nil, "data"))
})
