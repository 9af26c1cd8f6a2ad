package deploy_test

import (
	"os"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

// step calls one of the install scripts' functions.
func step(words ...string) harness.Command {
	const script = `set -euo pipefail; source "$0/lib.sh"; source "$0/firewall.sh"; source "$0/worker.sh"; "$@"`
	return harness.Program("bash", append([]string{"-c", script, example("host")}, words...)...)
}

var _ = Describe("The install scripts", Label("root"), func() {
	var machine host
	BeforeEach(func() {
		harness.RequireProgram("sudo")
		harness.RequireProgram("systemctl")
		machine = newHost()
	})

	It("try the gate as the worker's user, and stop if sudo refuses", Label("docker"), func() {
		machine.sh(addWorkerUser+`; rm -f `+installed+`; install -m 0755 "$1" `+installed+".next", harness.Binary())
		install := machine.on(step("install_gate", example("host")))
		install.Succeeds()

		write(machine.path("/etc/sudoers.d/later"), "Defaults requiretty\n")
		Expect(install.Run()).To(And(HaveField("Code", 1),
			HaveField("Stderr", And(ContainSubstring("brz-worker cannot reach Docker"), ContainSubstring("must have a tty")))))
	})

	It("find the gateway's CA in a folder that has moved since brz init wrote it", func() {
		written, moved := newConfig("--gateway", "10.77.0.1"), GinkgoT().TempDir()+"/client"
		Expect(os.Rename(written.path("client"), moved)).To(Succeed())
		brz := harness.DockerWrapper(`echo "$BRZ_CA"; exit`) // any script will do in brz's place
		Expect(step("verify", brz, moved).Succeeds()).To(HaveSuffix("\n" + moved + "/ca.crt\n"))
	})

	It("find the port of the SSH session that runs them, which sudo hides", func() {
		// Like a login shell, the outer one outlives the command.
		login := machine.on(step("ssh_ports").Under("sh", "-c", `sudo -n "$@"; exit`, "sh")).Env("SSH_CONNECTION=10.77.0.3 50000 10.77.0.2 2222")
		Expect(strings.Fields(login.Succeeds())).To(ContainElement("2222"))
	})

	It("stop before ufw shuts out an SSH session over IPv6", func() {
		write(machine.path("/etc/default/ufw"), "IPV6=no\n")
		from := func(session string) harness.Command {
			return machine.on(step("check_ipv6")).Env("SSH_CONNECTION=" + session)
		}
		overIPv6 := from("fd00::3 50000 fd00::2 22")
		Expect(overIPv6.Run()).To(And(HaveField("Code", 1), HaveField("Stderr", ContainSubstring("set IPV6=yes"))))
		from("10.77.0.3 50000 10.77.0.2 22").Succeeds()

		write(machine.path("/etc/default/ufw"), "IPV6=yes\n")
		overIPv6.Succeeds()
	})

	DescribeTable("keep a crash from starting anything, now and at each boot, where core_pattern is",
		func(before string) {
			// The real setting is the whole kernel's, so this host sees a plain file in its place.
			machine.sh(`echo "$1" >/run/pattern; mount --bind /run/pattern /proc/sys/kernel/core_pattern`, before)
			write(machine.path("/etc/sysctl.d/99-other.conf"), "kernel.core_pattern="+before+"\n")
			machine.on(step("stop_crash_helpers")).Succeeds()

			Expect(read(machine.path("/run/pattern"))).To(Equal("core\n"))
			Expect(machine.sh(`/lib/systemd/systemd-sysctl --cat-config | grep ^kernel.core_pattern | tail -n 1; readlink /etc/systemd/system/apport.service`)).
				To(Equal("kernel.core_pattern=core\n/dev/null\n"))
		},
		Entry("a program", "|/usr/share/apport/apport %p"),
		Entry("a socket", "@/run/systemd/coredump"),
	)
})
