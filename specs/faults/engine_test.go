package faults_test

import (
	"fmt"
	"net/http"
	"strings"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var _ = Describe("A worker, without being restarted,", Ordered, func() {
	var private *engine
	BeforeAll(func() { private = newEngine() })

	awaitReadiness := func(worker *harness.Server, status int) {
		GinkgoHelper()
		Eventually(worker.Get).WithArguments("/readyz").Should(HaveField("Status", status))
	}
	expectRecovery := func(worker *harness.Server, pool int) {
		GinkgoHelper()
		awaitReadiness(worker, http.StatusOK)
		expectServes(worker)
		awaitMetric(worker, "brz_running", 0)
		awaitMetric(worker, "brz_pool_ready", pool)
		awaitMetric(worker, "brz_containers", pool)
		Eventually(private.containers).Should(HaveLen(pool))
	}

	It("answers every caller while the engine hangs, and recovers when the engine resumes", func() {
		worker := harness.Worker(private.setting(), "BRZ_CONCURRENCY=2", noQueue)
		pooled := harness.Worker(private.setting(), oneSlot, noQueue, "BRZ_POOL=2")
		awaitMetric(pooled, "brz_pool_ready", 2)
		running := underWay(worker, harness.Object{"code": sleeper, "timeout_ms": 5000})
		private.Signal(syscall.SIGSTOP)
		DeferCleanup(func() { private.Signal(syscall.SIGCONT) })

		starting := later(worker, http.MethodPost, "/v1/execute", harness.Object{"code": "print(1)"})
		expectUnavailable(execute(pooled, "print(1)"), "lost the container.*Docker engine")
		Expect(pooled.Metric("brz_pool_ready")).To(BeEquivalentTo(1), "it should not wait for each ready container in turn")
		awaitReadiness(worker, http.StatusServiceUnavailable)
		Expect(worker.Get("/healthz").Status).To(Equal(http.StatusOK))
		expectError(ending(running).Body, "lost the container.*Docker engine")
		expectUnavailable(<-starting, "Docker engine did not .* in time")
		Expect(worker.Metric("brz_running")).To(BeZero())

		private.Signal(syscall.SIGCONT)
		expectServes(pooled)
		pooled.Stop()
		expectRecovery(worker, 0)
	})

	DescribeTable("names the fix while the engine is down, and refills its pool once the engine is restarted",
		func(signal syscall.Signal) {
			worker := harness.Worker(private.setting(), oneSlot, noQueue, noDeadline(), "BRZ_POOL=1")
			session := fmt.Sprint("/v1/sessions/", worker.Post("/v1/sessions", harness.Object{}).Field("id"))
			running := underWay(worker, harness.Object{"code": sleeper})
			awaitMetric(worker, "brz_pool_ready", 1)

			private.Signal(signal)
			private.Wait()
			expectError(ending(running).Body, "lost the container.*Docker engine")
			expectUnavailable(execute(worker, "print(1)"), "engine is not running; start it")
			awaitReadiness(worker, http.StatusServiceUnavailable)

			private.start()
			Expect(worker.Post(session+"/execute", harness.Object{"code": "1"}).Field("state_lost")).To(BeTrue())
			Expect(worker.Do(http.MethodDelete, session, nil).Field("cleanup_success")).To(BeTrue())
			expectRecovery(worker, 1)
		},
		Entry("after a stop", syscall.SIGTERM),
		Entry("after a crash", syscall.SIGKILL),
	)

	It("names the fix while its image is missing, and uses the one that is built in its place", func() {
		build := func(version string) string {
			private.docker("create", "--name", "mould", "brz-default").Succeeds()
			defer private.docker("rm", "mould").Succeeds()
			return strings.TrimSpace(private.docker("commit", "--message", version, "mould", "brz-passing").Succeeds())
		}
		first := build("first")
		worker := harness.Worker(private.setting(), oneSlot, noQueue, defaultProfile("image = 'brz-passing'"))
		Expect(execute(worker, "print(1)").Field("image")).To(Equal(first))

		private.docker("rmi", "brz-passing").Succeeds()
		expectUnavailable(execute(worker, "print(1)"), "brz-passing.*`brz image build default`")
		awaitReadiness(worker, http.StatusServiceUnavailable)

		second := build("second")
		Expect(execute(worker, "print(1)").Field("image")).To(Equal(second))
		expectRecovery(worker, 0)
	})
})
