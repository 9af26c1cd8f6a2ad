package faults_test

import (
	"fmt"
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var _ = Describe("A worker that is killed", func() {
	It("mid-run leaves its callers a clear error and no container behind, and is used again once it is back", func() {
		worker := harness.Worker("BRZ_CONCURRENCY=2", noDeadline(), "BRZ_POOL=1")
		gateway := harness.Gateway(worker.URL)
		session := fmt.Sprint("/v1/sessions/", gateway.Post("/v1/sessions", harness.Object{}).Field("id"), "/execute")
		Expect(gateway.Post(session, harness.Object{"code": "x = 1"}).Field("status")).To(Equal("ok"))
		awaitMetric(worker, "brz_pool_ready", 1)
		// Only the end of their input can stop these before the spec's patience does.
		const stubborn = "import os, signal, time\nsignal.signal(signal.SIGTERM, signal.SIG_IGN)\nos.fork()\nprint('started')\ntime.sleep(600)"
		streamed := underWay(gateway, harness.Object{"code": stubborn})
		plain := later(gateway, http.MethodPost, "/v1/execute", harness.Object{"code": stubborn})
		awaitMetric(worker, "brz_running", 2)
		awaitMetric(worker, "brz_containers", 4)

		killed := worker.Process
		killed.Kill()

		expectError(ending(streamed).Body, "worker")
		expectUnavailable(<-plain, "worker")
		Eventually(killed.Containers).Should(BeEmpty())
		Eventually(gateway.Get).WithArguments("/readyz").Should(HaveField("Status", http.StatusServiceUnavailable))

		worker.Restart("BRZ_POOL=0")
		expectServes(gateway)
		Expect(gateway.Post(session, harness.Object{"code": "x"}).Status).To(Equal(http.StatusNotFound))
		Expect(worker.Containers()).To(BeEmpty())
	})

	It("between a container's creation and its start leaves that container for the next worker, which removes it", func() {
		worker := harness.Worker("BRZ_DOCKER=" + harness.DockerWrapper(
			`if [[ $1 == run ]]; then docker create "${@:2}" >/dev/null; exec cat 3>&1 >/dev/null; fi`))
		later(worker, http.MethodPost, "/v1/execute", harness.Object{"code": "print(1)"})
		Eventually(worker.Containers).ShouldNot(BeEmpty())

		killed := worker.Process
		killed.Kill()
		worker.Restart("BRZ_DOCKER")

		Eventually(killed.Containers).Should(BeEmpty())
		expectRecovery(worker)
	})
})
