package sandbox_test

import (
	"context"
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox"
)

// burning defines burn, which uses so many seconds of the calling thread's CPU time.
const burning = `
import os, signal, threading, time
def burn(seconds):
    until = time.thread_time() + seconds
    while time.thread_time() < until: sum(range(1000))
`

var (
	finishes   = And(HaveField("Status", sandbox.StatusOK), HaveField("Completed", true), HaveField("CPULimited", false), HaveField("OOMKilled", false))
	outOfCPU   = And(HaveField("Status", sandbox.StatusTimeout), HaveField("TimedOut", true), HaveField("CPULimited", true), HaveField("Completed", false))
	outOfClock = And(HaveField("Status", sandbox.StatusTimeout), HaveField("CPULimited", false))
	outOfRAM   = And(HaveField("Status", sandbox.StatusMemoryLimit), HaveField("OOMKilled", true), HaveField("ExitCode", -1), HaveField("Completed", false))
)

// reusing opens the judge profile for runs that share a container.
func reusing(change func(*sandbox.Profile), runtime string) *sandbox.Sandbox {
	GinkgoHelper()
	profile := sandbox.Profiles()[1]
	change(&profile)
	return newBox(sandbox.Config{Profiles: []sandbox.Profile{profile}, Concurrency: 1, Reuse: []string{""}, Runtime: runtime})
}

var _ = Describe("A limit on CPU time", Ordered, ContinueOnFailure, func() {
	const limit = 200 * time.Millisecond
	var box *sandbox.Sandbox
	BeforeAll(func() { box = reusing(func(*sandbox.Profile) {}, "") })
	limited := func(code string) sandbox.Program { return sandbox.Program{Code: burning + code, CPULimit: limit} }

	DescribeTable("stops a program soon after it is passed by", func(code string) {
		result := run(box, limited(code+"\ntime.sleep(20)"))
		Expect(result).To(outOfCPU)
		Expect(result.CPU).To(BeNumerically(">", limit))
		Expect(result.CPU).To(BeNumerically("<", 3*limit))
	},
		Entry("one long call of C code", "sum(range(10**12))"),
		Entry("threads that have ended", "for _ in range(3): t = threading.Thread(target=burn, args=[0.08]); t.start(); t.join()"),
		Entry("children that were waited for", "for _ in range(3): os.wait() if os.fork() else os._exit(burn(0.08) or 0)"),
		Entry("children that nobody can wait for", "signal.signal(signal.SIGCHLD, signal.SIG_IGN)\nfor _ in range(3): os.fork() or os._exit(burn(0.08) or 0)"),
		Entry("an orphan", "if not os.fork(): os.setsid(); os.fork() and os._exit(0); burn(20)"),
	)

	It("holds for a command", func() {
		Expect(run(box, sandbox.Program{Command: "while :; do :; done", CPULimit: limit})).To(outOfCPU)
	})

	It("is passed by a program that ends between two looks", func() {
		Expect(run(box, sandbox.Program{Code: "pass", CPULimit: time.Microsecond})).To(outOfCPU)
	})

	It("counts neither sleep nor earlier runs", func() {
		Expect(run(box, limited("burn(0.12); time.sleep(0.3)"))).To(finishes)
	})

	It("leaves the clock to stop a program that sleeps, or that has a lower time limit", func() {
		for _, code := range []string{"time.sleep(20)", "burn(20)"} {
			Expect(run(box, sandbox.Program{Code: burning + code, CPULimit: 10 * time.Second, Timeout: limit})).To(outOfClock, code)
		}
	})

	It("stops a session's call, counts each call by itself, and keeps the variables", func() {
		session := openSession(box, "")
		Expect(run(session, limited("x = 7; burn(20)"))).To(And(outOfCPU, HaveField("StateLost", false)))
		Expect(run(session, limited("burn(0.12); x"))).To(And(finishes, HaveField("Value", "7")))
	})

	// The quota starves the program as a busy machine would, and does so on any machine.
	It("keeps the wait for a CPU off the clock, the host's too", func() {
		starved := reusing(func(p *sandbox.Profile) { p.CPUs, p.Timeout, p.Preload = 0.1, 500*time.Millisecond, nil }, "")
		program := sandbox.Program{Code: burning + "threading.Thread(target=burn, args=[0.28]).start()"}
		Expect(run(starved, program)).To(outOfClock)
		program.CPULimit = 500 * time.Millisecond
		Expect(run(starved, program)).To(And(finishes, HaveField("Duration", BeNumerically(">", 2500*time.Millisecond))))

		program.Code = burning + "ping(); burn(0.1); ping()"
		program.Tools = []sandbox.Tool{sandbox.NewTool("ping", "", func(context.Context, struct{}) (bool, error) { return true, nil })}
		Expect(run(starved, program)).To(finishes)
	})

	It("holds under gVisor", Label("gvisor"), func() {
		requireGVisor()
		program := sandbox.Program{Code: burning + "os.fork() or burn(20); time.sleep(20)", CPULimit: limit}
		Expect(run(reusing(func(*sandbox.Profile) {}, "runsc"), program)).To(outOfCPU)
	})

	It("is at most the profile's time limit", func() {
		Expect(box.Run(ctx, sandbox.Program{Code: "pass", CPULimit: time.Hour})).Error().To(refuses("cpu_limit_ms", "30000"))
	})
})

