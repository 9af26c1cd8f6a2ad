package verify_test

import (
	"net"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// surveyed are the checks that share one container, so each spec can afford to see them all hold.
const surveyed = `read-only-root host-paths docker-socket devices kernel-files environment secrets user capabilities
	no-new-privileges seccomp supervisor no-exec swap scratch open-files core-dumps`

// failsOnly makes the surveyed checks and those named, and expects exactly those named to fail.
func failsOnly(ids string, env ...string) outcome {
	GinkgoHelper()
	o := check(surveyed+" "+ids, env...)
	Expect(o.failed()).To(ConsistOf(strings.Fields(ids)))
	Expect(o.Code).To(Equal(1))
	return o
}

var _ = Describe("brz verify, with Docker's flags weakened,", func() {
	DescribeTable("fails only",
		func(id string, edits ...string) { failsOnly(id, editing(edits...)) },
		func(id string, edits ...string) string {
			if edits[1] == "" {
				return "the " + id + " check without " + strings.Trim(edits[0], " ,")
			}
			return "the " + id + " check with " + edits[1] + " in place of " + edits[0]
		},

		Entry(nil, "network", "--network none", ""),
		Entry(nil, "read-only-root", "--read-only ", ""),
		Entry(nil, "user", "--user 65534:65534", ""),
		Entry(nil, "user", "--user 65534:65534", "--user 65534:0"),
		Entry(nil, "capabilities", "--cap-drop ALL", ""),
		Entry(nil, "no-new-privileges", "--security-opt no-new-privileges", ""),
		Entry(nil, "seccomp", "--read-only", "--read-only --security-opt seccomp=unconfined"),
		Entry(nil, "kernel-files", "--read-only", "--read-only --security-opt systempaths=unconfined"),
		Entry(nil, "memory", "--memory 128m", "--memory 160m", "--memory-swap 128m", "--memory-swap 160m"),
		Entry(nil, "swap", "--memory-swap 128m", ""),
		Entry(nil, "cpu", "--cpus 0.5", ""),
		Entry(nil, "cpu", "--cpus 0.5", "--cpus 0.6"),
		Entry(nil, "processes", "--pids-limit 64", ""),
		Entry(nil, "scratch", "size=40m,", ""),
		Entry(nil, "scratch", "--shm-size 8m", ""),
		Entry(nil, "inodes", "size=16m,nr_inodes=10000", "size=16m"),
		Entry(nil, "no-exec", "noexec", "exec"),
		Entry(nil, "open-files", "--ulimit nofile=1024", "--ulimit nofile=2048"),
		Entry(nil, "core-dumps", "--ulimit core=0", "--ulimit core=1024"),
		Entry(nil, "devices", "--read-only", "--read-only --device /dev/null:/dev/dummy"),
		Entry(nil, "environment", "--read-only", "--read-only -e DEPLOYMENT=dummy"),
	)

	It("fails the memory check, and skips the swap check, if there is no memory limit at all", func() {
		o := failsOnly("memory", editing("--memory 128m", "", "--memory-swap 128m", ""))
		Expect(o.skipped()).To(ConsistOf("swap"))
	})

	It("fails the network check if the program reaches the check's own listener", func() {
		o := failsOnly("network", editing("--network none", "--network host"))
		Expect(o.Stdout).To(ContainSubstring("it connected to the listener"))
	})

	It("fails the supervisor check if the program may trace the supervisor", func() {
		failsOnly("supervisor user capabilities", editing("--user 65534:65534", "--cap-add SYS_PTRACE --cap-add DAC_OVERRIDE"))
	})

	It("fails the secrets check for a proxy that the Docker client passes in, and does not print its password", func() {
		client := dummyFolder("config.json", `{"proxies": {"default": {"httpProxy": "http://dummy:sesame@127.0.0.1:9"}}}`)
		o := failsOnly("secrets", editing("-e HTTP_PROXY= ", ""), "DOCKER_CONFIG="+client)
		Expect(o.Stdout).To(And(ContainSubstring("HTTP_PROXY"), Not(ContainSubstring("sesame"))))
	})

	It("fails the secrets check for a key among the variables, and does not print it", func() {
		o := failsOnly("secrets environment", adding("-e OPENAI_API_KEY=sesame"))
		Expect(o.Stdout).NotTo(ContainSubstring("sesame"))
	})
})

var _ = Describe("brz verify, with something of the host's mounted,", func() {
	It("fails the host-paths check on finding its own marker file, which it then removes", func() {
		folder := dummyFolder()
		o := failsOnly("host-paths", adding("-v "+folder+":/mnt/host:ro"), "TMPDIR="+folder)
		Expect(o.Stdout).To(ContainSubstring("/mnt/host/brz-verify-"))
		Expect(os.ReadDir(folder)).To(BeEmpty())
	})

	It("fails the host-paths check for a mount that does not hold its marker file, as on another machine", func() {
		o := failsOnly("host-paths", adding("-v "+dummyFolder("dummy", "")+"/dummy:/etc/dummy:ro"))
		Expect(o.Stdout).To(ContainSubstring("mounted at /etc/dummy"))
	})

	It("fails the docker-socket check for a socket, without connecting to it", func() {
		path := filepath.Join(dummyFolder(), "s")
		socket, err := net.Listen("unix", path)
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(socket.Close)
		accepted := make(chan error, 1)
		go func() {
			_, err := socket.Accept()
			accepted <- err
		}()

		failsOnly("docker-socket host-paths", adding("-v "+path+":/var/run/docker.sock"))
		Expect(accepted).NotTo(Receive())
	})

	It("fails the state check for a folder that outlives a run, and leaves nothing in it", func() {
		folder := dummyFolder()
		failsOnly("state read-only-root host-paths", adding("-v "+folder+":/var/tmp"))
		Expect(os.ReadDir(folder)).To(BeEmpty())
	})
})

var _ = DescribeTable("brz verify reads cgroup v2's files, even where the host has v1,",
	func(cpu, swap string, failed ...string) {
		files := dummyFolder("cpu.max", cpu, "memory.max", "134217728", "memory.swap.max", swap)
		o := check("cpu swap", adding("-v "+files+":/sys/fs/cgroup:ro"))
		Expect(o.failed()).To(ConsistOf(failed))
		Expect(o.Checks).To(HaveEach(HaveField("Seen", HavePrefix("the cgroup "))))
		Expect(o.skipped()).To(BeEmpty())
	},
	Entry("and passes the profile's limits", "50000 100000", "0"),
	Entry("and fails the checks if there are no limits", "max 100000", "max", "cpu", "swap"),
	Entry("and fails the checks if the limits are higher than the profile's", "50000 50000", "134217728", "cpu", "swap"),
)

var _ = It("brz verify fails the cpu check for a quota that the cgroup states but does not enforce", func() {
	// The stated quota is so small that even a crowded host gives the program more.
	profiles := dummyFolder("profiles.toml", "[default]\ncpus = 0.01")
	files := dummyFolder("cpu.max", "1000 100000")
	o := check("cpu", editing("--cpus 0.01", "-v "+files+":/sys/fs/cgroup:ro"), "BRZ_PROFILE_FILE="+profiles+"/profiles.toml")
	Expect(o.failed()).To(ConsistOf("cpu"))
	Expect(o.Stdout).To(ContainSubstring("and it got"))
})
