package generator

import (
	"math/rand/v2"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("A program's last expression", func() {
	DescribeTable("is printed, and is not streamed until that is known, when it is", func(before, last string) {
		want := before + "_ = " + last + "\nif _ is not None:\n    print(_)"
		Expect(withEcho(before + last)).To(Equal(want))
		Expect(want).To(HavePrefix("%s", streamed("```python\n"+before+last+"\n```\n", rand.New(rand.NewPCG(1, 2)))))
	},
		Entry("a name", "x = 1\n", "x"),
		Entry("a name with a comment", "x = 1\n", "x  # one; a = 2"),
		Entry("a tuple", "x = 1\n", "x, x == 1"),
		Entry("a sum of constants", "", "2 ** 10"),
		Entry("a call on several lines", "x = [1]\n", "max(\n    x,\n    key=abs,\n)"),
		Entry("a slice", "x = [1]\n", "x[:1]"),
		Entry("a conditional", "x = 1\n", "'a' if x else 'b'"),
		Entry("an f-string", "x = 1\nprint('a')\n", `f"{x} days"`),
		Entry("a value after other output", "x = [1]\nprint(len(x))\n", "x"),
		Entry("a value that has changed since it was printed", "x = 1\nprint(x)\nx += 1\n", "x"),
		Entry("the result of a function", "def f(n):\n    return n\n", "f(2)"),
		Entry("the result of a function that prints something else", "def f(n):\n    print('working')\n    return n\n", "f(2)"),
	)

	It("is printed after a semicolon, and before comments", func() {
		Expect(withEcho("x = ';'; x\n# done")).To(Equal("x = ';'; _ = x\nif _ is not None:\n    print(_)\n# done"))
	})

	DescribeTable("is left alone in", func(code string) { Expect(withEcho(code)).To(Equal(code)) },
		EntryDescription("%q"),
		Entry(nil, "print(1)"),
		Entry(nil, "x = 1"),
		Entry(nil, "x: int"),
		Entry(nil, "x = 1\nx;"),
		Entry(nil, "x = 1\nprint(x)\nx"),
		Entry(nil, "x = 1\nprint(f'It is {x:.2f}')\nx  # one"),
		Entry(nil, "print(120)\n120"),
		Entry(nil, "x = 1\n'''A note.'''"),
		Entry(nil, "for x in y:\n    x"),
		Entry(nil, "if x: y = 1; y"),
		Entry(nil, "[print(x) for x in y]"),
		Entry(nil, "def main():\n    print(1)\nmain()"),
		Entry(nil, "def main():\n    print(1)\n    return 0\nmain()"),
		Entry(nil, "def f(n):\n    print(f'{n}')\n    return n\nf(2)"),
		Entry(nil, "open('a', 'w').write('b')"),
		Entry(nil, "plt.title('a')"),
		Entry(nil, "df.plot.bar(rot=0)"),
		Entry(nil, "sys.exit(3)"),
		Entry(nil, "1 / 0"),
		Entry(nil, "assert x"),
		Entry(nil, "max(1,"),
		Entry(nil, "these are just words"),
	)
})
