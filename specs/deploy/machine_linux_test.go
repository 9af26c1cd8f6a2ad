//go:build vmcheck

package deploy_test

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

// lab is a switch with no way out, and on it a laptop from which virtual machines are set up.
type lab struct {
	network
	laptop host
	key    string
}

func newLab() lab {
	GinkgoHelper()
	harness.Require(os.Getenv("SPEC_VM_DISK") != "", "the disk that `make vm-check` makes")
	l := lab{network: newNetwork()}
	l.laptop = l.add(100)
	l.key = l.laptop.equip()
	return l
}

// machine is a virtual machine whose disk forgets every change when the spec ends.
type machine struct {
	lab
	ip   string
	qemu *harness.Process
}

// shortcuts spare an emulated machine work that no spec depends on.
const shortcuts = "mitigations=off norandmaps init_on_alloc=0 systemd.mask=ldconfig.service systemd.mask=user@0.service " +
	"systemd.mask=timers.target systemd.mask=modprobe@.service systemd.getty_auto=no"

// powerUp starts a machine at 10.77.0.number. Its second disk is the output of `docker save brz-default`.
func (l lab) powerUp(number int, kernelOptions ...string) machine {
	GinkgoHelper()
	m := machine{lab: l, ip: fmt.Sprint("10.77.0.", number)}
	disk, tap, image := os.Getenv("SPEC_VM_DISK"), fmt.Sprint("tap", number), filepath.Join(GinkgoT().TempDir(), "image.tar")
	harness.Program("docker", "save", "--output", image, "brz-default").Succeeds()
	l.sh(`ip tuntap add "$1" mode tap; ip link set "$1" master switch up`, tap)

	// QEMU emulates newer instructions slowly, and on a busy host two processors mostly wait for each other.
	accelerator, model, cpus := "tcg", "Nehalem", "1"
	if os.Getenv("SPEC_KVM") != "" {
		accelerator, model, cpus = "kvm", "host", "2"
	}
	kernelOptions = append(kernelOptions, "root=/dev/vda rw console=ttyS0 quiet net.ifnames=0", shortcuts,
		fmt.Sprintf("ip=%s:::255.255.255.0:vm%d:eth0:off", m.ip, number))
	// The time limit ends a machine whose suite was killed.
	m.qemu = l.on(harness.Program("timeout", "3h", "qemu-system-x86_64", "-accel", accelerator, "-cpu", model, "-smp", cpus, "-m", "3G",
		"-nodefaults", "-display", "none", "-serial", "stdio", "-device", "virtio-rng-pci",
		"-kernel", disk+"/kernel", "-initrd", disk+"/initrd", "-append", strings.Join(kernelOptions, " "),
		"-snapshot", "-drive", "if=virtio,format=raw,file="+disk+"/disk", "-drive", "if=virtio,format=raw,file="+image,
		"-nic", fmt.Sprintf("tap,ifname=%s,script=no,downscript=no,model=virtio-net-pci,mac=52:54:00:00:00:%02x", tap, number),
		"-fw_cfg", "name=opt/io.systemd.credentials/ssh.authorized_keys.root,file="+l.key+".pub")).Start()
	return m
}

// await waits for the end of the boot.
func (m machine) await() {
	GinkgoHelper()
	Eventually(func() string {
		Expect(m.qemu.ExitCode()).To(Equal(-1), m.qemu.Logs)
		return finishes(m.as("root", "systemctl is-system-running --wait", "-q")).Stdout
	}, longWait, 5*time.Second).Should(MatchRegexp("^(running|degraded)"), m.qemu.Logs)
}

func (m machine) reboot() {
	GinkgoHelper()
	const bootID = "cat /proc/sys/kernel/random/boot_id"
	before := m.root(bootID)
	finishes(m.as("root", "systemctl reboot"))
	Eventually(func() string { return finishes(m.as("root", bootID, "-q")).Stdout }, longWait, 5*time.Second).
		ShouldNot(BeElementOf("", before), m.qemu.Logs)
	m.await()
}

// as runs a script over SSH. It stops at the first command that fails.
func (m machine) as(user, script string, options ...string) harness.Command {
	return m.laptop.on(harness.Program("ssh", append(options, user+"@"+m.ip, "set -e\n"+script)...))
}

func (m machine) root(script string) string {
	GinkgoHelper()
	return succeeds(m.as("root", script))
}

func (m machine) addUser(name string) {
	GinkgoHelper()
	m.root(fmt.Sprintf("useradd -m -s /bin/bash %[1]s; cp -r .ssh ~%[1]s; chown -R %[1]s: ~%[1]s", name))
}

// send copies files from the laptop.
func (m machine) send(target string, paths ...string) {
	GinkgoHelper()
	succeeds(m.laptop.on(harness.Program("scp", append(append([]string{"-qr"}, paths...), "root@"+m.ip+":"+target)...)))
}

// newModel starts a scripted model, and makes it answer on the machine's loopback.
func (m machine) newModel() *harness.Model {
	GinkgoHelper()
	model := harness.NewModel()
	modelOn(m.laptop, model)
	address, err := url.Parse(model.URL)
	Expect(err).NotTo(HaveOccurred())
	tunnel := m.as("root", "echo open; sleep infinity", "-o", "ExitOnForwardFailure=yes", "-R", address.Host+":"+address.Host).Start()
	Eventually(tunnel.Logs).Should(ContainSubstring("open\n"))
	return model
}
