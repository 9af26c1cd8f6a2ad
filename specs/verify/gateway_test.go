package verify_test

import (
	"net/http"
	"net/http/httptest"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var _ = Describe("brz verify, through a gateway with one slot and no queue,", Ordered, ContinueOnFailure, func() {
	var gateway, worker *harness.Server
	BeforeAll(func() {
		worker = harness.Worker("BRZ_CONCURRENCY=1", "BRZ_QUEUE=0", "BRZ_POOL=1", "BRZ_REUSE_KEYS=other")
		gateway = harness.Gateway(worker.URL)
	})
	const noDocker = "BRZ_DOCKER=/no/docker/here"

	It("passes every check, with no Docker of its own", func() {
		o := check("", append(gateway.Env(), noDocker)...)
		Expect(o.Checks).To(HaveEach(HaveField("Status", BeEquivalentTo("pass"))))
		Expect(o.Code).To(BeZero())
		Expect(o.SharedKernel).To(BeTrue())
	})

	It("skips the cleanup and single-use checks for a key in BRZ_REUSE_KEYS, and passes the rest", func() {
		o := check("", gateway.As(harness.OtherKey).Env()...)
		Expect(o.skipped()).To(ConsistOf("cleanup", "single-use"))
		Expect(o.Code).To(BeZero())
	})

	It("waits its turn while another caller has the slot", func() {
		Eventually(worker.Metric, harness.Patience).WithArguments("brz_running").Should(BeZero())
		reusing := gateway.As(harness.OtherKey)
		other := reusing.Stream("/v1/execute", harness.Object{"code": "import time; print(); time.sleep(60)"})
		other.Until("stdout")

		process := harness.Brz("verify", "--only", "exception").Env(reusing.Env()...).Start()
		Eventually(worker.Metric, harness.Patience).WithArguments("brz_queue_waiting").Should(BeEquivalentTo(1))
		other.Close()
		Expect(process.Wait().Stdout).To(ContainSubstring("1 passed"))
	})

	It("exits 125 with a wrong key", func() {
		out := harness.Brz("verify").Env(gateway.As("wrong-key-0123456789").Env()...).Run()
		Expect(out).To(And(HaveField("Code", 125), HaveField("Stdout", ""), HaveField("Stderr", ContainSubstring("key"))))
	})

	DescribeTable("fails",
		func(admits func(path, key string) bool, failed ...string) {
			behind := harness.Proxy(gateway.URL)
			proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if admits(r.URL.Path, strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")) {
					r.Header = http.Header{"Authorization": {"Bearer " + harness.Key}}
				}
				behind.ServeHTTP(w, r)
			}))
			DeferCleanup(proxy.Close)

			o := check("auth-no-key auth-wrong-key", harness.Client{URL: proxy.URL, Key: harness.Key}.Env()...)
			Expect(o.failed()).To(ConsistOf(failed))
			Expect(o.Code).To(Equal(1))
			Expect(worker.Metric("brz_sessions")).To(BeZero())
		},
		Entry("both auth checks behind a proxy that lets anyone in", func(_, _ string) bool { return true }, "auth-no-key", "auth-wrong-key"),
		Entry("the auth-no-key check behind a proxy that leaves one route open", func(path, _ string) bool { return path == "/v1/sessions" }, "auth-no-key"),
		Entry("the auth-wrong-key check behind a proxy that compares only the start of a key",
			func(_, key string) bool { return strings.HasPrefix(key, harness.Key) }, "auth-wrong-key"),
	)
})

var _ = It("brz verify fails the checks whose flags a remote worker lacks", func() {
	worker := harness.Worker(editing("--network none", "--network host -v "+dummyFolder()+":/mnt:ro", "--cap-drop ALL", ""))
	o := check(surveyed+" network", harness.Gateway(worker.URL).Env()...)
	Expect(o.failed()).To(ConsistOf("network", "host-paths", "capabilities"))
})
