package sandbox_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox"
)

var _ = Describe("A file that a program leaves outside its folder", Ordered, ContinueOnFailure, func() {
	const write = "import os, pathlib\ndef write(path):\n    os.makedirs(os.path.dirname(path), exist_ok=True); pathlib.Path(path).write_text('x')\n"
	var box *sandbox.Sandbox
	BeforeAll(func() { box = newBox(sandbox.Config{Concurrency: 1, Reuse: []string{""}}) })

	It("comes back from /mnt/data and /home/user, where the inputs are too", func() {
		result := run(box, sandbox.Program{
			Code:  write + "write('/mnt/data/a'); write('/home/user/out/b'); print(open('/mnt/data/in').read())",
			Files: []sandbox.File{file("in", "given")},
		})
		Expect(names(result.Files)).To(ConsistOf("a", "out/b"))
		Expect(result).To(And(HaveField("Stdout", "given\n"), HaveField("Hint", "")))
	})

	DescribeTable("is named in the hint if it is in /tmp", func(code, hint string) {
		Expect(run(box, sandbox.Program{Code: write + code})).To(And(HaveField("Stderr", ""), HaveField("Hint", MatchRegexp(hint))))
	},
		Entry("itself", "write('/tmp/chart.png')", `not returned: "/tmp/chart.png"\. .*/work`),
		Entry("in the next run too", "write('/tmp/chart.png')", `"/tmp/chart.png"`),
		Entry("or in a folder of the home", "write(os.path.expanduser('~/out/a.csv'))", `"/tmp/out/a.csv"`),
		Entry("as text", `write('/tmp/a\n\x1b[0m\udcff')`, `"/tmp/a\\n\\x1b\[0m.*"`),
		Entry("with a few others at most", "for n in range(999): write(f'/tmp/{n:03}')", `: "/tmp/000", "/tmp/001", "/tmp/002", and more\.`),
		Entry("unless it is a cache, a link or tempfile's own",
			"import tempfile; write('/tmp/.cache/a'); write(tempfile.mkdtemp() + '/a'); os.symlink('/etc', '/tmp/etc')", "^$"),
	)

	It("is named once in a session", func() {
		session := openSession(box, "")
		Expect(run(session, sandbox.Program{Code: write + "write('/tmp/a')"}).Hint).To(ContainSubstring(`"/tmp/a"`))
		Expect(run(session, sandbox.Program{Code: "write('/tmp/b')"}).Hint).To(ContainSubstring(`: "/tmp/b".`))
		Expect(run(session, sandbox.Program{Code: "pass"}).Hint).To(BeEmpty())
	})
})
