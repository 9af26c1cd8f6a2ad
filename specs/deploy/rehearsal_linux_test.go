//go:build deploycheck

package deploy_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

// debianRoot returns a Debian system with the packages that the scripts would install, since
// the rehearsal has no way to a mirror. It is made once, and only ever read.
func debianRoot() string {
	GinkgoHelper()
	cache, err := os.UserCacheDir()
	Expect(err).NotTo(HaveOccurred())
	root := filepath.Join(cache, "brz-specs", "debian-root")
	if _, err := os.Stat(root); err == nil {
		return root
	}
	Expect(os.RemoveAll(root + ".new")).To(Succeed())
	Expect(os.MkdirAll(filepath.Dir(root), 0o755)).To(Succeed())
	output, err := harness.Program("unshare", "--mount", harness.RequireProgram("mmdebstrap"), "--variant=minbase",
		"--include=systemd,systemd-sysv,dbus,openssh-server,sudo,ufw,iproute2,logrotate,ca-certificates,docker-cli",
		"trixie", root+".new").Cmd().CombinedOutput()
	Expect(err).NotTo(HaveOccurred(), string(output))
	Expect(os.Rename(root+".new", root)).To(Succeed())
	return root
}

// powerOn boots systemd on a throwaway copy of a root, in a cgroup of its own. The machine's
// engine is the real one, through its socket.
const powerOn = `
set -e
mount -t tmpfs tmpfs "$0"
cd "$0"
mkdir upper work root
mount -t overlay -o "lowerdir=$1,upperdir=upper,workdir=work" overlay root
install -D -m 0600 "$2" root/root/.ssh/authorized_keys
echo "$3" >root/etc/hostname
echo $$ >"$4/cgroup.procs"
mount --bind "${4%/*}" /sys/fs/cgroup
SYSTEMD_NSPAWN_UNIFIED_HIERARCHY=1 exec timeout --foreground 30m systemd-nspawn --quiet --boot --directory=root --machine="$3" \
  --register=no --keep-unit --link-journal=no --console=pipe --resolv-conf=off --capability=CAP_NET_ADMIN --bind=/run/docker.sock
`

func bootDebian(h host, name, publicKey string) {
	GinkgoHelper()
	mounts := harness.Program("findmnt", "--noheadings", "--first-only", "--types", "cgroup2", "--output", "TARGET").Succeeds()
	cgroup, err := os.MkdirTemp(strings.TrimSpace(mounts), "brz-spec-")
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(func() { harness.Program("find", cgroup, "-depth", "-type", "d", "-delete").Succeeds() })

	machine := h.on(harness.Program("sh", "-c", powerOn, GinkgoT().TempDir(), debianRoot(), publicKey, name, cgroup)).Start()
	Eventually(func() error {
		Expect(machine.ExitCode()).To(Equal(-1), machine.Logs)
		return h.reaches(h.ip + ":22")
	}).Should(Succeed(), machine.Logs)
}