var _ = Describe("A lowered limit on memory", Ordered, ContinueOnFailure, func() {
	const (
		limit    = 64 << 20
		together = "for _ in range(3):\n    if not os.fork(): x = b'm' * (30 << 20); break\ntime.sleep(20)"
		peak     = "len(b'm' * (70 << 20))"
	)
	var box *sandbox.Sandbox
	BeforeAll(func() { box = reusing(func(*sandbox.Profile) {}, "") })
	limited := func(code string) sandbox.Program {
		return sandbox.Program{Code: "import mmap, os, time\n" + code, MemoryLimit: limit}
	}

	DescribeTable("is passed by", func(code string) { Expect(run(box, limited(code))).To(outOfRAM) },
		Entry("a short peak", peak),
		Entry("a peak just before os._exit", peak+"; os._exit(0)"),
		Entry("a child's peak", "os.wait() if os.fork() else os._exit("+peak+")"),
		Entry("processes that each keep within it", together),
		Entry("files in scratch", "for name in '/tmp/a', '/tmp/b', '/work/.c', '/work/.d': open(name, 'wb').write(bytes(17 << 20))\ntime.sleep(20)"),
	)

	It("stops a program long before the profile's limit", func() {
		result := run(box, limited("x = []\nwhile True: x.append(b'm' * (1 << 20)); time.sleep(0.001)"))
		Expect(result).To(And(outOfRAM, HaveField("PeakMemory", BeNumerically("<", 4*limit))))
	})

	DescribeTable("is not passed by", func(code string) { Expect(run(box, limited(code+"\ntime.sleep(0.05)"))).To(finishes) },
		Entry("a little less", "x = b'm' * (48 << 20)"),
		Entry("address space that is not used", "x = mmap.mmap(-1, 8 << 30, flags=mmap.MAP_PRIVATE, prot=0), bytes(500 << 20)"),
		Entry("pages that forks share", "x = b'm' * (40 << 20)\nfor _ in range(3): os.fork() or os._exit(time.sleep(9) or 0)"),
	)

	It("counts neither the input nor the preloads, even when no container was ready", func() {
		profile := sandbox.Profiles()[1]
		profile.Preload = []string{"asyncio", "http.server", "pydoc", "unittest.mock"}
		cold := newBox(sandbox.Config{Profiles: []sandbox.Profile{profile}})
		program := sandbox.Program{Code: "import asyncio, http.server, pydoc, time, unittest.mock; time.sleep(0.05)", MemoryLimit: 14 << 20}
		program.Files = []sandbox.File{{Name: "in", Content: make([]byte, 16<<20)}}
		Expect(run(cold, program)).To(And(finishes, HaveField("PeakMemory", BeNumerically(">", program.MemoryLimit))))
	})

	It("holds for each call of a session by itself", func() {
		session := openSession(box, "")
		Expect(run(session, sandbox.Program{Code: "x = len(b'm' * (100 << 20))"})).To(finishes)
		Expect(run(session, limited("x"))).To(And(finishes, HaveField("Value", fmt.Sprint(100<<20))))
		Expect(run(session, limited(peak))).To(outOfRAM)
	})

	It("holds under gVisor", Label("gvisor"), func() {
		requireGVisor()
		results := runAll(reusing(func(*sandbox.Profile) {}, "runsc"), limited(peak), limited(together), limited("x = b'm' * (30 << 20); time.sleep(0.05)"))
		Expect(results).To(HaveExactElements(outOfRAM, outOfRAM, finishes))
	})

	It("is at most the profile's", func() {
		Expect(box.Run(ctx, sandbox.Program{Code: "pass", MemoryLimit: 2 << 30})).Error().To(refuses("memory_limit_bytes", "1073741824"))
	})
})
