package sandbox_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

const deepRecursion = `
import functools, sys, threading
sys.setrecursionlimit(10**6)
@functools.lru_cache(None)
def depth(n): return n and depth(n - 1) + 1
`

var _ = Describe("The contest profile", Ordered, ContinueOnFailure, func() {
	var box *sandbox.Sandbox
	BeforeAll(func() {
		harness.RequireImage("brz-contest")
		box = newBox(sandbox.Config{Profiles: sandbox.Profiles()[3:], Concurrency: 1, Reuse: []string{""}})
	})

	It("has numpy and sortedcontainers", func() {
		Expect(printed(box, "import numpy, sortedcontainers as s; print(numpy.cumsum(list(s.SortedList([3, 1]))))")).To(Equal("[1 4]\n"))
	})

	DescribeTable("recurses 100,000 deep under lru_cache", func(code string) {
		Expect(printed(box, deepRecursion+code)).To(Equal("100000\n"))
	},
		Entry("in the main thread", "print(depth(100_000))"),
		Entry("in another", "threading.Thread(target=lambda: print(depth(100_000))).start()"),
		Entry("through a generator too", "best = functools.cache(lambda n: n and max(best(k) + 1 for k in [n - 1]))\nprint(best(100_000))"),
	)

	It("recurses as deep under gVisor", Label("gvisor"), func() {
		requireGVisor()
		box := newBox(sandbox.Config{Profiles: sandbox.Profiles()[3:], Runtime: "runsc"})
		Expect(printed(box, deepRecursion+"print(depth(100_000))")).To(Equal("100000\n"))
	})

	It("is what the judge profile's hint names, unless a higher recursion limit would do", func() {
		judge := reusing(func(*sandbox.Profile) {}, "")
		failed := And(HaveField("Status", sandbox.StatusError), HaveField("Exception.Name", "RecursionError"))
		Expect(run(judge, sandbox.Program{Code: deepRecursion + "depth(100_000)"})).To(And(failed, HaveField("Hint", ContainSubstring(`"contest"`))))
		Expect(run(judge, sandbox.Program{Code: "def f(): f()\nf()"})).To(And(failed, HaveField("Hint", "")))
		Expect(run(box, sandbox.Program{Code: deepRecursion + "sys.setrecursionlimit(5000); depth(100_000)"})).To(And(failed, HaveField("Hint", "")))
	})

	It("says whether a program ran to its last line", func() { expectEndings(box, func(*sandbox.Program) {}) })

	It("takes 64 MiB of short lines and gives them back, through a gateway and a worker", func() {
		program := sandbox.Program{
			Code: "import shutil, sys; shutil.copyfileobj(sys.stdin.buffer, sys.stdout.buffer)", Profile: "contest",
			Stdin: strings.Repeat("7\n", 32<<20), MemoryLimit: 32 << 20,
		}
		result := run(behindAGateway("BRZ_PROFILES=contest", "BRZ_POOL=0"), program)
		Expect(result.Status).To(Equal(sandbox.StatusOK))
		Expect(result.Stdout == program.Stdin).To(BeTrue(), "%d bytes came back", len(result.Stdout))
		program.Stdin += "7"
		Expect(box.Run(ctx, program)).Error().To(refuses("stdin", "64 MiB"))
	})
})
