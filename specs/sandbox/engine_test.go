package sandbox_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var _ = Describe("The engine", func() {
	It("is given the fixed docker run flags first, and none of the program's code or input", func() {
		log := filepath.Join(GinkgoT().TempDir(), "log")
		box := newBox(sandbox.Config{Docker: []string{harness.DockerWrapper(`if [[ $1 == run ]]; then echo "$@" > ` + log + `; fi`)}})
		result := run(box, sandbox.Program{Code: "# hush", Stdin: "hush", Args: []string{"hush"}, Env: map[string]string{"A": "hush"}})
		words, err := os.ReadFile(log)
		Expect(err).NotTo(HaveOccurred())
		Expect(string(words)).To(And(
			HavePrefix("run --network none --read-only --cap-drop ALL --security-opt no-new-privileges --memory 128m --cpus 0.5 --pids-limit 64 "),
			ContainSubstring(" "+result.Image+" "), Not(ContainSubstring("hush")), Not(MatchRegexp(" (-v|--volume|--mount) ")),
		))

		info, err := box.Info(ctx)
		Expect(err).NotTo(HaveOccurred())
		shown, _, _ := strings.Cut(strings.Join(info.Profiles[0].Command[1:], " "), "brz-NAME")
		Expect(string(words)).To(HavePrefix(shown + result.Container))
	})

	It("is asked through one process, which is started again if it ends, and is gone at Close", func() {
		docker, err := exec.LookPath("docker")
		Expect(err).NotTo(HaveOccurred())
		log := filepath.Join(GinkgoT().TempDir(), "log")
		spy := harness.DockerWrapper(`echo "$1 $$" >>` + log + `; exec ` + docker + ` "$@"`)
		GinkgoT().Setenv("PATH", filepath.Dir(spy)+":"+os.Getenv("PATH"))
		started := func(command string) (pids []int) {
			lines, _ := os.ReadFile(log)
			for _, found := range regexp.MustCompile(`(?m)^(?:`+command+`) (\d+)`).FindAllStringSubmatch(string(lines), -1) {
				pid, _ := strconv.Atoi(found[1])
				pids = append(pids, pid)
			}
			return pids
		}
		box := newBox(sandbox.Config{})
		Expect(run(box, sandbox.Program{Code: "pass"}).Cleanup).To(Equal(sandbox.CleanupConfirmed))
		Expect(started("system")).To(HaveLen(1))
		Expect(started("info|image|ps")).To(BeEmpty())

		Expect(syscall.Kill(started("system")[0], syscall.SIGKILL)).To(Succeed())
		Expect(run(box, sandbox.Program{Code: "pass"}).Cleanup).To(Equal(sandbox.CleanupConfirmed))
		Expect(box.Close()).To(Succeed())
		Expect(started("system")).To(HaveLen(2))
		Expect(syscall.Kill(started("system")[1], 0)).To(MatchError(syscall.ESRCH))
	})

	It("that confirms a removal is the one that ran the container, after the client's context has changed", func() {
		docker, err := exec.LookPath("docker")
		Expect(err).NotTo(HaveOccurred())
		host := strings.TrimSpace(harness.Program(docker, "context", "inspect", "--format", "{{.Endpoints.docker.Host}}").Succeeds())
		config := GinkgoT().TempDir()
		GinkgoT().Setenv("DOCKER_CONFIG", config)
		GinkgoT().Setenv("DOCKER_CONTEXT", "")
		GinkgoT().Setenv("DOCKER_HOST", "")
		use := func(context string) {
			Expect(exec.Command(docker, "context", "create", context, "--docker", "host="+host).Run()).To(Succeed())
			Expect(exec.Command(docker, "context", "use", context).Run()).To(Succeed())
		}
		log := filepath.Join(config, "log")
		spy := harness.DockerWrapper(`echo "$1 $(` + docker + ` context show)" >>` + log + `; exec ` + docker + ` "$@"`)
		GinkgoT().Setenv("PATH", filepath.Dir(spy)+":"+os.Getenv("PATH"))
		use("first")
		box := newBox(sandbox.Config{})
		use("second")
		Expect(run(box, sandbox.Program{Code: "pass"}).Cleanup).To(Equal(sandbox.CleanupConfirmed))
		Expect(os.ReadFile(log)).To(And(HavePrefix("system first\nrun second\n"), ContainSubstring("ps second\n")))
	})

	It("compiles the supervisor once for a cache, and again if that is damaged or cannot be written", func() {
		cache := GinkgoT().TempDir()
		saved := filepath.Join(cache, "default.bytecode")
		compiles := func(cache string) bool {
			_ = os.Chtimes(saved, time.Time{}, time.Unix(1, 0))
			Expect(printed(newBox(sandbox.Config{Cache: cache}), "print(1)")).To(Equal("1\n"))
			info, err := os.Stat(saved)
			Expect(err).NotTo(HaveOccurred())
			return info.ModTime().Unix() != 1
		}
		Expect(compiles(cache)).To(BeTrue())
		Expect(compiles(cache)).To(BeFalse())
		Expect(os.Truncate(saved, 1000)).To(Succeed())
		Expect(compiles(cache)).To(BeTrue())
		Expect(compiles(filepath.Join(saved, "not a folder"))).To(BeFalse())
	})

	It("does not pass the Docker client's proxy settings to the program", func() {
		config := GinkgoT().TempDir()
		proxies := `{"proxies": {"default": {"httpProxy": "http://u:hush@127.0.0.1", "httpsProxy": "hush", "ftpProxy": "hush", "noProxy": "hush", "allProxy": "hush"}}}`
		Expect(os.WriteFile(filepath.Join(config, "config.json"), []byte(proxies), 0o600)).To(Succeed())
		box := newBox(sandbox.Config{Docker: []string{"docker", "--config", config}})
		Expect(printed(box, "import os; print(os.environ, open('/proc/self/environ').read())")).NotTo(ContainSubstring("hush"))
	})

	DescribeTable("is refused", func(command, edit, message string) {
		wrapper := harness.DockerWrapper(`if [[ $1 == ` + command + ` ]]; then docker "$@" | sed -E '` + edit + `'; exit; fi`)
		_, err := sandbox.New(ctx, sandbox.Config{Docker: []string{wrapper}})
		Expect(err).To(And(MatchError(sandbox.ErrUnavailable), MatchError(ContainSubstring(message))))
	},
		Entry("if it would drop the memory limit", "info", `s/"MemoryLimit":true/"MemoryLimit":false/`, "without the memory limit"),
		Entry("if it would drop the swap limit", "info", `s/"SwapLimit":true/"SwapLimit":false/`, "without the swap limit"),
		Entry("if it would drop the CPU quota", "info", `s/"CpuCfsQuota":true/"CpuCfsQuota":false/`, "without the CPU quota"),
		Entry("if it would drop the process limit", "info", `s/"PidsLimit":true/"PidsLimit":false/`, "without the process limit"),
		Entry("if it filters no system calls", "info", `s/name=seccomp,profile=[a-z]+/name=seccomp,profile=unconfined/`, "without the seccomp filter"),
		Entry("if it is a Docker Desktop that filters none, with the version that does", "info",
			`s/name=seccomp,profile=[a-z]+/name=seccomp,profile=unconfined/; s/"OperatingSystem":"[^"]*"/"OperatingSystem":"Docker Desktop"/`, "update to 4.42"),
		Entry("with an image that has a volume", "image", `s/"Volumes":null,//g; s/"Config":\{/&"Volumes":{"\/data":{}},/`, "declares the volume /data"),
	)

	DescribeTable("causes an error that names the fix", func(cfg sandbox.Config, fix string) {
		_, err := sandbox.New(ctx, cfg)
		Expect(err).To(And(MatchError(sandbox.ErrUnavailable), MatchError(ContainSubstring(fix))))
	},
		Entry("when it is not installed", sandbox.Config{Docker: []string{"no-such-docker"}}, "install Docker"),
		Entry("when it is stopped", sandbox.Config{Docker: []string{"docker", "-H", "unix:///nonexistent/docker.sock"}}, "systemctl start docker"),
		Entry("when it lacks the runtime", sandbox.Config{Runtime: "absent"}, "BRZ_RUNTIME"),
		Entry("when it lacks the image", sandbox.Config{Profiles: changed(func(p *sandbox.Profile) { p.Image = "brz-absent" })}, "`brz image build default`"),
	)

	DescribeTable("is named as Ubuntu's snap when it can start nothing under no-new-privileges", func(words string) {
		box := newBox(sandbox.Config{Docker: []string{harness.DockerWrapper(`if [[ $1 == run ]]; then echo '` + words + `' >&2; exit 255; fi`)}})
		_, err := box.Run(ctx, sandbox.Program{Code: "pass"})
		Expect(err).To(And(MatchError(sandbox.ErrUnavailable), MatchError(MatchRegexp("Ubuntu's snap.*replace it with the package docker.io"))))
	},
		Entry("in today's runc's words", "exec /usr/bin/python3: operation not permitted"),
		Entry("in an older one's", `standard_init_linux.go:211: exec user process caused "operation not permitted"`),
	)

	It("runs nothing if its containers may send no signal, and names the likely cause", func() {
		filter := filepath.Join(GinkgoT().TempDir(), "seccomp.json")
		Expect(os.WriteFile(filter, []byte(`{"defaultAction": "SCMP_ACT_ALLOW", "syscalls": [{"names": ["kill"], "action": "SCMP_ACT_ERRNO"}]}`), 0o600)).To(Succeed())
		box := newBox(sandbox.Config{Docker: []string{harness.DockerWrapper(`if [[ $1 == run ]]; then set -- run --security-opt seccomp=` + filter + ` "${@:2}"; fi`)}})
		_, err := box.Run(ctx, sandbox.Program{Code: "pass"})
		Expect(err).To(And(MatchError(sandbox.ErrUnavailable), MatchError(MatchRegexp("no program could be stopped.*/etc/apparmor.d/crun"))))
	})

	It("is reported as not ready, with the module's name, when its image lacks a module to preload", func() {
		box := newBox(sandbox.Config{Pool: 1, Profiles: changed(func(p *sandbox.Profile) { p.Preload = []string{"absent"} })})
		Eventually(box.Ready).WithArguments(ctx).Should(MatchError(ContainSubstring("No module named 'absent'")))
	})
})

func changed(change func(*sandbox.Profile)) []sandbox.Profile {
	profiles := sandbox.Profiles()[:1]
	change(&profiles[0])
	return profiles
}