var _ = Describe("The install scripts, on throwaway Debian machines with systemd, sshd, sudo and ufw,", Ordered, Label("slow"), func() {
	var (
		vpc                 network
		laptop, front, back host
		key                 string
		written, rotated    config
	)
	ssh := func(h host, script string) string {
		GinkgoHelper()
		return laptop.on(harness.Program("ssh", "root@"+h.ip, script)).Succeeds()
	}
	patiently := func(words ...string) string {
		GinkgoHelper()
		return succeeds(laptop.on(harness.Program(words[0], words[1:]...)))
	}
	deploy := func() string {
		GinkgoHelper()
		return patiently(example("deploy.sh"), installed, string(written), "admin@"+front.ip, "root@"+back.ip, front.ip)
	}
	state := func(h host) string {
		return ssh(h, `find /etc /usr/local -type f -exec sha256sum {} + | sort; ufw status; systemctl show -p InvocationID 'brz-*'`)
	}

	BeforeAll(func() {
		harness.RequireImage("brz-default")
		harness.RequireProgram("systemd-nspawn")
		harness.RequireProgram("ssh")
		vpc = newNetwork()
		laptop, front, back = vpc.add(3), vpc.add(1), vpc.add(2)
		key = laptop.equip()
		bootDebian(front, "gateway", key+".pub")
		bootDebian(back, "worker", key+".pub")
		ssh(front, "useradd -m admin && cp -r .ssh ~admin && chown -R admin ~admin && echo 'admin ALL=NOPASSWD: ALL' >/etc/sudoers.d/admin")
		flags := []string{"--gateway", front.ip + ":443", "--worker", back.ip}
		written, rotated = newConfig(flags...), newConfig(flags...)
		write(written.path("worker/local.env"), "\ufeffBRZ_NO_PULL=true\r\nexport BRZ_POOL=1")
	})

	It("disable root's initial password at the first boot, and still accept the SSH key", func() {
		ssh(back, "echo root:first-password | chpasswd; echo 'PasswordAuthentication yes' >/etc/ssh/sshd_config.d/50-image.conf")
		ssh(back, read(example("vultr/first-boot.sh")))
		Eventually(back.reaches).WithArguments(back.ip + ":22").Should(Succeed())
		Expect(ssh(back, "getent shadow root; sshd -T")).To(And(HavePrefix("root:*:"), ContainSubstring("passwordauthentication no")))
	})

	It("set up two hosts over SSH, and pass brz verify through the gateway", func() {
		Expect(deploy()).To(ContainSubstring("no-new-privileges"))
		Expect(ssh(front, "cat /var/log/brz/audit.jsonl")).To(ContainSubstring(`"admin"`))
	})

	It("leave each host only its own secrets, in files that its server cannot change", func() {
		Expect(ssh(back, "ls /etc/brz; ls -A /tmp | grep '^tmp' || true")).To(Equal("profiles.toml\nworker\n"))
		Expect(ssh(front, "ls /etc/brz")).To(Equal("gateway\n"))
		Expect(ssh(back, "cd /etc/brz/worker; stat -c '%n %U:%G %a' worker.env worker.key")).
			To(Equal("worker.env root:root 600\nworker.key root:brz-worker 640\n"))
		Expect(ssh(back, `stat -c %U /proc/$(systemctl show --value -p MainPID brz-worker); id -Gn brz-worker`)).To(Equal("brz-worker\nbrz-worker\n"))
	})

	It("open the worker to the gateway alone", func() {
		Expect(front.reaches(back.ip + ":8081")).To(Succeed())
		Expect(laptop.reaches(back.ip + ":8081")).NotTo(Succeed())
		Expect(ssh(back, "ufw status verbose")).To(And(ContainSubstring("deny (incoming)"), MatchRegexp(`8081/tcp +ALLOW IN +`+front.ip)))
	})

	It("change nothing and restart nothing the second time", func() {
		before := []string{state(front), state(back)}
		deploy()
		Expect([]string{state(front), state(back)}).To(Equal(before))
	})

	It("rotate every secret, keep local settings, and close the firewall to a former address", func() {
		ssh(back, "ufw allow from "+laptop.ip+" to any port 8081 proto tcp comment brz-worker")
		oldKey := written.setting("client", "BRZ_API_KEY")
		written = rotated
		deploy()

		Expect(laptop.client("https://"+front.ip, oldKey, written.trusting()).Get("/v1/info").Status).To(Equal(http.StatusUnauthorized))
		Expect(ssh(back, "cat /etc/brz/worker/local.env")).To(Equal("BRZ_NO_PULL=true\nBRZ_POOL=1\n"))
		Expect(ssh(back, "ufw status")).NotTo(ContainSubstring(laptop.ip))
	})

	It("let a run finish when systemd restarts the worker", func() {
		gateway := laptop.client("https://"+front.ip, written.setting("client", "BRZ_API_KEY"), written.trusting())
		events := gateway.Stream("/v1/execute", harness.Object{"code": "import time\nprint('a')\ntime.sleep(5)\nprint('b')"})
		events.Until("stdout")
		ssh(back, "systemctl restart brz-worker")
		result := events.Until("result")
		Expect(result.Field("stdout")).To(Equal("a\nb\n"))
		Expect(result.Field("cleanup_success")).To(BeTrue())
	})

	It("set up one machine from a folder of any name, twice", func() {
		single := vpc.add(4)
		bootDebian(single, "single", key+".pub")
		laptop.sh(`scp -qr "$1" "$2" "root@$3:"`, installed, example(""), single.ip)
		const folder = `'my $ettings "1"'`
		ssh(single, "./brz init "+folder+" && echo BRZ_NO_PULL=true >"+folder+"/worker/local.env")
		Expect(ssh(single, "cp "+folder+"/worker/worker.env /run && systemd-run -qP -p EnvironmentFile=/run/worker.env printenv BRZ_TLS_KEY")).
			To(Equal(`/root/my $ettings "1"/worker/worker.key` + "\n"))

		install := "deploy/install-single.sh ./brz " + folder
		Expect(patiently("ssh", "root@"+single.ip, install)).To(ContainSubstring("no-new-privileges"))
		before := state(single)
		patiently("ssh", "root@"+single.ip, install)
		Expect(state(single)).To(Equal(before))
	})
})
