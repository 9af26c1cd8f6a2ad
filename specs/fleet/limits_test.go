package fleet_test

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var _ = It("A job under way leaves the room for large bodies to its key's other requests", func() {
	worker := harness.Worker(patientProfile(), "BRZ_CONCURRENCY=2", "BRZ_BODY_BUDGET=2MiB")
	front := startQueue("").gateway(worker.URL, "BRZ_BODY_BUDGET=2MiB")
	request, files := numbered(1, each(600)), []object{{"name": "in", "content": strings.Repeat("a", 1_500_000)}}
	request["files"] = files
	j := submit(front.Client, request)
	defer j.purge()
	Eventually(func() float64 { return worker.Metric("brz_running") }).Should(Equal(1.0))
	Expect(front.Post("/v1/execute", object{"code": "print(len(open('in').read()))", "files": files}).Field("stdout")).To(Equal("1500000\n"))
})

var _ = Describe("The store of jobs", func() {
	It("limits the number of jobs for each key, and the output of each job", func() {
		server := startQueue("max_payload: 64KB").serve("BRZ_MAX_JOBS_PER_KEY=1", "BRZ_JOB_RESULT_BYTES=1MiB")
		request := object{"code": "print(input()); open('a', 'w').write('a' * 700_000)", "runs": []object{
			{"stdin": "1"}, {"stdin": "2", "expected_stdout": "2"}, {"code": "print(3)"},
		}}
		j := submit(server.Client, request)
		j.ends(api.JobDone)
		results := j.results()
		Expect(len(results[0].Files[0].Content)).To(Equal(700_000))
		Expect(results[1]).To(And(HaveField("Omitted", true), HaveField("Files", BeEmpty()),
			HaveField("Passed", HaveValue(BeTrue())), HaveField("Hint", ContainSubstring("BRZ_JOB_RESULT_BYTES"))))
		Expect(results[2].Stdout).To(Equal("3\n"))

		refused := server.Post("/v1/jobs", request)
		Expect(refusal(refused, http.StatusTooManyRequests).Message).To(ContainSubstring("purge=true"))
		Expect(refused.Header.Get("Retry-After")).To(Equal("60"))
		submit(server.As(harness.OtherKey), request).purge()
		j.purge()
		submit(server.Client, request)
	})

	Describe("with a bound on each key's bytes", func() {
		const bound = "BRZ_JOB_BYTES_PER_KEY=1MiB"
		sized := func(bytes int) object {
			return object{"runs": []object{{"code": "pass", "stdin": strings.Repeat("x", bytes)}}}
		}
		var nats queue
		BeforeEach(func() { nats = startQueue("") })
		idle := func() *harness.Server { return nats.gateway("http://"+harness.FreeAddress(), bound) }

		It("refuses the input that would pass it, through any gateway and at the same moment, until a purge makes room", func() {
			gateways := []*harness.Server{idle(), idle()}
			Expect(refusal(gateways[0].Post("/v1/jobs", sized(1<<20)), http.StatusRequestEntityTooLarge).Message).To(ContainSubstring("BRZ_JOB_BYTES_PER_KEY"))
			first := submit(gateways[0].Client, sized(400_000))
			var submits sync.WaitGroup
			for _, gateway := range slices.Repeat(gateways, 4) {
				submits.Go(func() { _, _ = gateway.Try(http.MethodPost, "/v1/jobs", sized(400_000)) })
			}
			submits.Wait()
			gateways[1].Post("/v1/jobs", sized(400_000)) // fits only if those all refused each other
			Expect(nats.inspect().state(dataStream).Bytes).To(BeNumerically("~", 800_000, 10_000))

			refused := gateways[1].Post("/v1/jobs", sized(400_000))
			Expect(refusal(refused, http.StatusTooManyRequests).Message).To(MatchRegexp("1 MiB.*BRZ_JOB_BYTES_PER_KEY.*purge=true"))
			submit(gateways[1].As(harness.OtherKey), sized(900_000))
			first.purge()
			submit(gateways[1].Client, sized(400_000))
		})

		It("keeps only the verdicts of the results that would pass it", func() {
			server := nats.serve(bound)
			request := object{"runs": []object{{"code": "open('a', 'w').write('a' * 700_000)", "expected_stdout": ""}, {"code": "print(2)"}}}
			whole := submit(server.Client, request)
			whole.ends(api.JobDone)
			Expect(len(whole.results()[0].Files[0].Content)).To(Equal(700_000))
			refusal(server.Post("/v1/jobs", sized(400_000)), http.StatusTooManyRequests)

			cut := submit(server.Client, request)
			cut.ends(api.JobDone)
			Expect(cut.results()).To(HaveExactElements(
				And(HaveField("Omitted", true), HaveField("Passed", HaveValue(BeTrue())), HaveField("Hint", ContainSubstring("BRZ_JOB_BYTES_PER_KEY"))),
				HaveField("Stdout", "2\n")))
			Expect(nats.inspect().state(dataStream).Bytes).To(BeNumerically("<", 1<<20))
		})

		It("makes room by removing what is left of a job that is gone", func() {
			gateway, store := idle(), nats.inspect()
			submit(gateway.Client, sized(900_000))
			Expect(store.stream(jobStream).Purge(context.Background(), jetstream.WithPurgeSubject("brz.job.*.*"))).To(Succeed())
			submit(gateway.Client, sized(900_000))
			Expect(store.state(dataStream).Bytes).To(BeNumerically("<", 1<<20))
		})
	})

	It("stops a job that expires, and forgets all of it", func() {
		nats := startQueue("")
		server := nats.serve("BRZ_JOB_LIFETIME=3s", "BRZ_MAX_JOBS_PER_KEY=1")
		status := documented[api.Job](server.Post("/v1/jobs", numbered(1, each(600))), http.StatusAccepted, "Job")
		j := job{server.Client, status.ID}
		Expect(status.ExpiresAt.Sub(status.CreatedAt)).To(BeNumerically("~", 3*time.Second, time.Second))

		Eventually(server.Get).WithArguments(j.path()).Should(HaveField("Status", http.StatusNotFound))
		Expect(time.Now()).To(BeTemporally(">=", status.ExpiresAt))
		Eventually(server.Containers).Should(BeEmpty())
		Eventually(nats.inspect().messages).Should(BeZero())
		submit(server.Client, numbered(1, each(0)))
	})

	It("keeps messages for the longest BRZ_JOB_LIFETIME of any gateway", func() {
		nats := startQueue("")
		for _, lifetime := range []string{"1h", "48h", "2h"} {
			nats.gateway("http://"+harness.FreeAddress(), "BRZ_JOB_LIFETIME="+lifetime).Stop()
		}
		for _, name := range []string{jobStream, dataStream, ticketStream} {
			Expect(nats.inspect().stream(name).CachedInfo().Config.MaxAge).To(BeNumerically("~", 48*time.Hour, time.Minute))
		}
	})

	It("keeps and runs nothing of a job that did not fit", func() {
		nats := startQueue("jetstream { max_file_store: 1MB }")
		server := nats.serve()
		request := numbered(300, each(600))
		request["runs"].([]object)[250]["stdin"] = strings.Repeat("x", 3<<20)
		Expect(refusal(server.Post("/v1/jobs", request), http.StatusServiceUnavailable).Message).To(ContainSubstring("room in its store"))

		store := nats.inspect()
		Eventually(store.messages).Should(BeZero())
		Expect(store.state(ticketStream).LastSeq).To(BeZero())
		submit(server.Client, numbered(1, each(0))).ends(api.JobDone)
	})
})
