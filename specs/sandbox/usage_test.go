package sandbox_test

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var _ = Describe("A run", func() {
	It("is charged the CPU and the memory of a child that the program never waited for", func() {
		result := run(newBox(sandbox.Config{}), sandbox.Program{Code: `
import os, time
done, tell = os.pipe()
if not os.fork():
    kept = b"m" * (60 << 20)
    while time.process_time() < 0.4: pass
    os.write(tell, b"."); time.sleep(60)
os.read(done, 1)`})
		Expect(result.CPU).To(BeNumerically(">=", 400*time.Millisecond))
		Expect(result.CPU).To(BeNumerically("<=", result.Duration/2+100*time.Millisecond), "the quota is half a core")
		Expect(result.PeakMemory).To(BeNumerically("~", 70<<20, 10<<20))
	})

	It("is stopped after ten seconds by default", func() {
		result := run(newBox(sandbox.Config{}), sandbox.Program{Code: "import time\ntime.sleep(9); print('nine'); time.sleep(4); print('thirteen')"})
		Expect(result).To(And(HaveField("Status", sandbox.StatusTimeout), HaveField("Stdout", "nine\n")))
	})

	// The host may have cgroup v1, so a folder of the spec's stands in for the container's cgroup.
	It("is reported as out of memory only if cgroup v2 counted a kill during it", func() {
		cgroup := GinkgoT().TempDir()
		count := func(kills int) {
			events := fmt.Appendf(nil, "low 0\nhigh 0\nmax 9\noom 9\noom_kill %d\noom_group_kill 0\n", kills)
			Expect(os.WriteFile(filepath.Join(cgroup, "memory.events"), events, 0o644)).To(Succeed())
		}
		count(3)
		Expect(os.Chmod(cgroup, 0o755)).To(Succeed())
		box := newBox(sandbox.Config{Reuse: []string{""}, Docker: []string{
			harness.DockerWrapper(`if [[ $1 == run ]]; then set -- run -v ` + cgroup + `:/sys/fs/cgroup:ro "${@:2}"; fi`),
		}})
		Expect(run(box, sandbox.Program{Code: "import os; os.kill(os.getpid(), 9)"})).To(And(HaveField("Status", sandbox.StatusKilled), HaveField("OOMKilled", false)))

		running := make(chan string, 1)
		go func() {
			defer GinkgoRecover()
			<-running
			count(4)
		}()
		Expect(run(box, sandbox.Program{Stdout: channelWriter(running), Code: `
import os, time
print(end=".")
while "oom_kill 4" not in open("/sys/fs/cgroup/memory.events").read(): time.sleep(0.01)
os.kill(os.getpid(), 9)`})).To(And(HaveField("Status", sandbox.StatusMemoryLimit), HaveField("OOMKilled", true)))
	})
})
