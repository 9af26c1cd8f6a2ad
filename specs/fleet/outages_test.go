package fleet_test

import (
	"net/http"
	"os"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var _ = Describe("A gateway", func() {
	const password = "s3cret-0123456789"

	It("with no BRZ_NATS_URL answers the job routes with 501, and names the setting", func() {
		gateway := harness.Gateway("http://" + harness.FreeAddress())
		for _, answer := range []harness.Response{
			gateway.Post("/v1/jobs", numbered(1, each(0))), gateway.Get("/v1/jobs/1"),
			gateway.Get("/v1/jobs/1/results"), gateway.Do(http.MethodDelete, "/v1/jobs/1", nil),
		} {
			Expect(refusal(answer, http.StatusNotImplemented).Message).To(ContainSubstring("BRZ_NATS_URL"))
		}
	})

	It("starts and serves live calls while NATS is down, and takes jobs whenever it is up, even with a new store", func() {
		nats := newQueue("")
		server := harness.Serve(nats.env())
		Expect(server.Get("/readyz").Status).To(Equal(http.StatusOK))
		Expect(server.Post("/v1/execute", object{"code": "print(1)"}).Field("stdout")).To(Equal("1\n"))
		message := refusal(server.Post("/v1/jobs", numbered(1, each(0))), http.StatusServiceUnavailable).Message
		Expect(message).To(And(ContainSubstring("BRZ_NATS_URL"), Not(ContainSubstring(nats.address))))

		for range 2 {
			nats.start()
			awaitQueue(server)
			submit(server.Client, numbered(1, each(0))).ends(api.JobDone)
			Expect(nats.inspect().state(jobStream).NumSubjects).To(BeEquivalentTo(2), "one job: its record and its charge")
			nats.kill()
			Expect(os.RemoveAll(nats.store)).To(Succeed())
		}
	})

	It("logs why NATS refuses it, without the password", func() {
		nats := startQueue("authorization { user: brz, password: another }")
		gateway := harness.Gateway("http://"+harness.FreeAddress(), "BRZ_NATS_URL=nats://brz:"+password+"@"+nats.address)
		Eventually(gateway.Logs).Should(MatchRegexp(`(?i)authorization violation`))
		Expect(gateway.Stop().Stderr).NotTo(ContainSubstring(password))
	})

	DescribeTable("does not start, and shows no password, if BRZ_NATS_URL has", func(url, advice string) {
		out := harness.Brz("gateway").Env("BRZ_NATS_URL="+url, "BRZ_LISTEN="+harness.FreeAddress(), "BRZ_API_KEYS=spec:"+harness.Key,
			"BRZ_WORKER_URL=http://"+harness.FreeAddress(), "BRZ_WORKER_TOKEN="+harness.Token).Run()
		Expect(out.Code).To(Equal(125))
		Expect(out.Stderr).To(And(ContainSubstring("BRZ_NATS_URL"), ContainSubstring(advice), Not(ContainSubstring(password))))
	},
		Entry("another scheme", "http://brz:"+password+"@127.0.0.1:1", "nats://"),
		Entry("unescaped punctuation in the password", "nats://brz:"+password+"/%@127.0.0.1:1", "percent-encoded"),
		Entry("a comma in the password", "nats://brz:"+password+",x@127.0.0.1:1", "percent-encoded"),
		Entry("no TLS and an address beyond loopback", "nats://brz:"+password+"@0.0.0.0:1", "TLS"),
	)
})
