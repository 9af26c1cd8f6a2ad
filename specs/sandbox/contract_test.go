package sandbox_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

const outputCap = 64 << 10

// Each runner has one slot and no queue.
var _ = DescribeTableSubtree("A runner", Ordered, ContinueOnFailure, func(open func() sandbox.Runner) {
	var runner sandbox.Runner
	BeforeAll(func() { runner = open() })

	It("runs a program, and proves its container gone", func() {
		result := run(runner, sandbox.Program{Code: "import math; print(math.factorial(5))"})
		Expect(result).To(And(
			HaveField("Status", sandbox.StatusOK), HaveField("Stdout", "120\n"), HaveField("Stderr", ""), HaveField("ExitCode", 0),
			HaveField("TimedOut", false), HaveField("Cleanup", sandbox.CleanupConfirmed), HaveField("Image", HavePrefix("sha256:")),
		))
		Expect(exists(result.Container)).To(BeFalse())
	})

	It("reports an exception", func() {
		Expect(run(runner, sandbox.Program{Code: "raise ValueError('no')"})).To(And(
			HaveField("Status", sandbox.StatusError), HaveField("ExitCode", 1), HaveField("Stderr", HaveSuffix("ValueError: no\n")),
		))
	})

	It("names the signal that ended a program", func() {
		Expect(run(runner, sandbox.Program{Code: "import os; os.kill(os.getpid(), 11)"})).To(And(
			HaveField("Status", sandbox.StatusKilled), HaveField("ExitCode", -1), HaveField("Signal", "SIGSEGV"),
		))
	})

	It("stops a program at its time limit, whatever signals it ignores", func() {
		result := run(runner, sandbox.Program{Timeout: 1500 * time.Millisecond, Code: `
import _signal as signal
print("begun")
for number in (signal.SIGTERM, signal.SIGINT): signal.signal(number, signal.SIG_IGN)
while True: pass`})
		Expect(result).To(And(
			HaveField("Status", sandbox.StatusTimeout), HaveField("TimedOut", true), HaveField("Stdout", "begun\n"),
			HaveField("Duration", BeNumerically(">=", 1500*time.Millisecond)), HaveField("Cleanup", sandbox.CleanupConfirmed),
		))
	})

	It("kills a program at the memory limit, and not one under it", func() {
		Expect(run(runner, sandbox.Program{Code: "kept = b'm' * (50 << 20)\nprint('under')\nmore = b'm' * (90 << 20)\nprint('over')"})).To(And(
			HaveField("Status", sandbox.StatusMemoryLimit), HaveField("OOMKilled", true), HaveField("Stdout", "under\n"),
			HaveField("Cleanup", sandbox.CleanupConfirmed),
		))
	})

	It("has no network", func() {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(listener.Close)
		Expect(printed(runner, fmt.Sprintf(`
import socket
print([name for _, name in socket.if_nameindex()], socket.socket().connect_ex(("127.0.0.1", %d)) != 0)`,
			listener.Addr().(*net.TCPAddr).Port))).To(Equal("['lo'] True\n"))
	})

	It("has a read-only root, even where anyone may write", func() {
		Expect(printed(runner, `
import errno, os
print(oct(os.stat("/var/tmp").st_mode & 0o777))
try: open("/var/tmp/note", "w")
except OSError as error: print(errno.errorcode[error.errno])`)).To(Equal("0o777\nEROFS\n"))
	})

	It("sees no path of the host", func() {
		path := filepath.Join(GinkgoT().TempDir(), "secret")
		Expect(os.WriteFile(path, []byte("x"), 0o644)).To(Succeed())
		Expect(printed(runner, fmt.Sprintf(`
import os
for path in (%q, "/var/run/docker.sock"):
    try: os.stat(path)
    except FileNotFoundError: print("absent")`, path))).To(Equal("absent\nabsent\n"))
	})

	It("is not root, has no capabilities and can gain no privileges", func() {
		Expect(printed(runner, `
import ctypes, os
status = dict(line.split(":", 1) for line in open("/proc/self/status"))
print(os.getresuid(), os.getresgid(), [int(status[name], 16) for name in ("CapEff", "CapPrm", "CapBnd")])
print(ctypes.CDLL(None).prctl(39, 0, 0, 0, 0))  # PR_GET_NO_NEW_PRIVS`,
		)).To(Equal("(65534, 65534, 65534) (65534, 65534, 65534) [0, 0, 0]\n1\n"))
	})

	DescribeTable("caps a flood", func(code string, stdout, stderr OmegaMatcher) {
		result := run(runner, sandbox.Program{Code: "import sys\nwhile True: " + code})
		Expect(result).To(And(HaveField("Status", sandbox.StatusOutputLimit), HaveField("OutputLimited", true), HaveField("TimedOut", false)))
		Expect(len(result.Stdout) + len(result.Stderr)).To(Equal(outputCap))
		Expect(result.Stdout).To(stdout)
		Expect(result.Stderr).To(stderr)
	},
		Entry("of stdout", "print('o' * 999)", HaveLen(outputCap), BeEmpty()),
		Entry("of stderr", "print('e' * 999, file=sys.stderr)", BeEmpty(), HaveLen(outputCap)),
		Entry("of both, each under the cap alone", "print('o' * 40000); print('e' * 40000, file=sys.stderr); break", Not(BeEmpty()), Not(BeEmpty())),
	)

	It("limits the processes", func() {
		var count int
		_, err := fmt.Sscan(printed(runner, `
import _thread, time
count = 0
try:
    for count in range(100): _thread.start_new_thread(time.sleep, (60,))
except RuntimeError: pass
print(count)`), &count)
		Expect(err).NotTo(HaveOccurred())
		Expect(count).To(BeNumerically("~", 62, 2))
	})

	It("limits the CPU", func() {
		// Work, not CPU time, since gVisor counts the time that it is throttled too.
		result := run(runner, sandbox.Program{Code: `
import time
stalled, last = 0.0, time.monotonic()
end = last + 1.5
while last < end:
    now = time.monotonic()
    stalled, last = stalled + (now - last > 0.002) * (now - last), now
print(stalled > 0.5)`})
		Expect(result.Stdout).To(Equal("True\n"))
	})

	It("carries input in and files out", func() {
		result := run(runner, sandbox.Program{
			Code:  "import os, sys\nopen('out.bin', 'wb').write(sys.stdin.buffer.read() + open('dir/表.bin', 'rb').read())\nprint(sys.argv[1:], os.environ['NOTE'])",
			Stdin: "\xff\x00", Args: []string{"a b", "-c"}, Env: map[string]string{"NOTE": "é"}, Files: []sandbox.File{file("dir/表.bin", "\xfe\r\n")},
		})
		Expect(result.Stdout).To(Equal("['a b', '-c'] é\n"))
		Expect(result.Files).To(Equal([]sandbox.File{file("out.bin", "\xff\x00\xfe\r\n")}))
		Expect(strings.Fields(printed(runner, "import os; print(*os.listdir('/work'), *os.listdir('/tmp'))"))).To(ConsistOf("main.py"))
	})

	It("refuses a second program while the first runs, and takes one once that is cancelled", func() {
		stop := occupy(ctx, runner)
		_, err := runner.Run(ctx, sandbox.Program{Code: "pass"})
		Expect(err).To(MatchError(sandbox.ErrBusy))
		Expect(stop()).To(MatchError(ContainSubstring("context canceled")))
		Eventually(runner.Run).WithArguments(ctx, sandbox.Program{Code: "print(1)"}).Should(HaveField("Stdout", "1\n"))
	})
},
	Entry("with no pool", func() sandbox.Runner { return newBox(sandbox.Config{Concurrency: 1, Queue: sandbox.None}) }),
	Entry("with a pool", func() sandbox.Runner { return newBox(sandbox.Config{Concurrency: 1, Queue: sandbox.None, Pool: 1}) }),
	Entry("behind a gateway and a worker", func() sandbox.Runner {
		return behindAGateway("BRZ_CONCURRENCY=1", "BRZ_QUEUE=0")
	}),
	Entry("under gVisor", Label("gvisor"), func() sandbox.Runner {
		requireGVisor()
		return newBox(sandbox.Config{Concurrency: 1, Queue: sandbox.None, Runtime: "runsc"})
	}),
)

func requireGVisor() {
	runtimes := harness.Program("docker", "info", "--format", "{{json .Runtimes}}").Succeeds()
	harness.Require(strings.Contains(runtimes, `"runsc"`), "runsc as a runtime of the engine")
}
