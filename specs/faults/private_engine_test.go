package faults_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

// engine is a dockerd of the spec's own, which it may hang and stop. It has its own containerd,
// folders and socket, and a network namespace in which it cannot touch the host's bridge or firewall.
type engine struct {
	folder string
	*harness.Process
}

func newEngine() *engine {
	GinkgoHelper()
	harness.RequireRoot()
	for _, program := range []string{"dockerd", "containerd", "unshare", "setpriv"} {
		harness.RequireProgram(program)
	}
	folder, err := os.MkdirTemp("", "brz-engine") // short, since it holds sockets
	Expect(err).NotTo(HaveOccurred())
	e := &engine{folder: folder}
	DeferCleanup(e.erase)
	flag(e.path("daemon.json")).set("{}")
	flag(e.path("containerd.toml")).set("version = 2\ndisabled_plugins = ['io.containerd.grpc.v1.cri', 'io.containerd.internal.v1.opt']\n")

	daemon("containerd", "--config", e.path("containerd.toml"), "--address", e.path("containerd.sock"),
		"--root", e.path("containerd-data"), "--state", e.path("containerd-state")).Start()
	Eventually(e.path("containerd.sock")).Should(BeAnExistingFile())
	e.start()
	DeferCleanup(func() { e.stop() })
	harness.Program("bash", "-o", "pipefail", "-c", `docker save brz-default | docker --host "$0" load`, e.host()).Succeeds()
	return e
}

// daemon ends with the suite, even if that is killed.
func daemon(name string, args ...string) harness.Command {
	return harness.Program(name, args...).Under("setpriv", "--pdeathsig", "TERM", "unshare", "--net")
}

func (e *engine) path(name string) string { return filepath.Join(e.folder, name) }
func (e *engine) host() string            { return "unix://" + e.path("docker.sock") }

// setting points brz at this engine.
func (e *engine) setting() string { return "BRZ_DOCKER=docker --host " + e.host() }

func (e *engine) docker(args ...string) harness.Command {
	return harness.Program("docker", append([]string{"--host", e.host()}, args...)...)
}

func (e *engine) containers() []string {
	GinkgoHelper()
	return strings.Fields(e.docker("ps", "--all", "--format", "{{.Names}}").Succeeds())
}

// start outlasts the spec that calls it, so it registers no cleanup.
func (e *engine) start() {
	GinkgoHelper()
	e.Process = daemon("dockerd", "--config-file", e.path("daemon.json"), "--host", e.host(), "--pidfile", e.path("docker.pid"),
		"--data-root", e.path("data"), "--exec-root", e.path("run"), "--containerd", e.path("containerd.sock"),
		"--bridge=none", "--iptables=false", "--ip-forward=false", "--ip-masq=false").Detach()
	Eventually(func() (int, error) {
		if e.ExitCode() != -1 {
			return 0, StopTrying("dockerd ended")
		}
		return e.docker("version").Run().Code, nil
	}).Should(BeZero(), e.Logs)
}

func (e *engine) stop() {
	GinkgoHelper()
	e.Signal(syscall.SIGCONT)
	e.Stop()
}

// erase also undoes the mounts of a dockerd that was killed.
func (e *engine) erase() {
	mounts := strings.Split(flag("/proc/self/mounts").text(), "\n")
	for i := len(mounts) - 1; i >= 0; i-- {
		if words := strings.Fields(mounts[i]); len(words) > 1 && strings.HasPrefix(words[1], e.folder+"/") {
			Expect(syscall.Unmount(words[1], 0)).To(Succeed())
		}
	}
	Expect(os.RemoveAll(e.folder)).To(Succeed())
}
