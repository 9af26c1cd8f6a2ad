package fleet_test

import (
	"net/http"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var _ = Describe("A fleet under load", Ordered, func() {
	// One chunk for each place on the two gateways, so that every part holds some of the job.
	const total = 400

	var f *fleet
	BeforeAll(func() { f = startFleet() })

	// survive kills a part in the middle of a job and of live calls, and returns the calls' failures.
	survive := func(kill func(job)) []string {
		GinkgoHelper()
		load := startLoad(f.gateways[0].Client)
		j := submit(f.gateways[0].Client, numbered(total, each(0.04)))
		Eventually(j.done).ShouldNot(BeZero())
		seen := j.results()
		Expect(j.status().State).To(Equal(api.JobRunning))
		kill(j)
		load.goesOn()
		failures := load.stop()
		Eventually(func() int {
			seen = append(seen, j.page(len(seen)).Results...)
			return len(seen)
		}).Should(BeNumerically(">=", total))

		By("counting that nothing is lost, doubled or leaked")
		Expect(j.ends(api.JobDone).Done).To(Equal(total))
		expectNumbered(seen, total)
		Eventually(f.inspect().tickets).Should(BeZero())
		Eventually(f.containers).Should(HaveEach(0))
		Expect(job{f.gateways[1].Client, j.id}.results()).To(Equal(seen))
		return failures
	}

	It("loses no job's run and no live call when a worker is killed", func() {
		Expect(survive(func(j job) {
			counts := f.containers()
			busiest := slices.Index(counts, slices.Max(counts))
			pid := f.workers[busiest].Pid()
			f.workers[busiest].Kill()
			Expect(j.done()).To(BeNumerically("<", total))
			Eventually(harness.Containers).WithArguments(pid).Should(BeEmpty())
			f.restartWorker(busiest)
		})).To(BeEmpty())
	})

	It("loses no job's run and no live call when NATS is killed", func() {
		Expect(survive(func(job) {
			f.nats.kill()
			for _, gateway := range f.gateways {
				Eventually(gateway.Logs).Should(ContainSubstring("the job queue is not available"))
			}
			f.nats.start()
			awaitQueue(f.gateways[0])
			awaitQueue(f.gateways[1])
		})).To(BeEmpty())
	})

	It("loses no job's run when HAProxy is killed, and answers live calls with unavailable meanwhile", func() {
		Expect(survive(func(job) {
			f.balancer.kill()
			Eventually(f.gateways[0].Logs).Should(ContainSubstring("a chunk goes back to the queue"))
			refusal(f.gateways[1].Post("/v1/execute", object{"code": "pass"}), http.StatusServiceUnavailable)
			f.balancer.start()
		})).To(Or(BeEmpty(), HaveEach("unavailable")))
	})

	It("loses no job's run when a gateway is killed, and gives its chunks to the other gateway within 30 s", func() {
		Expect(survive(func(j job) {
			store := f.inspect()
			Eventually(func() int { return store.consumer().NumAckPending }).Should(BeNumerically(">", 2))
			f.gateways[1].Kill()
			killed, delivered := time.Now(), store.consumer().Delivered
			Eventually(func() uint64 {
				now := store.consumer().Delivered
				return (now.Consumer - delivered.Consumer) - (now.Stream - delivered.Stream)
			}).Should(BeNumerically(">", 0))
			Expect(time.Since(killed)).To(BeNumerically("<", 30*time.Second))
			AddReportEntry("redelivered after", time.Since(killed), ReportEntryVisibilityFailureOrVerbose)
			Expect(j.ends(api.JobDone).CleanupSuccess).To(HaveValue(BeFalse()))
			f.gateways[1].Restart()
			awaitQueue(f.gateways[1])
		})).To(BeEmpty())
	})
})
