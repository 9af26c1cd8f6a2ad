package sandbox_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox"
)

var _ = Describe("A shared container", Ordered, ContinueOnFailure, func() {
	const loaded = "import sys; print([name for name in ('decimal', 'sqlite3', 'statistics', 'traceback', 'unittest') if name in sys.modules])\n"
	var box *sandbox.Sandbox
	BeforeAll(func() { box = newBox(sandbox.Config{Concurrency: 1, Reuse: []string{""}}) })

	It("imports nothing more until a run needs it, and nothing that is not on its list", func() {
		Expect(printed(box, loaded+"import sqlite3\n# import unittest\nprint('from decimal import *')")).To(HavePrefix("[]\n"))
		Expect(printed(box, loaded)).To(Equal("[]\n"))
	})

	It("imports what prints an exception, once a run has raised one", func() {
		Expect(run(box, sandbox.Program{Code: "assert False"}).ExitCode).To(Equal(1))
		Expect(printed(box, loaded)).To(Equal("['traceback']\n"))
	})

	It("imports the image's module, and never an input file of that name, which its own run still gets", func() {
		program := sandbox.Program{Code: "import statistics; print(statistics.mine)", Files: []sandbox.File{file("statistics.py", "mine = 7")}}
		Expect(run(box, program).Stdout).To(Equal("7\n"))
		program.Code, program.Files = "import sys; sys.path.insert(0, 'lib')\n"+program.Code, []sandbox.File{file("lib/statistics.py", "mine = 8")}
		Expect(run(box, program).Stdout).To(Equal("8\n"))
		Expect(printed(box, loaded+"import statistics; print(hasattr(statistics, 'mine'))")).To(Equal("['decimal', 'statistics', 'traceback']\nFalse\n"))
	})

	It("keeps no change that a run makes to such a module", func() {
		const code = "import decimal, random, unittest\nprint(decimal.getcontext().prec, unittest.TestCase.maxDiff, random.Random(1).random() == random.random())\n"
		Expect(printed(box, code+"decimal.getcontext().prec = unittest.TestCase.maxDiff = 3; random.seed(1)")).To(Equal("28 640 False\n"))
		Expect(printed(box, code)).To(Equal("28 640 False\n"))
	})

	It("is the only kind that does so", func() {
		Expect(printed(newBox(sandbox.Config{}), loaded+"import unittest")).To(Equal("[]\n"))
	})
})
