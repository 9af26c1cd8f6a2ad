package generator_test

import (
	"cmp"
	_ "embed"
	"encoding/json"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/pelletier/go-toml/v2"

	"github.com/blast-radius-zero/brz/generator"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

//go:embed testdata/replies.toml
var replies []byte

var _ = Describe("For a kind of reply that broke other projects,", func() {
	var file struct {
		Case []struct {
			Name, Stdout string
			Content      *string
			Finish       string `toml:"finish_reason"`
			Error        api.Code
		}
	}
	if err := toml.Unmarshal(replies, &file); err != nil {
		panic(err)
	}
	Expect(file.Case).NotTo(BeEmpty())
	for _, c := range file.Case {
		It(c.Name, func(ctx SpecContext) {
			chunk, err := json.Marshal(harness.Object{"choices": []harness.Object{
				{"delta": harness.Object{"content": c.Content}, "finish_reason": cmp.Or(c.Finish, "stop")},
			}})
			Expect(err).NotTo(HaveOccurred())
			answer, err := script(streams(string(chunk))).Ask(ctx, generator.Task{Prompt: "Go.", MaxAttempts: 1})
			if c.Error != "" {
				Expect(api.ErrorOf(err).Code).To(Equal(c.Error))
				Expect(answer.Attempts).To(BeEmpty())
				return
			}
			Expect(err).NotTo(HaveOccurred())
			Expect(answer.Attempts).To(HaveExactElements(HaveField("Result.Stdout", c.Stdout)))
		})
	}

	It("a transcript prints the values that it shows", func(ctx SpecContext) {
		answer, err := script(harness.Writes(">>> 2 + 2  # four\n4\n>>> 'a' * 2\n'aa'")).Ask(ctx, generator.Task{Prompt: "Go."})
		Expect(err).NotTo(HaveOccurred())
		Expect(answer.Attempts).To(HaveExactElements(HaveField("Result.Stdout", "4\n'aa'\n")))
	})
})
