package verify_test

import (
	"os/exec"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox/verify"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var _ = Describe("brz verify, on the local engine,", func() {
	It("passes every check but those that need a gateway, prints a table and leaves no container", func() {
		process := harness.Brz("verify").Start()
		out := process.Wait()
		Expect(out.Code).To(BeZero(), process.Logs)
		Expect(len(verify.IDs())).To(BeNumerically(">=", 25))
		Expect(out.Stdout).To(MatchRegexp(`^RESULT +CONTROL +TRIED +SEEN\n`))
		for _, id := range verify.IDs() {
			Expect(out.Stdout).To(MatchRegexp(`\npass +%s  +\w.*  +\w`, id))
		}
		Expect(out.Stdout).To(MatchRegexp(`\nskipped +auth-no-key .* set BRZ_URL`))
		Expect(out.Stdout).To(ContainSubstring("The kernel is shared with the host"))
		Expect(out.Stdout).To(MatchRegexp(`\n%d passed, 0 failed, 2 skipped\.\n$`, len(verify.IDs())))
		Expect(process.Containers()).To(BeEmpty())
	})

	It("judges by the limits of the profile that is named", func() {
		out := harness.Body(harness.Brz("verify", "--json", "--profile", "judge", "--only", "cpu,scratch,swap").Succeeds())
		Expect(out.Field("profile")).To(Equal("judge"))
		Expect(out.Field("passed")).To(BeEquivalentTo(3))
		Expect(string(out)).To(ContainSubstring("64 MiB, 64 MiB, 16 MiB"))
	})

	It("escapes control characters from a container, so that it cannot forge a row", func() {
		docker := harness.DockerWrapper(`if [[ $1 == run ]]; then set -- run -e $'X\npass\e[2J=1' "${@:2}"; fi`)
		out := harness.Brz("verify", "--only", "environment").Env("BRZ_DOCKER=" + docker).Run()
		Expect(out.Stdout).To(MatchRegexp(`\nFAIL +environment .* X\\npass\\x1b\[2J\n`))
	})

	DescribeTable("exits 125, with the cause and no report,",
		func(script, cause string, args ...string) {
			out := harness.Brz(append([]string{"verify"}, args...)...).Env("BRZ_DOCKER=" + harness.DockerWrapper(script)).Run()
			Expect(out).To(And(HaveField("Code", 125), HaveField("Stdout", ""), HaveField("Stderr", ContainSubstring(cause))))
		},
		Entry("with no engine", `echo "Cannot connect to the Docker daemon" >&2; exit 1`, "not running"),
		Entry("where no container starts", `if [[ $1 == run ]]; then echo "no space left" >&2; exit 125; fi`, "no space left"),
		Entry("for a check that does not exist", "", "choose from: normal-run", "--only", "firewall"),
		Entry("for a profile that does not exist", "", "judge", "--profile", "jugde"),
	)
})

var _ = Describe("brz verify, under gVisor,", Label("gvisor"), func() {
	const gVisor = "BRZ_RUNTIME=runsc"
	BeforeEach(func() {
		runtimes, _ := exec.Command("docker", "info", "--format", "{{json .Runtimes}}").Output()
		harness.Require(strings.Contains(string(runtimes), `"runsc"`), "the runtime runsc; `make test` registers it")
	})

	It("passes, says that the kernel is not shared, and skips only what gVisor does not have or show", func() {
		o := check("", gVisor)
		Expect(o.Code).To(BeZero())
		Expect(o.Report).To(And(HaveField("Runtime", "runsc"), HaveField("SharedKernel", false)))
		Expect(o.failed()).To(BeEmpty())
		Expect([]string{"kernel-files", "seccomp", "supervisor", "inodes", "auth-no-key", "auth-wrong-key"}).To(ContainElements(o.skipped()))
	})

	It("still fails the checks whose flags are taken off", func() {
		o := check(surveyed+" cpu processes network", gVisor, editing(
			"--network none", "", "--read-only ", "", "--cap-drop ALL", "", "--security-opt no-new-privileges", "",
			"--cpus 0.5", "", "--memory-swap 128m", "", "--ulimit nproc=64", "", "--user 65534:65534", "--user 1:1"))
		Expect(o.failed()).To(ConsistOf("network", "read-only-root", "capabilities", "no-new-privileges", "cpu", "swap", "processes", "user"))
	})

	DescribeTable("goes by the engine's record, not by the cgroup that gVisor shows,",
		func(cpu, swap string, edits []string, failed ...string) {
			stub := dummyFolder("cpu.max", cpu, "memory.max", "134217728", "memory.swap.max", swap)
			o := check("cpu swap", gVisor, editing(append(edits, " --pull ", " -v "+stub+":/sys/fs/cgroup:ro --pull ")...))
			Expect(o.failed()).To(ConsistOf(failed))
			Expect(o.Checks).To(HaveEach(HaveField("Seen", HavePrefix("the engine "))))
		},
		Entry("and passes where that has no limits", "max 100000", "max", nil),
		Entry("and fails where only that has them", "50000 100000", "0", []string{"--cpus 0.5", "", "--memory-swap 128m", ""}, "cpu", "swap"),
	)

	It("skips the checks that cannot be made from inside if the engine refuses to describe the container", func() {
		o := check("cpu swap no-new-privileges", gVisor, "BRZ_DOCKER="+harness.DockerWrapper(`if [[ $1 == container ]]; then exit 126; fi`))
		Expect(o.skipped()).To(ConsistOf("cpu", "swap", "no-new-privileges"))
		Expect(o.Code).To(BeZero())
	})
})
