package web_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var _ = It("The page ends with the code that ran, after thinking and a withdrawn block have streamed", func() {
	model.Script(harness.Says("```python\nprint('thought')\n```\n</think>\n```python\nprint('withdrawn')\n```\nOops:\n```python\nprint('meant')\n```"))
	t := signedIn(server)
	t.ask("Print a word")
	t.finishes(1)
	Expect(t.text(".stdout pre")).To(Equal("meant\n"))
	Expect(t.text(".card .code")).To(And(ContainSubstring("print('meant')"), Not(MatchRegexp("thought|withdrawn"))))
})
