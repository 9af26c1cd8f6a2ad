package sandbox_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox"
)

// bufferedCases each print something that shows how the streams are buffered.
var bufferedCases = []string{
	`import sys
for s in sys.stdin, sys.stdout, sys.stderr:
    print(s, s.line_buffering, s.write_through, s.errors, s.newlines, s.seekable(), s.buffer, s.buffer.raw, s.buffer.__sizeof__(), vars(s))
print(sys.stdout is sys.__stdout__, getattr(sys, "orig_argv", [])[1:], input())`,
	"import os\nfor i in range(3000): print(i)\nos.write(1, b'direct')",
	"import os, sys\nprint('lost'); print('kept', file=sys.stderr); print(end='lost', file=sys.stderr); os._exit(0)",
	"import os\nprint('twice')\nif os.fork(): os.wait()",
	"import sys\nprint('text'); sys.stdout.buffer.write(b'bytes'); sys.stderr.write('no newline')",
	"import sys\nprint('before'); sys.exit(3)",
	"print('before'); assert False",
	"import io, sys\nprint('old'); sys.stdout = io.StringIO()",
	"import io, sys\nsys.stdout = io.TextIOWrapper(sys.stdout.detach()); print('new')",
	"import os\nprint('lost'); os.close(1)",
	"import ctypes, os\nctypes.CDLL(None).puts(b'from C'); os.write(1, b'direct')",
	"class Late:\n    def __del__(self): print('finalised')\nlate = Late()",
}

func expectBufferedAsPlain(box *sandbox.Sandbox, image string) {
	GinkgoHelper()
	for i, plain := range underPython([]string{}, image, "line\n", bufferedCases) {
		Expect(behaviourOf(run(box, sandbox.Program{Code: bufferedCases[i], Stdin: "line\n", Buffered: true}))).To(Equal(plain), bufferedCases[i])
	}
}

var _ = Describe("A program with buffered output", Ordered, ContinueOnFailure, func() {
	const loses = "import os; print('lost'); os._exit(0)"
	var box *sandbox.Sandbox
	BeforeAll(func() { box = reusing(func(*sandbox.Profile) {}, "") })

	It("behaves as under plain python3 main.py", func() { expectBufferedAsPlain(box, "brz-default") })

	It("may be in a new interpreter or a command, and leaves the next program unbuffered", func() {
		Expect(run(box, sandbox.Program{Code: loses, Buffered: true, Env: map[string]string{"TZ": "UTC"}}).Stdout).To(BeEmpty())
		Expect(run(box, sandbox.Program{Command: `python3 -c "` + loses + `"`, Buffered: true}).Stdout).To(BeEmpty())
		Expect(printed(box, loses)).To(Equal("lost\n"))
	})

	It("still skips the interpreter's teardown", func() {
		const spy = "import os, sys\nsys.addaudithook(lambda event, _, write=os.write: event.endswith('_Clear') and write(1, b'teardown'))\n"
		Expect(run(box, sandbox.Program{Code: spy + "print(1)", Buffered: true}).Stdout).To(Equal("1\n"))
	})

	It("cannot be a session's code", func() {
		Expect(openSession(box, "").Run(ctx, sandbox.Program{Code: "1", Buffered: true})).Error().To(refuses("buffered", "session"))
	})
})
