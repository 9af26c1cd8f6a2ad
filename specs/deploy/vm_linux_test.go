//go:build vmcheck

package deploy_test

import (
	"cmp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

const loadImage = "docker load --quiet </dev/vdb"

// Debian has no apport. Like the real one, this sets the pattern each time that its service starts.
const addApport = `
printf '#!/bin/sh\necho crash >>/run/apport.calls\n' >/usr/local/bin/apport
chmod +x /usr/local/bin/apport
cat >/usr/lib/systemd/system/apport.service <<'END'
[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=sysctl "kernel.core_pattern=|/usr/local/bin/apport %%p"
[Install]
WantedBy=multi-user.target
END
systemctl enable --quiet --now apport.service
`

// As on Ubuntu, systemd listens for sshd, whose own settings still say port 22.
const moveSSH = `
mkdir /etc/systemd/system/ssh.socket.d
printf '[Socket]\nListenStream=\nListenStream=2222\n' >/etc/systemd/system/ssh.socket.d/port.conf
systemctl disable --quiet --now ssh.service
systemctl enable --quiet --now ssh.socket
`

// configure writes the settings of a deployment, and points the installation at its gateway.
func (i *installation) configure(gateway machine, flags ...string) config {
	GinkgoHelper()
	i.model = gateway.newModel()
	written := newConfig(append(flags, "--gateway", gateway.ip+":443")...)
	write(written.path("gateway/local.env"), strings.Join(i.model.Env(), "\n"))
	write(written.path("worker/local.env"), slowStart+"\nBRZ_NO_PULL=true\nBRZ_CONCURRENCY=2\nBRZ_POOL=1\n")
	write(written.path("worker/profiles.toml"), slowProfiles)
	i.brz = func(args ...string) harness.Command {
		return gateway.laptop.on(written.brz("client", args...)).Env(slowStart)
	}
	i.server = gateway.laptop.client("https://"+gateway.ip, written.setting("client", "BRZ_API_KEY"), written.trusting())
	return written
}

var _ = Describe("A gateway and a worker on two machines, with runc,", Ordered, ContinueOnFailure, Label("vm", "two-machines"), func() {
	var (
		i     installation
		front machine
	)
	BeforeAll(func() {
		l := newLab()
		front = l.powerUp(1, "systemd.mask=docker.service systemd.mask=containerd.service")
		i.worker = l.powerUp(2)
		front.await()
		i.worker.await()
		i.worker.addUser("admin")
		i.worker.root(loadImage + "\necho 'admin ALL=NOPASSWD: ALL' >/etc/sudoers.d/admin" + addApport + moveSSH)
		l.laptop.sh(`printf 'Host %s\nPort 2222\n' "$1" >>/etc/ssh/ssh_config`, i.worker.ip)

		written := i.configure(front, "--worker", i.worker.ip)
		i.install(l.laptop.on(harness.Program(example("deploy.sh"), installed, string(written), "root@"+front.ip, "admin@"+i.worker.ip, front.ip)).
			Env(slowStart))
	})

	It("runs with cgroup v2 and AppArmor", func() {
		Expect(i.run(`print(open("/proc/self/attr/current").read(), open("/sys/fs/cgroup/memory.max").read())`).Field("stdout")).
			To(Equal("docker-default (enforce)\n 134217728\n\n"))
	})

	itRunsPrograms(&i, "runc", "")
	itKeepsASession(&i)

	It("keeps open the SSH port of ssh.socket, though the installer ran under sudo", func() {
		Expect(i.worker.root("ufw status verbose; sshd -T")).To(And(
			ContainSubstring("deny (incoming)"), MatchRegexp(`2222/tcp +ALLOW IN`), ContainSubstring("port 22\n")))
		Expect(i.worker.root("systemd-run -qP bash <<'END'\n"+read(example("host/firewall.sh"))+"ssh_ports\nEND")).
			To(Equal("22\n2222\n"), "outside any SSH session")
	})

	It("keeps all but the gateway from the worker, by its unit even with the firewall open", func() {
		address := i.worker.ip + ":8081"
		Expect(front.laptop.reaches(address)).NotTo(Succeed())
		i.worker.root("ufw allow 8081/tcp")
		DeferCleanup(func() { i.worker.root("ufw delete allow 8081/tcp") })
		Expect(front.laptop.reaches(address)).NotTo(Succeed())
		i.worker.root("systemctl set-property --runtime brz-worker IPAddressAllow=" + front.laptop.ip)
		Eventually(front.laptop.reaches).WithArguments(address).Should(Succeed())
	})

	It("starts nothing for a crash, with apport and systemd-coredump installed, before or after a reboot", func() {
		Expect(i.handlesACrash()).To(BeFalse())
		i.worker.reboot()
		Eventually(func() int { return i.server.Get("/readyz").Status }, longWait, "5s").Should(Equal(200))
		Expect(i.handlesACrash()).To(BeFalse())
	})

	It("starts nothing for a crash after dpkg has set up systemd-coredump again, as in an upgrade", func() {
		i.worker.root(`sed -i '/^Package: systemd-coredump$/,/^$/s/ok installed/ok half-configured/' /var/lib/dpkg/status
			dpkg --configure systemd-coredump`)
		Expect(i.handlesACrash()).To(BeFalse())
	})

	It("fails brz verify once a crash does start something", func() {
		i.worker.root("sysctl --load /usr/lib/sysctl.d/50-coredump.conf")
		DeferCleanup(func() { i.worker.root("sysctl kernel.core_pattern=core") })
		Expect(i.handlesACrash()).To(BeTrue())
		out := finishes(i.brz("verify", "--only", "core-dumps"))
		Expect(checks(out, "FAIL")).To(ConsistOf("core-dumps"))
		Expect(out.Stdout).To(ContainSubstring("systemd-coredump"))
	})
})

var _ = Describe("Both roles on one machine, with gVisor and sudo-rs,", Ordered, ContinueOnFailure, Label("vm", "gvisor"), func() {
	const (
		install = "deploy/install-single.sh ./brz config"
		unseen  = "kernel-files seccomp supervisor inodes"
	)
	var (
		i                    installation
		denied, dormant      harness.Output
		firewallAfterRefusal string
	)
	BeforeAll(func() {
		i.worker = newLab().powerUp(1)
		i.worker.await()
		written := i.configure(i.worker)
		write(written.path("worker/local.env"), read(written.path("worker/local.env"))+"BRZ_RUNTIME=runsc\n")
		write(written.path("worker/gate.toml"), `runtime = "runsc"`)
		i.worker.send("", installed, example(""))
		i.worker.send("config", string(written))
		i.worker.root(loadImage + `
			runsc install -- --network=none; systemctl reload docker
			ln -s /usr/lib/cargo/bin/sudo /usr/lib/cargo/bin/visudo /usr/local/bin; sudo --version 2>&1 | grep sudo-rs`)

		denied = finishes(i.worker.as("root", `echo 'brz-worker ALL=(root) PASSWD: ALL' >/etc/sudoers.d/later; `+install))
		dormant = finishes(i.worker.as("root", "rm /etc/sudoers.d/later; ufw deny 22; deploy/install-gateway.sh ./brz config/gateway"))
		firewallAfterRefusal = i.worker.root("ufw status")
		i.install(i.worker.as("root", "ufw delete deny 22; "+install))
	})

	It("stops the install while sudo denies the worker its gate", func() {
		Expect(denied).To(And(HaveField("Code", 1), HaveField("Stderr", ContainSubstring("cannot reach Docker through sudo")),
			HaveField("Stdout", Not(ContainSubstring("Building the image")))))
	})

	It("leaves the firewall off while a stored rule would shut out SSH", func() {
		Expect(dormant).To(And(HaveField("Code", 1), HaveField("Stderr", ContainSubstring("ufw deny 22"))))
		Expect(firewallAfterRefusal).To(Equal("Status: inactive\n"))
	})

	itRunsPrograms(&i, "runsc", unseen+" cpu swap no-new-privileges")
	itKeepsASession(&i)

	It("passes the checks that need the engine's record, when root makes them on the machine", func() {
		Expect(i.worker.root(slowStart + " BRZ_PROFILE_FILE=/etc/brz/profiles.toml BRZ_RUNTIME=runsc brz verify --only cpu,swap,no-new-privileges")).
			To(ContainSubstring("3 passed, 0 failed, 0 skipped"))
	})

	It("starts nothing for a crash, whatever the host's core_pattern", func() {
		i.worker.root("sysctl --load /usr/lib/sysctl.d/50-coredump.conf")
		Expect(i.handlesACrash()).To(BeFalse())
	})
})

var _ = Describe("The CLI of an ordinary user", Ordered, ContinueOnFailure, Label("vm"), func() {
	var i installation
	BeforeAll(func() {
		i.worker = newLab().powerUp(1)
		i.worker.await()
		i.model = i.worker.newModel()
		i.worker.send(installed, installed)
		i.worker.root("sysctl kernel.core_pattern=core; chmod o+r /dev/vdb")
	})

	DescribeTableSubtree("who",
		func(user, runtime, asRoot, asUser string) {
			BeforeAll(func() {
				i.worker.addUser(user)
				i.worker.root(asRoot)
				succeeds(i.worker.as(user, "cat >profiles.toml\n"+asUser+"\n"+loadImage).Stdin(slowProfiles))
				settings := strings.Join(append(i.model.Env(), slowStart, "BRZ_PROFILE_FILE=profiles.toml", "BRZ_CONCURRENCY=2", "BRZ_RUNTIME="+runtime), " ")
				i.brz = func(args ...string) harness.Command {
					return i.worker.as(user, settings+" brz '"+strings.Join(args, "' '")+"'")
				}
				i.verify = func() harness.Output { return finishes(i.brz("verify")) }
			})

			if runtime == "crun" {
				It("is told that AppArmor's profile for it is in the way, and turns that off as the manual says", func() {
					Expect(finishes(i.brz("run", "-").Stdin("print(1)"))).To(And(HaveField("Stdout", ""), HaveField("Stderr", ContainSubstring("/etc/apparmor.d/crun"))))
					i.worker.root("ln -s /etc/apparmor.d/crun /etc/apparmor.d/disable/; apparmor_parser -R /etc/apparmor.d/crun")
				})
			}

			itRunsPrograms(&i, cmp.Or(runtime, "runc"), "auth-no-key auth-wrong-key")

			if runtime != "" {
				It("runs the benchmark with it, beside runc", func() {
					i.worker.send("/usr/local/bin", harness.Binary()+"-bench")
					Expect(succeeds(i.worker.as(user, "brz-bench -brz brz -samples 50 -window 8s -only "+runtime))).
						To(ContainSubstring("times the default runtime's rate"))
				})
			}

			It("leaves no container", func() {
				Expect(succeeds(i.worker.as(user, "docker ps --all --quiet"))).To(BeEmpty())
			})
		},
		Entry("is in the group docker", Label("docker-group"), "ada", "", "usermod -aG docker ada", ""),
		Entry("has chosen crun", Label("crun"), "cal", "crun",
			`usermod -aG docker cal; echo '{"runtimes": {"crun": {"path": "crun"}}}' >/etc/docker/daemon.json; systemctl reload docker`, ""),
		Entry("has rootless Docker", Label("rootless"), "bob", "",
			"systemctl stop docker.socket docker containerd; loginctl enable-linger bob; ln -s /usr/share/docker.io/contrib/dockerd-* /usr/bin",
			"dockerd-rootless-setuptool.sh install --force --skip-iptables; docker info --format '{{.SecurityOptions}}' | grep rootless"),
	)
})
