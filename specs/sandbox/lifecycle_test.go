package sandbox_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var _ = Describe("A sandbox", func() {
	It("serves from its pool, and fills it again", func() {
		box := newBox(sandbox.Config{Pool: 2})
		Eventually(box.Stats).Should(HaveField("Ready", 2))
		pooled := harness.Containers(os.Getpid())
		result := run(box, sandbox.Program{Code: "pass", SkipCleanupWait: true})
		Expect(result).To(And(HaveField("Container", BeElementOf(pooled)), HaveField("Cleanup", sandbox.CleanupUnchecked)))
		Eventually(box.Stats).Should(And(HaveField("Ready", 2), HaveField("Containers", 2)))
		Expect(exists(result.Container)).To(BeFalse())
	})

	It("removes its pool, a session and a run under way when it is closed, and then refuses calls", func() {
		box := newBox(sandbox.Config{Pool: 1, Profiles: patient()})
		openSession(box, "")
		stop := occupy(ctx, box)
		Expect(box.Close()).To(Succeed())
		Expect(harness.Containers(os.Getpid())).To(BeEmpty())
		Expect(stop()).To(MatchError(sandbox.ErrUnavailable))
		Expect(box.Close()).To(Succeed())
		_, err := box.Run(ctx, sandbox.Program{Code: "pass"})
		Expect(err).To(MatchError(sandbox.ErrUnavailable))
		Expect(box.Ready(ctx)).To(MatchError(sandbox.ErrUnavailable))
	})

	It("does not claim a cleanup that the engine cannot confirm, and keeps asking", func() {
		down := filepath.Join(GinkgoT().TempDir(), "down")
		box := newBox(sandbox.Config{Docker: []string{harness.DockerWrapper(`if [[ $1 != run && -e ` + down + ` ]]; then exit 1; fi`)}})
		Expect(os.WriteFile(down, nil, 0o600)).To(Succeed())
		Expect(run(box, sandbox.Program{Code: "print(1)"})).To(And(HaveField("Stdout", "1\n"), HaveField("Cleanup", sandbox.CleanupFailed)))
		Expect(box.Stats()).To(And(HaveField("Containers", 1), HaveField("CleanupFailures", int64(1))))
		Expect(os.Remove(down)).To(Succeed())
		Eventually(box.Stats).Should(HaveField("Containers", 0))
	})

	It("removes a container by name where --rm does not", func() {
		box := newBox(sandbox.Config{Docker: []string{harness.DockerWrapper(`set -- "${@/#--rm/--rm=false}"`)}})
		result := run(box, sandbox.Program{Code: "pass"})
		Expect(result.Cleanup).To(Equal(sandbox.CleanupConfirmed))
		Expect(exists(result.Container)).To(BeFalse())
	})

	It("removes the containers that a dead process left, but not a live process's or another host's", func() {
		live := newBox(sandbox.Config{})
		own := run(openSession(live, ""), sandbox.Program{Code: "pass"}).Container
		label := harness.Program("docker", "inspect", "--format", `{{index .Config.Labels "brz.owner"}}`, own).Succeeds()
		owner := strings.Split(strings.TrimSpace(label), "-") // the host, the pid, its start, a random part
		ended := exec.Command("true")
		Expect(ended.Run()).To(Succeed())

		leave := func(number int, host string, pid any, start string) string {
			name := fmt.Sprintf("brz-%010x%02x", os.Getpid(), number)
			harness.Program("docker", "create", "--name", name, "--network", "none", "--label", "brz",
				"--label", fmt.Sprintf("brz.owner=%s-%v-%s-00000000", host, pid, start), "brz-default", "true").Succeeds()
			DeferCleanup(func() { harness.Program("docker", "rm", "-f", name).Run() })
			return name
		}
		dead, foreign := leave(1, owner[0], ended.Process.Pid, owner[2]), leave(2, "000000000000", ended.Process.Pid, owner[2])
		replaced := leave(3, owner[0], owner[1], "1") // a process that had this one's id before

		newBox(sandbox.Config{})
		Eventually(func() []bool { return []bool{exists(dead), exists(replaced)} }).Should(HaveEach(false))
		Expect([]bool{exists(own), exists(foreign)}).To(HaveEach(true))
	})

	It("keeps pooled, reused and sessions' containers within one memory budget", func() {
		const twoContainers = `s/"MemTotal":[0-9]+/"MemTotal":400000000/`
		box := newBox(sandbox.Config{Pool: 4, Reuse: []string{"a", "b"}, Docker: []string{
			harness.DockerWrapper(`if [[ $1 == info ]]; then docker "$@" | sed -E '` + twoContainers + `'; exit; fi`),
		}})
		Eventually(box.Stats).Should(HaveField("Ready", 2))
		openSession(box, "")
		_, err := box.Open(ctx, "")
		Expect(err).To(And(MatchError(sandbox.ErrBusy), MatchError(ContainSubstring("no memory"))))
		for _, caller := range []string{"a", "b", "c"} {
			Expect(box.Run(sandbox.WithCaller(ctx, caller), sandbox.Program{Code: "pass"})).To(HaveField("Status", sandbox.StatusOK))
			Expect(box.Stats().Containers).To(BeNumerically("<=", 2))
		}
	})
})
