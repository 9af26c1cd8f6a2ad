package generator_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"

	"github.com/blast-radius-zero/brz/generator"
	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

const (
	sales       = "date,item,revenue\n2025-02-01,Café,1200.5\n2025-03-28,Tea,-45.25\n"
	continental = "date;item;revenue\r\n01.02.2025;Café;1.200,50\r\n28.03.2025;Tea;-45,25\r\n"
	salesRead   = "2025-02-01 Café 1200.5; 2025-03-28 Tea -45.25"
)

// runRecipes runs each piece of code on its standard input, and prints the table that it leaves.
const runRecipes = `import json, sys
for code in json.load(sys.stdin):
    made = {}
    exec(code, made)
    rows = made["df"].to_dict("records") if "df" in made else made["rows"]
    print("; ".join(f"{row['date']:%F} {row['item']} {row['revenue'] + 0}" for row in rows))
`

func saved(as encoding.Encoding, text string) []byte {
	content, err := as.NewEncoder().Bytes([]byte(text))
	Expect(err).NotTo(HaveOccurred())
	return content
}

// salesAsSaved is one table, as people really save it.
func salesAsSaved() []sandbox.File {
	header := []any{"date", "item", "revenue"}
	return []sandbox.File{
		{Name: "clean.csv", Content: []byte(sales)},
		{Name: "bom.csv", Content: []byte("\ufeff" + sales)},
		{Name: "windows.csv", Content: saved(charmap.Windows1252, continental)},
		{Name: "unicode text.txt", Content: saved(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), strings.ReplaceAll(sales, ",", "\t"))},
		{Name: "in/title.csv", Content: []byte("Sales, 2025\nExported;today\n\n" + continental + ";;\nTotal;;1.155,25\n")},
		{Name: "sep.csv", Content: []byte("sep=|\r" + strings.NewReplacer(",", "|", "\n", "\r").Replace(sales))},
		{Name: "us.csv", Content: []byte("date , item , revenue\n2/1/2025, Café , \"$1,200.50\"\n\n3/28/2025, Tea, ($45.25)")},
		{Name: "units.csv", Content: []byte("date;item;revenue\n;;(EUR)\n01/02/25;Café;1\u00a0200,5 €\n28/03/25;Tea;\u221245,25 €\n")},
		{Name: "serial.csv", Content: []byte("date,item,revenue,\n45689,Café,1200.5,\n45744,Tea,-45.25,\n")},
		{Name: "twice.csv", Content: []byte("date,item,revenue,date\n2025-02-01,Café,1200.5,2025-04-01\n2025-03-28,Tea,-45.25,2025-04-02\n")},
		{Name: "book.xlsx", Content: workbook(false, []any{"Sales"}, nil, header,
			[]any{day(45689), "Café", 1200.5}, []any{day(45744), "Tea", -45.25}, []any{"Total", "", 1155.25})},
		{Name: "mac.xlsx", Content: workbook(true, header, []any{day(44227), "Café", 1200.5}, []any{day(44282), "Tea", -45.25})},
	}
}

