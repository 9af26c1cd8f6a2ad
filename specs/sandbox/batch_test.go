package sandbox_test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

// inspect prints all that one run could leave for the next.
const inspect = `
import builtins, json, os, resource, socket, sys
print([sorted(os.listdir(path)) for path in ("/work", "/tmp", "/dev/shm", "/dev/mqueue")], os.stat("/work").st_mode)
print([len(open("/proc/sysvipc/" + kind).readlines()) for kind in ("shm", "msg", "sem")])
print(sum(name.isdigit() for name in os.listdir("/proc")), repr(sys.stdin.read()), os.environ.get("LEFT"), sys.argv)
print(resource.getrlimit(resource.RLIMIT_NOFILE), os.nice(0), os.sched_getscheduler(0), hasattr(json, "left"))
socket.socket().bind(("127.0.0.1", 8000))
room = b"m" * (90 << 20)`

func containersOf(results []sandbox.Result) (containers []string) {
	for _, result := range results {
		containers = append(containers, result.Container)
	}
	slices.Sort(containers)
	return slices.Compact(containers)
}

var _ = Describe("A batch", func() {
	It("yields its outcomes in order from a few containers, and leaves none", func() {
		var programs []sandbox.Program
		for i := range 300 {
			programs = append(programs, sandbox.Program{Code: "import random; print(input()); print(random.random(), file=open(2, 'w'))", Stdin: fmt.Sprint(i)})
		}
		results, random := runAll(newBox(sandbox.Config{Concurrency: 3}), programs...), map[string]bool{}
		for i, result := range results {
			Expect(result.Stdout).To(Equal(fmt.Sprintln(i)))
			random[result.Stderr] = true
		}
		Expect(random).To(HaveLen(300))
		Expect(len(containersOf(results))).To(BeNumerically("~", 4, 2))
		Expect(harness.Containers(os.Getpid())).To(BeEmpty())
	})

	It("gives a bad program an error, and runs the rest in their own profiles", func() {
		programs := []sandbox.Program{{Code: "print(1)"}, {}, {Code: "print(len(b'm' * (200 << 20)))", Profile: "judge"}}
		var outcomes []sandbox.Outcome
		for outcome, err := range newBox(sandbox.Config{}).Batch(ctx, slices.Values(programs)) {
			Expect(err).NotTo(HaveOccurred())
			outcomes = append(outcomes, outcome)
		}
		Expect(outcomes).To(HaveExactElements(
			HaveField("Stdout", "1\n"), HaveField("Err", refuses("code", "")), HaveField("Stdout", "209715200\n"),
		))
	})

	Context("gives the next run a container as good as new", Ordered, ContinueOnFailure, func() {
		var (
			box   *sandbox.Sandbox
			first sandbox.Result
		)
		BeforeAll(func() {
			box = newBox(sandbox.Config{Concurrency: 1})
			first = run(box, sandbox.Program{Code: inspect})
			Expect(first.Status).To(Equal(sandbox.StatusOK), first.Stderr)
		})

		DescribeTable("after", func(code string, status sandbox.Status, sameContainer bool) {
			before := sandbox.Program{Code: code, Stdin: "unread", Args: []string{"left"}, Env: map[string]string{"LEFT": "1"}}
			if status == sandbox.StatusTimeout {
				before.Timeout = 500 * time.Millisecond
			}
			results := runAll(box, before, sandbox.Program{Code: inspect})
			Expect(results[0].Status).To(Equal(status), results[0].Stderr)
			Expect(results[1]).To(And(HaveField("Status", first.Status), HaveField("Stdout", first.Stdout), HaveField("OOMKilled", false)))
			Expect(results[0].Container == results[1].Container).To(Equal(sameContainer))
		},
			Entry("a memory kill", "b'm' * (200 << 20)", sandbox.StatusMemoryLimit, true),
			Entry("a flood", "while True: print('x' * 999)", sandbox.StatusOutputLimit, true),
			Entry("a fork loop that meets the time limit", "import os\nwhile True:\n    try: os.fork()\n    except OSError: pass", sandbox.StatusTimeout, true),
			Entry("litter, a daemon, a patched module and signals to PID 1", `
import json, os, subprocess
json.left = True
for path in ("/work", "/tmp", "/dev/shm"):
    os.makedirs(path + "/.a/b"); open(path + "/.a/b/c", "wb").write(bytes(7 << 20)); os.chmod(path + "/.a", 0)
os.open("/dev/mqueue/q", os.O_CREAT)
subprocess.Popen(["sleep", "60"], start_new_session=True)
for number in range(1, 32): os.kill(1, number)`, sandbox.StatusOK, true),
			Entry("System V memory", "import ctypes\nassert ctypes.CDLL(None).shmget(0, 60 << 20, 0o1600) >= 0", sandbox.StatusOK, false),
			Entry("lowered limits on PID 1", "import resource\nresource.prlimit(1, resource.RLIMIT_NOFILE, (0, 0))", sandbox.StatusOK, false),
			Entry("a lowered priority for PID 1", "import os\nos.setpriority(os.PRIO_PROCESS, 1, 5)", sandbox.StatusOK, false),
			Entry("a read-only /work", "import os\nos.chmod('/work', 0o500)", sandbox.StatusOK, false),
			Entry("a port left in TIME_WAIT", `
import socket
server = socket.create_server(("127.0.0.1", 8000))
client = socket.create_connection(("127.0.0.1", 8000))
server.accept()[0].close()`, sandbox.StatusOK, false),
		)
	})

	It("reads an endless input only so far ahead, and stops when its reader leaves", func() {
		var taken atomic.Int64
		endless := func(yield func(sandbox.Program) bool) {
			for yield(sandbox.Program{Code: "pass"}) {
				taken.Add(1)
			}
		}
		box := newBox(sandbox.Config{Concurrency: 2})
		for _, err := range box.Batch(ctx, endless) {
			Expect(err).NotTo(HaveOccurred())
			Eventually(taken.Load).Should(BeNumerically(">=", 256))
			Consistently(taken.Load, "300ms").Should(BeNumerically("<", 260))
			break
		}
		Expect(box.Stats()).To(HaveField("Containers", 0))
	})

	It("lets a single run in while its own long runs hold every slot, and ends when cancelled", func() {
		box := newBox(sandbox.Config{Concurrency: 1, Profiles: patient()})
		cancellable, cancel := context.WithCancel(ctx)
		defer cancel()
		ended := make(chan error, 1)
		go func() {
			for _, err := range box.Batch(cancellable, slices.Values(slices.Repeat([]sandbox.Program{{Code: "import time; time.sleep(100)"}}, 3))) {
				ended <- err
			}
		}()
		Eventually(box.Stats).Should(And(HaveField("Running", 1), HaveField("Waiting", 1)))
		Expect(printed(box, "print(1)")).To(Equal("1\n"))
		cancel()
		Eventually(ended).Should(Receive(MatchError(context.Canceled)))
		Expect(box.Stats()).To(HaveField("Containers", 0))
	})

	It("has a new container for every run under gVisor", Label("gvisor"), func() {
		requireGVisor()
		program := sandbox.Program{Code: "pass"}
		Expect(containersOf(runAll(newBox(sandbox.Config{Concurrency: 1, Runtime: "runsc"}), program, program))).To(HaveLen(2))
	})
})

