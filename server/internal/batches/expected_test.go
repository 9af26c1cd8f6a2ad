package batches

import (
	"math/rand/v2"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox"
)

func TestBatches(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Batches")
}

var _ = It("An expected output's digest judges as the library does", func() {
	random := rand.New(rand.NewPCG(1, 2))
	text := func() (text string) {
		pieces := []string{"a", "b", "\n", "\n", "\r", " ", "\t", "\v", "\f", "\u00a0", "\x00"}
		for range random.IntN(5) {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	verdicts := map[bool]int{}
	for range 20_000 {
		result, want := sandbox.Result{Status: []sandbox.Status{"ok", "ok", "error"}[random.IntN(3)], Stdout: text()}, text()
		passed := *new(expect(want)).judge(sandbox.Outcome{Result: result}).Passed
		Expect(passed).To(Equal(result.Passes(want)), "%q for %q", result.Stdout, want)
		verdicts[passed]++
	}
	Expect(verdicts).To(HaveLen(2))
})
