package deploy_test

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

const (
	installed     = "/usr/local/bin/brz"
	addWorkerUser = "id brz-worker || useradd --system --user-group --no-log-init --no-create-home --shell /usr/sbin/nologin brz-worker"
)

func beRefused(reason string) types.GomegaMatcher {
	return And(HaveField("Code", 126), HaveField("Stderr", And(HavePrefix("brz gate: refused"), ContainSubstring(reason))))
}

// libraryRun returns the words after `docker` with which the library starts a container.
func libraryRun() []string {
	GinkgoHelper()
	record := filepath.Join(GinkgoT().TempDir(), "words")
	wrapper := harness.DockerWrapper(`if [[ $1 == run ]]; then printf '%s\n' "$@" >"` + record + `"; fi`)
	// The owner that the words name stays alive, or any other brz would sweep their container away.
	Expect(harness.Worker("BRZ_DOCKER="+wrapper).Post("/v1/execute", harness.Object{"code": "pass"}).Field("cleanup_success")).To(BeTrue())
	return strings.Split(strings.TrimSuffix(read(record), "\n"), "\n")
}

var _ = Describe("A worker with no privilege but the shipped sudo rule", Ordered, ContinueOnFailure, Label("root", "docker"), func() {
	var (
		machine host
		worker  *harness.Server
		run     []string
	)
	asWorker := func(words ...string) harness.Command {
		return machine.on(harness.Program("setpriv", append([]string{"--reuid=brz-worker", "--regid=brz-worker", "--clear-groups"}, words...)...)).
			Env("BRZ_DOCKER=sudo -n brz gate", "BRZ_POOL=0", "BRZ_WORKER_TOKEN="+harness.Token)
	}
	gate := func(args ...string) harness.Output {
		return asWorker(append([]string{"sudo", "-n", "brz", "gate"}, args...)...).Run()
	}
	configure := func(name, content string) {
		write(machine.path("/etc/brz/"+name), content)
		DeferCleanup(os.RemoveAll, machine.path("/etc/brz"))
	}
	replacing := func(flag, value string) []string {
		Expect(run).To(ContainElement(flag))
		at := slices.Index(run, flag) + 1
		return slices.Replace(slices.Clone(run), at, at+1, value)
	}
	adding := func(words ...string) []string {
		return slices.Insert(slices.Clone(run), slices.Index(run, "--rm"), words...)
	}
	const beforeTheLimit = 25 * time.Second // of the judge profile, which would end the run anyway
	startEndless := func() *harness.Stream {
		events := worker.Stream("/v1/execute", harness.Object{"code": "import time\nprint('started')\ntime.sleep(60)", "profile": "judge"})
		events.Until("stdout")
		Expect(worker.Containers()).To(HaveLen(1))
		return events
	}
	info := []string{"info", "--format", "{{json .}}"}

	BeforeAll(func() {
		harness.RequireImage("brz-default")
		harness.RequireProgram("sudo")
		machine = newHost()
		machine.sh(addWorkerUser+`
			install -m 0755 "$1" `+installed+`
			install -m 0440 "$2" "$3" /etc/sudoers.d/`, harness.Binary(), example("host/sudoers"), example("host/sudoers-quiet"))
		// A binary with the race detector would sleep for a second at each exit.
		write(machine.path("/etc/sudoers.d/race"), "Defaults:brz-worker env_keep += GORACE\n")

		worker = harness.StartServer(asWorker(installed, "worker").Env("BRZ_PROFILES=default,judge"),
			machine.client("http://127.0.0.1:8081", harness.Token, nil))
		run = libraryRun()
	})

	It("can neither open the engine's socket nor run anything else as root", func() {
		Expect(asWorker("test", "-S", "/run/docker.sock").Run().Code).To(BeZero())
		Expect(asWorker("test", "-w", "/run/docker.sock").Run().Code).To(Equal(1))
		for _, words := range [][]string{{"true"}, {installed, "version"}, {installed, "gateway", "--help"}, {"BRZ_RUNTIME=other", installed, "gate", "info"}} {
			out := asWorker(append([]string{"sudo", "-n"}, words...)...).Run()
			Expect(out).To(And(HaveField("Code", 1), HaveField("Stdout", ""), HaveField("Stderr", ContainSubstring("sudo: "))), "%q", words)
		}
	})

	It("is refused by the gate when it passes `gate x` as one argument, which sudo's rule matches", func() {
		Expect(asWorker("sudo", "-n", "brz", "gate x", "--help").Run()).To(beRefused(""))
	})

	It("runs a program through the gate and confirms that its container is gone", func() {
		result := worker.Post("/v1/execute", harness.Object{"code": "import os; print(os.getuid(), input())", "stdin": "in"})
		Expect(result.Field("stdout")).To(Equal("65534 in\n"))
		Expect(result.Field("cleanup_success")).To(BeTrue())
		Expect(worker.Containers()).To(BeEmpty())
		Expect(worker.Get("/readyz").Status).To(Equal(http.StatusOK))
	})

	It("stops a run whose caller hangs up, though it cannot signal root's process", func() {
		startEndless().Close()
		Eventually(worker.Containers, beforeTheLimit).Should(BeEmpty())
	})

	It("may make the very docker run call that the library makes", func() {
		// With no supervisor on its input, the bootstrap fails inside the container.
		Expect(gate(run...)).To(And(HaveField("Code", 1), HaveField("Stderr", ContainSubstring("ValueError"))))
	})

	DescribeTable("is refused by the gate when it asks for",
		func(args func() []string) { Expect(gate(args()...)).To(beRefused("")) },
		Entry("a run as root", func() []string { return replacing("--user", "0:0") }),
		Entry("a run with more memory", func() []string { return replacing("--memory", "129m") }),
		Entry("a run of another program", func() []string { return replacing("--entrypoint", "true") }),
		Entry("a run with a capability", func() []string { return adding("--cap-add", "CHOWN") }),
		Entry("a run with a host folder", func() []string { return adding("--volume", GinkgoT().TempDir()+":/mnt:ro") }),
		Entry("a build", func() []string { return []string{"build", GinkgoT().TempDir()} }),
		Entry("a listing of every container", func() []string { return []string{"ps", "-a"} }),
		Entry("one of brz's own options, such as --version", func() []string { return []string{"--version"} }),
	)

	It("cannot remove a container that brz did not label, whatever its name", func() {
		name := run[slices.Index(run, "--name")+1]
		harness.Program("docker", "create", "--network", "none", "--name", name, "brz-default", "true").Succeeds()
		DeferCleanup(func() { harness.Program("docker", "rm", "-f", name).Succeeds() })

		gate("rm", "-f", name)
		harness.Program("docker", "container", "inspect", name).Succeeds()
	})

	It("cannot start more containers than the gate's max_containers", func() {
		session := worker.Post("/v1/sessions", harness.Object{})
		DeferCleanup(func() { worker.Do(http.MethodDelete, "/v1/sessions/"+session.Field("id").(string), nil) })
		Expect(worker.Containers()).To(HaveLen(1))

		configure("gate.toml", "max_containers = 1\n")
		Expect(gate(run...)).To(beRefused("containers"))
	})

	It("gets the limits in root's profile file, and not those of a file of its own", func() {
		const profiles = "\ufeff[default]\r\nmemory = \"96MiB\"\r\n"
		write(machine.path("/etc/own.toml"), profiles)
		program := asWorker(installed, "run", "-").Env("BRZ_PROFILE_FILE=/etc/own.toml")
		Expect(program.Stdin("print('ran')").Run()).To(And(HaveField("Code", 125), HaveField("Stderr", ContainSubstring("brz gate: refused"))))

		configure("profiles.toml", profiles)
		Expect(program.Stdin("print('ran')").Succeeds()).To(Equal("ran\n"))
		Expect(gate(run...)).To(beRefused(""))
	})

	It("gets the runtime that root names, and no other", func() {
		configure("gate.toml", "runtime = \"runsc\"\n")
		Expect(gate(run...)).To(And(HaveField("Code", BeElementOf(125, 126)), HaveField("Stderr", HavePrefix("brz gate:"))))
	})

	DescribeTable("is refused everything while /etc/brz has",
		func(change, reason string) {
			configure("profiles.toml", "")
			configure("gate.toml", "")
			Expect(gate(info...).Code).To(BeZero())
			machine.sh("cd /etc/brz; " + change)
			Expect(gate(info...)).To(beRefused(reason))
		},
		Entry("a file that the worker owns", "chown brz-worker profiles.toml", "/etc/brz/profiles.toml must be root's"),
		Entry("a file that a group may write", "chmod g+w gate.toml", "/etc/brz/gate.toml must be root's"),
		Entry("write permission for everyone", "rm ./*; chmod o+w .", "/etc/brz must be root's"),
		Entry("a link", "ln -sf gate.toml profiles.toml", "is a link"),
	)

	It("is told of a mistake in the gate's settings", func() {
		configure("gate.toml", "# the cap\nmax_container = 4\n")
		Expect(gate(info...)).To(beRefused("/etc/brz/gate.toml, line 2: "))
	})

	It("cannot influence the gate through environment variables, even if sudo passed them on", func() {
		dir := GinkgoT().TempDir()
		write(dir+"/.docker/config.json", `{"currentContext": "absent"}`)
		wrong := harness.DockerWrapper("exit 42")
		out := machine.on(harness.Program("env", slices.Concat([]string{
			"PATH=" + filepath.Dir(wrong), "HOME=" + dir, "DOCKER_CONFIG=" + dir + "/.docker", "DOCKER_HOST=unix://" + dir + "/absent",
			"BRZ_DOCKER=" + wrong, "BRZ_PROFILE_FILE=" + dir + "/absent", installed, "gate",
		}, info)...)).Succeeds()
		Expect(harness.Body(out).Field("NCPU")).To(BeNumerically(">", 0))
	})

	It("leaves no container when it is killed in the middle of a run", func() {
		startEndless()
		worker.Kill()
		Eventually(worker.Containers, beforeTheLimit).Should(BeEmpty())
	})
})