var _ = Describe("A caller that may reuse containers", func() {
	It("shares one among its own runs, and with no other caller", func() {
		box := newBox(sandbox.Config{Reuse: []string{"a", "b"}})
		as := func(caller string) sandbox.Result {
			result, err := box.Run(sandbox.WithCaller(ctx, caller), sandbox.Program{Code: "pass"})
			Expect(err).NotTo(HaveOccurred())
			return result
		}
		first, other, plain, second := as("a"), as("b"), as("c"), as("a")
		Expect(second).To(And(HaveField("Container", first.Container), HaveField("Cleanup", sandbox.CleanupUnchecked)))
		Expect(containersOf([]sandbox.Result{first, other, plain})).To(HaveLen(3))
		Expect(plain.Cleanup).To(Equal(sandbox.CleanupConfirmed))
	})

	It("gets a new one after a thousand runs at most", func() {
		box := newBox(sandbox.Config{Reuse: []string{""}, Profiles: sandbox.Profiles()[1:2]})
		runs, last := 0, sandbox.Result{}
		for ; last.Cleanup == sandbox.CleanupUnchecked && runs <= 1000; runs++ {
			last = run(box, sandbox.Program{Code: "pass"})
		}
		Expect(runs).To(BeNumerically("<=", 1000))
		Expect(exists(last.Container)).To(BeFalse())
	})
})

var _ = DescribeTable("A result", func(status sandbox.Status, stdout, expected string, passes bool) {
	Expect(sandbox.Result{Status: status, Stdout: stdout}.Passes(expected)).To(Equal(passes))
},
	Entry("passes whatever whitespace ends its lines and its text", sandbox.StatusOK, "a \nb\n\n", "a\r\nb", true),
	Entry("does not pass with other indentation", sandbox.StatusOK, " a\n", "a\n", false),
	Entry("does not pass with a blank line inside", sandbox.StatusOK, "a\n\nb\n", "a\nb\n", false),
	Entry("does not pass if the program failed", sandbox.StatusError, "a\n", "a\n", false),
)
