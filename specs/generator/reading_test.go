package generator_test

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/generator"
	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

// tablesScript makes tables, and checks the code that reads them.
//
//go:embed testdata/tables.py
var tablesScript string

// reading is what is said of one file: all that the model is told, the first code in that, and the person's notes.
type reading struct{ Text, Code, Notes string }

var pythonBlock = regexp.MustCompile("(?s)```python\n(.*?)\n```")

// readingsOf previews the files, as many at a time as the prompt has room for.
func readingsOf(ctx context.Context, profile string, files []sandbox.File, atOnce int) map[string]reading {
	GinkgoHelper()
	harness.RequireImage("brz-" + profile)
	s := script(harness.Writes("pass"))
	readings := map[string]reading{}
	for some := range slices.Chunk(files, atOnce) {
		draft, err := s.Generate(ctx, generator.Task{Prompt: "Go.", Program: sandbox.Program{Profile: profile, Files: some}})
		Expect(err).NotTo(HaveOccurred())
		for _, file := range some {
			var found reading
			_, found.Text, _ = strings.Cut(s.told(), fmt.Sprintf("\nFile %q", file.Name))
			found.Text, _, _ = strings.Cut(found.Text, "\nFile \"")
			if block := pythonBlock.FindStringSubmatch(found.Text); block != nil {
				found.Code = block[1]
			}
			for line := range strings.Lines(draft.FileNotes) {
				if note, own := strings.CutPrefix(line, file.Name+": "); own {
					Expect(found.Text).To(ContainSubstring(regexp.MustCompile(`^(Sheet|Member) ".*?": |\n$`).ReplaceAllString(note, "")),
						"the model is told what the person is")
					found.Notes += note
				}
			}
			found.Notes = strings.TrimSpace(found.Notes)
			readings[file.Name] = found
		}
	}
	return readings
}

// runScript runs a Python script, which must succeed. The input goes to it as JSON.
func runScript(ctx context.Context, program sandbox.Program, input any) sandbox.Result {
	GinkgoHelper()
	harness.RequireImage("brz-" + program.Profile)
	stdin, err := json.Marshal(input)
	Expect(err).NotTo(HaveOccurred())
	program.Stdin = string(stdin)
	result, err := box.Run(ctx, program)
	Expect(err).NotTo(HaveOccurred())
	Expect(result.Status).To(Equal(sandbox.StatusOK), result.Stderr)
	return result
}

// rendered runs each file's reading code, and returns the table that it leaves as text.
func rendered(ctx context.Context, profile string, files []sandbox.File, readings map[string]reading) (tables map[string]string) {
	GinkgoHelper()
	result := runScript(ctx, sandbox.Program{Code: tablesScript, Args: []string{"render"}, Files: files, Profile: profile}, codeOf(readings))
	Expect(json.Unmarshal([]byte(result.Stdout), &tables)).To(Succeed())
	return tables
}

// codeOf leaves out the long part of each reading.
func codeOf(readings map[string]reading) map[string]reading {
	short := map[string]reading{}
	for name, found := range readings {
		short[name] = reading{Code: found.Code, Notes: found.Notes}
	}
	return short
}

// checkGenerated makes the tables of some seeds, and expects the code on both profiles to read each as it was made.
func checkGenerated(ctx context.Context, first, count int) {
	GinkgoHelper()
	made := runScript(ctx, sandbox.Program{Code: tablesScript, Args: []string{"make", fmt.Sprint(first), fmt.Sprint(count)}, Profile: "data"}, nil).Files
	tables := slices.DeleteFunc(slices.Clone(made), func(file sandbox.File) bool { return strings.HasSuffix(file.Name, ".truth") })
	for _, profile := range []string{"data", "default"} {
		readings := codeOf(readingsOf(ctx, profile, tables, 10))
		result := runScript(ctx, sandbox.Program{Code: tablesScript, Args: []string{"check"}, Files: made, Profile: profile}, readings)
		Expect(strings.Count(result.Stdout, "right\n")).To(Equal(count), "on "+profile+":\n"+strings.ReplaceAll(result.Stdout, "right\n", ""))
	}
}
