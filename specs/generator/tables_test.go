package generator_test

import (
	"cmp"
	_ "embed"
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/pelletier/go-toml/v2"

	"github.com/blast-radius-zero/brz/sandbox"
)

//go:embed testdata/tables.toml
var tableCases []byte

var _ = Describe("The code in a preview", func() {
	It("reads seeded tables as they were made, under every kind of mess, and clean ones as plain pandas does", func(ctx SpecContext) {
		checkGenerated(ctx, 0, 50)
	})

	var file struct {
		Case []struct{ Name, Text, Rows, Notes string }
	}
	Expect(toml.Unmarshal(tableCases, &file)).To(Succeed())
	Expect(file.Case).NotTo(BeEmpty())
	var files []sandbox.File
	for i, c := range file.Case {
		files = append(files, sandbox.File{Name: fmt.Sprint(i, ".csv"), Content: []byte(c.Text)})
	}
	for _, profile := range []string{"data", "default"} {
		Describe("on the "+profile+" profile reads, and tells the person of,", Ordered, ContinueOnFailure, func() {
			var readings map[string]reading
			var tables map[string]string
			BeforeAll(func(ctx SpecContext) {
				readings = readingsOf(ctx, profile, files, 12)
				tables = rendered(ctx, profile, files, readings)
			})
			for i, c := range file.Case {
				It(c.Name, func() {
					found := readings[files[i].Name]
					Expect(tables[files[i].Name]).To(Equal(c.Rows), found.Code)
					Expect(found.Notes).To(MatchRegexp(cmp.Or(c.Notes, "^$")))
				})
			}
		})
	}

	It("comes from every row of a long file, not from a sample", func(ctx SpecContext) {
		rows := strings.Repeat("01/02/2025,East,1\n", 9000)
		text := "day,region,n\n" + rows + "13/02/2025,NA,n/a\n" + rows + "Total,,18000\n"
		files := []sandbox.File{{Name: "long.csv", Content: []byte(text)}}
		found := readingsOf(ctx, "data", files, 1)["long.csv"]
		Expect(found.Notes).To(MatchRegexp(`(?s)totals of other rows, 1 row.*"n/a" is read as missing, in 1 cell`))
		then := "\nprint(len(df), df.n.sum(), df.region.nunique(), df.day.dt.month.unique())"
		Expect(runScript(ctx, sandbox.Program{Code: found.Code + then, Files: files, Profile: "data"}, nil).Stdout).To(Equal("18001 18000.0 2 [2]\n"))
	})
})
