//go:build tables

package generator_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

// largestTable keeps each group of files within a run's limits.
const largestTable = 4 << 20

var _ = Describe("The code in a preview", Label("tables"), func() {
	It("reads a thousand more seeded tables as they were made", func(ctx SpecContext) {
		for first := 100; first < 1100; first += 100 {
			checkGenerated(ctx, first, 100)
		}
	})

	It("reads real tables as plain pandas does, or else says why not, and invents no number", func(ctx SpecContext) {
		folder := os.DirFS(harness.RequireVariable("SPEC_TABLES"))
		var files []sandbox.File
		Expect(fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(name, ".csv") || strings.HasPrefix(entry.Name(), ".") {
				return err
			}
			content, err := fs.ReadFile(folder, name)
			if len(content) <= largestTable {
				files = append(files, sandbox.File{Name: name, Content: content})
			}
			return err
		})).To(Succeed())
		Expect(files).NotTo(BeEmpty())

		counts := map[string]int{}
		var wrong []string
		for some := range slices.Chunk(files, 12) {
			readings := readingsOf(ctx, "data", some, 6)
			result := runScript(ctx, sandbox.Program{Code: tablesScript, Args: []string{"compare"}, Files: some, Profile: "data"}, codeOf(readings))
			var outcomes map[string]string
			Expect(json.Unmarshal([]byte(result.Stdout), &outcomes)).To(Succeed())
			for _, name := range slices.Sorted(maps.Keys(outcomes)) {
				outcome, notes := outcomes[name], readings[name].Notes
				kind, _, _ := strings.Cut(outcome, ":")
				counts[kind]++
				if kind == "same" || kind == "no oracle" {
					continue
				}
				fmt.Printf("%s: %s\n    %s\n", name, outcome, strings.ReplaceAll(notes, "\n", "\n    "))
				if kind == "fails" || kind == "invented" || notes == "" && strings.Contains(readings[name].Code, `sep=","`) {
					wrong = append(wrong, name)
				}
			}
		}
		fmt.Println(len(files), "tables:", counts)
		Expect(wrong).To(BeEmpty())
	})
})
