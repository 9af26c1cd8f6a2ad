package faults_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var _ = DescribeTable("A container that died in the pool is replaced, without the caller noticing,",
	func(script string) {
		worker := harness.Worker(oneSlot, noQueue, "BRZ_POOL=1", "BRZ_DOCKER="+harness.DockerWrapper(script))
		awaitMetric(worker, "brz_pool_ready", 1)
		dead := only(worker)
		docker("rm", "--force", dead)

		answer := execute(worker, "print(6 * 7)")
		Expect(answer.Field("stdout")).To(Equal("42\n"))
		Expect(answer.Field("container")).NotTo(Equal(dead))
		Expect(answer.Field("cleanup_success")).To(BeTrue())

		awaitMetric(worker, "brz_pool_ready", 1)
		awaitMetric(worker, "brz_containers", 1)
		Expect(only(worker)).NotTo(BeElementOf(dead, answer.Field("container")))
	},
	Entry("if its Docker client has exited too", ""),
	Entry("if its Docker client is still running, so that it looks alive until it is used",
		`if [[ $1 == run ]]; then docker "$@"; exec cat >/dev/null; fi`),
)
