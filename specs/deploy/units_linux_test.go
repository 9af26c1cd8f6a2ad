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
