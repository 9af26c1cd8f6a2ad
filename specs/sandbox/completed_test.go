package sandbox_test

import (
	"maps"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox"
)

// endings says of each program whether it runs off the end of its code.
var endings = map[string]bool{
	"x = 1":            true,
	"# only a comment": true,
	"import sys\ntry: sys.exit(0)\nexcept SystemExit: pass":                                true,
	"for i in range(3):\n    if i == 1: break\nelse: exit()":                               true,
	"f = open('kept', 'w')":                                                                true,
	"import threading\nthreading.Thread(target=print).start()":                             true,
	"import os\nos.kill = os.getpid = None\nos.closerange(0, 1)":                           true,
	"import os, sys\nif not os.fork(): sys.exit()\nos.wait()":                              true,
	"import sys\nassert sys.getprofile() is None and not sys._getframe().f_back":           true,
	"import signal\nassert not signal.pthread_sigmask(signal.SIG_BLOCK, [])":               true,
	"import code\ncode.InteractiveInterpreter().runsource('1/0')":                          true,
	"import sys\nsys.exit(0)\nprint()":                                                     false,
	"raise SystemExit":                                                                     false,
	"import os\nos._exit(0)\nprint()":                                                      false,
	"import sys\ntry: sys.exit(0)\nfinally: print()":                                       false,
	"import sys\nglobals().clear()\nraise SystemExit":                                      false,
	"import sys\nsys.excepthook = lambda *_: sys.exit(0)\nassert False":                    false,
	"import atexit, os\natexit.register(os._exit, 0)\nassert False":                        false,
	"import os\nif os.fork(): os.wait(); os._exit(0)":                                      false,
	"import os\nos.execv('/bin/true', ['true'])":                                           false,
	"import unittest\nclass T(unittest.TestCase):\n def test(_): pass\nunittest.main()\n1": false,
	"assert False": false,
	"(":            false,
}

// expectEndings runs them all in a batch, after a change to each.
func expectEndings(box *sandbox.Sandbox, change func(*sandbox.Program)) {
	GinkgoHelper()
	var programs []sandbox.Program
	for _, code := range slices.Sorted(maps.Keys(endings)) {
		programs = append(programs, sandbox.Program{Code: code})
		change(&programs[len(programs)-1])
	}
	got := map[string]bool{}
	for i, result := range runAll(box, programs...) {
		got[programs[i].Code] = result.Completed
	}
	for code, want := range endings {
		Expect(got[code]).To(Equal(want), code)
	}
}

var _ = Describe("A result says whether the program ran to its last line", Ordered, ContinueOnFailure, func() {
	var box *sandbox.Sandbox
	BeforeAll(func() { box = newBox(sandbox.Config{Profiles: patient(), Concurrency: 1, Reuse: []string{""}}) })

	It("in a fork", func() { expectEndings(box, func(*sandbox.Program) {}) })
	It("with buffered output", func() { expectEndings(box, func(p *sandbox.Program) { p.Buffered = true }) })
	It("in a new interpreter", func() {
		expectEndings(box, func(p *sandbox.Program) { p.Env = map[string]string{"PYTHONHASHSEED": "0"} })
	})

	It("under gVisor", Label("gvisor"), func() {
		requireGVisor()
		programs := []sandbox.Program{{Code: "pass"}, {Code: "raise SystemExit"}}
		Expect(runAll(newBox(sandbox.Config{Runtime: "runsc"}), programs...)).To(HaveExactElements(HaveField("Completed", true), HaveField("Completed", false)))
	})

	It("which a command never does", func() {
		Expect(run(box, sandbox.Program{Command: "python3 -c pass"})).To(And(HaveField("Status", sandbox.StatusOK), HaveField("Completed", false)))
	})

	It("in a session", func() {
		session, err := box.Open(ctx, "")
		Expect(err).NotTo(HaveOccurred())
		for code, want := range map[string]bool{"x = 1": true, "raise SystemExit(0)": false, "1/0": false, "import os; os._exit(0)": false} {
			Expect(run(session, sandbox.Program{Code: code}).Completed).To(Equal(want), code)
		}
	})
})