var _ = Describe("File previews", func() {
	told := func(ctx SpecContext, config generator.Config, profile string, files ...sandbox.File) string {
		GinkgoHelper()
		s := configured(config, harness.Writes("print(1)"))
		_, err := s.Generate(ctx, generator.Task{Prompt: "Go.", Program: sandbox.Program{Profile: profile, Files: files}})
		Expect(err).NotTo(HaveOccurred())
		return s.told()
	}

	DescribeTable("give the model code that reads a table right, however it was saved,", func(ctx SpecContext, profile string) {
		harness.RequireImage("brz-" + profile)
		files := salesAsSaved()
		prompt := told(ctx, generator.Config{}, profile, files...)
		var recipes []string
		for _, match := range pythonBlock.FindAllStringSubmatch(prompt, -1) {
			recipes = append(recipes, match[1])
		}
		input, err := json.Marshal(recipes)
		Expect(err).NotTo(HaveOccurred())
		result, err := box.Run(ctx, sandbox.Program{Code: runRecipes, Stdin: string(input), Files: files, Profile: profile})
		Expect(err).NotTo(HaveOccurred())
		Expect(result.Stdout).To(Equal(strings.Repeat(salesRead+"\n", len(files))), prompt+result.Stderr)
	},
		Entry("with the standard library", "default"),
		Entry("with pandas", "data"),
	)

	Describe("of awkward files", Ordered, ContinueOnFailure, func() {
		var prompt string
		BeforeAll(func(ctx SpecContext) {
			files := []sandbox.File{
				{Name: "csv.py", Content: []byte("raise SystemExit('imported')\n")},
				{Name: "damaged.xlsx", Content: []byte("PK\x03\x04 cut short")},
				{Name: "a.png", Content: []byte("\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR")},
				{Name: "long.txt", Content: []byte(strings.Repeat("word ", 200000) + "\xe9")},
				{Name: "doubt.csv", Content: []byte("when,cost,area\n03/04/2025,\"1,234\",North\n05/06/2025,\"2,500\",NORTH\n")},
				{Name: "years.csv", Content: []byte("zip,2023,2024\n01234,1,2\n02345,3,4\n")},
				{Name: "bare.csv", Content: []byte("5 kg,1.5\n300 g,2.5\n")},
				{Name: "ru.txt", Content: saved(charmap.Windows1251, "Выручка по месяцам")},
				{Name: "ja.txt", Content: saved(japanese.ShiftJIS, "月別の売上データ")},
				{Name: "zh.txt", Content: saved(simplifiedchinese.GBK, "每月销售收入")},
				{Name: "ko.txt", Content: saved(korean.EUCKR, "월별 매출액 보고서")},
			}
			for i := range 100 {
				files = append(files, sandbox.File{Name: fmt.Sprint("empty", i)})
			}
			prompt = told(ctx, generator.Config{}, "", files...)
		})

		DescribeTable("describe", func(pattern string) { Expect(prompt).To(MatchRegexp(pattern)) },
			Entry("a file named after a Python module, without importing it", `"csv.py" \(29 bytes\): text`),
			Entry("a damaged workbook", `"damaged.xlsx".*\n.*may be damaged`),
			Entry("binary data", `"a.png".*binary`),
			Entry("an encoding that shows only at the end", `(?s)"long.txt"[^"]*"long.txt", encoding="cp1252"`),
			Entry("ambiguous dates, numbers and spellings", `(?s)"when" \(date\), "cost" \(number\).*"when", .*ambiguous.*"cost", .*ambiguous.*"North" is also written "NORTH"`),
			Entry("years as headings, and codes with leading zeros", `"zip" \(text; digits, kept as text\), "2023" \(number\)`),
			Entry("a table with no header, and mixed units", `(?s)"bare.csv"[^\n]*a table of 2 rows.*"column1" \(text\).*not alike`),
			Entry("text in legacy encodings", `(?s)Выручка по месяцам.*月別の売上データ.*每月销售收入.*월별 매출액 보고서`),
			Entry("only the first hundred, and count the rest", `and 11 more`),
		)

		It("stay short", func() { Expect(len(prompt)).To(BeNumerically("<", 8000)) })
	})

	It("read a 30 MB workbook to its end", func(ctx SpecContext) {
		harness.RequireImage("brz-data")
		rows := slices.Repeat([][]any{{day(45689), strings.Repeat("x", 900), 1.5}}, 30000)
		book := workbook(false, append([][]any{{"date", "item", "revenue"}}, rows...)...)
		Expect(len(book)).To(BeNumerically(">", 30e6))
		Expect(told(ctx, generator.Config{}, "data", sandbox.File{Name: "big.xlsx", Content: book})).To(MatchRegexp(
			`(?s)a table of 30000 rows.*"revenue" \(number\).*pd.read_excel\("big.xlsx", sheet_name="Sales", engine="calamine"\)`))
	})

	It("can be turned off, leaving names and sizes", func(ctx SpecContext) {
		prompt := told(ctx, generator.Config{NoPreviews: true}, "", sandbox.File{Name: "sales.csv", Content: []byte(sales)})
		Expect(prompt).To(And(ContainSubstring(fmt.Sprintf(`"sales.csv" (%d bytes)`, len(sales))), Not(ContainSubstring("revenue"))))
	})

	It("do not change the bytes that the program gets", func(ctx SpecContext) {
		content := saved(charmap.Windows1252, continental)
		answer, err := script(harness.Writes("print(open('a.csv', 'rb').read().hex())")).Ask(ctx, generator.Task{
			Prompt: "Go.", Program: sandbox.Program{Files: []sandbox.File{{Name: "a.csv", Content: content}}},
		})
		Expect(err).NotTo(HaveOccurred())
		Expect(answer.Attempts).To(HaveExactElements(HaveField("Result.Stdout", fmt.Sprintf("%x\n", content))))
	})
})
