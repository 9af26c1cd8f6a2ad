package sandbox_test

import (
	"os"
	"path/filepath"
	"strings"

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
