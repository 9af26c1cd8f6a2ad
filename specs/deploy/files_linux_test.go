package deploy_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var _ = Describe("The shipped service files", Label("root"), func() {
	It("pass systemd-analyze verify and visudo with no warning", func() {
		harness.RequireProgram("systemd-analyze")
		harness.RequireProgram("visudo")
		machine := newHost()
		machine.sh(`install -m 0755 /bin/true ` + installed)

		Expect(machine.on(harness.Program("systemd-analyze", "verify", "--recursive-errors=no",
			example("host/brz-worker.service"), example("host/brz-gateway.service"))).Run()).To(BeZero())
		for _, name := range []string{"host/sudoers", "host/sudoers-quiet"} {
			Expect(harness.Program("visudo", "-cqf", example(name)).Run()).To(BeZero())
		}
	})
})

var _ = Describe("An install script", Label("root"), func() {
	DescribeTable("stops before it changes anything when given",
		func(args func(written config) []string, complaint string) {
			machine, words := newHost(), args(newConfig())
			out := machine.on(harness.Program(example(words[0]), words[1:]...)).Run()
			Expect(out).To(And(HaveField("Code", 1), HaveField("Stderr", ContainSubstring(complaint))))
			Expect(machine.path("/etc/brz")).NotTo(BeAnExistingFile())
		},
		Entry("no arguments", func(config) []string { return []string{"deploy.sh"} }, "usage: deploy.sh"),
		Entry("the other role's folder",
			func(c config) []string { return []string{"install-gateway.sh", harness.Binary(), c.path("worker")} }, "has no gateway.env"),
		Entry("a file that is not a Linux binary",
			func(c config) []string { return []string{"install-single.sh", c.path("worker/ca.crt"), string(c)} }, "not a Linux binary"),
		Entry("a gateway address that would open the worker to everyone",
			func(c config) []string {
				return []string{"install-worker.sh", harness.Binary(), c.path("worker"), "any"}
			}, "not an IP address"),
	)
})
