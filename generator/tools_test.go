package generator

import (
	"context"
	"encoding/json"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox"
)

var _ = Describe("With tools,", func() {
	own := names{"stock": true, "run_python": true, "write_file": true}

	DescribeTable("a program", func(code, want string) {
		Expect(withoutStandIns(code, own)).To(Equal(want))
	},
		Entry("loses a copied signature", "def stock(item: str):\n    \"\"\"How many.\n\nAt the margin.\"\"\"\n\nprint(stock('a'))", "print(stock('a'))"),
		Entry("loses a mock, with its decorators", "import a\n@a.cache\nasync def stock(\n    item,\n):\n    return 5\nx = 1", "import a\nx = 1"),
		Entry("loses its own ToolError", "class ToolError(Exception): pass\nstock()", "stock()"),
		Entry("keeps other functions", "@a.cache\ndef stocks():\n    return stock()", "@a.cache\ndef stocks():\n    return stock()"),
		Entry("keeps a method", "class A:\n    def stock(self): ...", "class A:\n    def stock(self): ..."),
		Entry("keeps its strings", "s = '''\ndef stock(): ...\n'''", "s = '''\ndef stock(): ...\n'''"),
	)

	It("the arguments of one are not taken for the program", func() {
		const call = `print(run_python(code="print(1)"))`
		Expect(extract(fenced("python", call), nil)).To(Equal("print(1)"))
		Expect(extract(fenced("python", call), own)).To(Equal(call))

		const asJSON = `{"name": "write_file", "arguments": {"content": "print(1)"}}`
		Expect(extract(asJSON, nil)).To(Equal("print(1)"))
		Expect(extract(asJSON, own)).To(BeEmpty())
	})

	It("a call that arrives after its attempt was found to have made none is dropped", func(ctx SpecContext) {
		program := sandbox.Program{Tools: []sandbox.Tool{{Call: func(context.Context, json.RawMessage) (any, error) { return 1, nil }}}}
		Expect(watchTools(&program)()).To(BeFalse())
		Expect(program.Tools[0].Call(ctx, nil)).Error().To(MatchError(context.Canceled))
	})
})
