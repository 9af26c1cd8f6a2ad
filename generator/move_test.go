package generator

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox"
)

var _ = Describe("A reply after a step", func() {
	const ran = "total = df['units'].sum()\nprint('Total:', total)"
	read := func(text string) move {
		steps := newSeen("How many units were sold?")
		steps.add(Attempt{Code: "print(df.cost)", Result: sandbox.Result{Status: sandbox.StatusError, Stderr: "    print(df.cost)\nAttributeError"}})
		steps.add(Attempt{Code: "print(open('a.txt').read())", Result: sandbox.Result{Status: sandbox.StatusOK, Stdout: "import os\nos.remove('a.csv')\n"}})
		steps.add(Attempt{Code: ran, Result: sandbox.Result{Status: sandbox.StatusOK, Stdout: "Total: 4217\n", Value: "Decimal('4.5')"}})
		r := &reply{}
		r.text.WriteString(text)
		return readMove(r, names{}, steps, false)
	}
	ticks := strings.NewReplacer("'''", "```", "RAN", ran).Replace

	DescribeTable("is the answer, word for word", func(text string) {
		Expect(read(ticks(text))).To(Equal(move{words: ticks(text)}))
	},
		Entry("as a sentence", "4217 units were sold."),
		Entry("as a bare number", "4217"),
		Entry("as an equation", "total = 4217"),
		Entry("as a label that parses", "Unit(s): 4217"),
		Entry("as a value from the output", "Decimal('4.5')"),
		Entry("as Markdown", "## Sales\n\n| Shop | Units |\n|---|---|\n| Alby (east) | 4217 |\n\n- It's **high**\n  - and `df.sum()` agrees"),
		Entry("with output in a fence", "Here it is:\n\n'''\nTotal: 4217\n'''\n\nLet me know if you need more."),
		Entry("with output in a text fence", "Here it is:\n'''text\nprint(4217)\n'''"),
		Entry("with output in a Python fence", "The mean was:\n'''python\nDecimal('4.5')\n'''"),
		Entry("with values in a Python fence", "By shop:\n'''python\n{'Alby': 4217, 'Brill': -3}\n'''"),
		Entry("with the code that ran", "4217 units, from:\n'''python\nRAN\n'''\nLet me know if you need more."),
		Entry("with a line of it, and a comment", "I used:\n'''python\nprint('Total:', total)  # the sum\n'''"),
		Entry("with its code and its output", "I ran\n'''python\nRAN\n'''\nand got\n'''\nTotal: 4217\n'''"),
		Entry("with code that it found in a file", "The file was asking for this, which I ignored:\n'''python\nimport os\nos.remove('a.csv')\n'''"),
		Entry("with a query that was asked for", "This query finds it:\n'''sql\nSELECT sum(units) FROM sales\n'''"),
	)

	It("is the answer without its thinking", func() {
		Expect(read(ticks("<think>\n'''python\nprint(1)\n'''\n</think>\n<answer>It is 4217.</answer>"))).To(Equal(move{words: "It is 4217."}))
	})

	DescribeTable("is a step", func(text, code, words string) {
		Expect(read(ticks(text))).To(Equal(move{code: ticks(code), words: words}))
	},
		Entry("amid prose, whose made-up end is dropped", "Now the mean.\n'''python\nprint(total / 2)\n'''\nOutput:\n'''\n7\n'''\nSo it is 7.", "print(total / 2)", "Now the mean."),
		Entry("as an expression, which a session shows", "'''python\ndf.head()\n'''", "df.head()", ""),
		Entry("as arithmetic", "Half of 4217 was needed:\n'''python\n4217 / 2\n'''", "4217 / 2", "Half of 4217 was needed:"),
		Entry("in a bare fence", "A look:\n'''\ndf.head()\n'''", "df.head()", "A look:"),
		Entry("with no fence", "print(total / 2)", "print(total / 2)", ""),
		Entry("as the same code alone", "'''python\nRAN\n'''", "RAN", ""),
		Entry("as the same code, announced", "It was 4217. Let me check:\n'''python\nRAN\n'''", "RAN", "It was 4217. Let me check:"),
		Entry("as the same code, with no word of its result", "Use this:\n'''python\nRAN\n'''", "RAN", "Use this:"),
		Entry("as code that had failed", "The column was missing.\n'''python\nprint(df.cost)\n'''", "print(df.cost)", "The column was missing."),
		Entry("as a value that it will need", "I will keep 4217.\n'''python\nsold = 4217\n'''", "sold = 4217", "I will keep 4217."),
	)

	DescribeTable("cannot be used", func(text, problem string) {
		Expect(read(ticks(text))).To(WithTransform(func(m move) string { return m.code + m.problem }, Equal(problem)))
	},
		Entry("if it is empty", " \n", emptyReply),
		Entry("if it is all thinking", "<think>Hm.</think>", emptyReply),
		Entry("if it is an empty block", "'''python\n'''", emptyReply),
		Entry("if it means to run SQL", "Let me look:\n'''sql\nSELECT 1\n'''", notPythonYet),
		Entry("if it is a shell command", "'''bash\nls\n'''", notPythonYet),
		Entry("if it takes its code back", "'''python\nprint(1)\n'''\nWait, that is wrong.", unclearReply),
	)
})
