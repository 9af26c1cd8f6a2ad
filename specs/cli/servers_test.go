package cli_test

import (
	"encoding/json"
	"net/http"
	"regexp"
	"strings"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

func statusOf(server *harness.Server, path string) func() (int, error) {
	return func() (int, error) {
		response, err := server.Try(http.MethodGet, path, nil)
		return response.Status, err
	}
}

var _ = Describe("brz serve", func() {
	It("takes a free port, prints a link with a new key, and logs JSON without it", func() {
		process := harness.Brz("serve").Env("BRZ_LISTEN=127.0.0.1:0", "BRZ_POOL=0", "BRZ_POOOL=1").Start()
		link := regexp.MustCompile(`Open (http://127\.0\.0\.1:\d+)/#key=(\w{16,})\n`)
		Eventually(process.Logs).Should(MatchRegexp(link.String()))
		match := link.FindStringSubmatch(process.Logs())
		client := harness.Client{URL: match[1], Key: match[2]}
		Expect(client.Post("/v1/execute", harness.Object{"code": "print(6 * 7)"}).Field("stdout")).To(Equal("42\n"))
		Expect(string(client.As("").Get("/").Body)).To(ContainSubstring("<html"))

		out := process.Stop()
		Expect(out.Code).To(BeZero())
		Expect(out.Stderr).To(And(ContainSubstring(`"url":"`+client.URL+`"`), ContainSubstring("BRZ_POOOL"), Not(ContainSubstring(client.Key))))
		for line := range strings.Lines(out.Stderr) {
			Expect(json.Valid([]byte(line))).To(BeTrue(), line)
		}
	})

	It("on SIGTERM fails /readyz, takes requests for BRZ_DRAIN_DELAY, finishes its runs and removes its pool", func() {
		server := harness.Serve("BRZ_POOL=1", "BRZ_DRAIN_DELAY=3s")
		stream := server.Stream("/v1/execute", harness.Object{"code": "import time\nprint(1)\ntime.sleep(4)\nprint(2)"})
		stream.Until("stdout")
		server.Signal(syscall.SIGTERM)
		Eventually(statusOf(server, "/readyz")).Should(Equal(http.StatusServiceUnavailable))
		Expect(server.Post("/v1/execute", harness.Object{"code": "print(3)"}).Field("stdout")).To(Equal("3\n"))

		result := stream.Until("result")
		Expect([]any{result.Field("stdout"), result.Field("cleanup_success")}).To(Equal([]any{"1\n2\n", true}))
		Expect(server.Wait().Code).To(BeZero())
		Expect(server.Containers()).To(BeEmpty())
	})

	Context("that is draining with a long run under way", func() {
		start := func(env ...string) *harness.Server {
			server := harness.Serve(env...)
			server.Stream("/v1/execute", harness.Object{"code": sleeper, "profile": "judge"}).Until("stdout")
			server.Signal(syscall.SIGTERM)
			Eventually(server.Logs).Should(ContainSubstring("draining"))
			return server
		}

		It("stops at once on a second signal, and still leaves no container", func() {
			server := start()
			Expect(server.Stop().Code).To(Equal(143))
			Eventually(server.Containers, "20s", "200ms").Should(BeEmpty())
		})

		It("stops the run after BRZ_DRAIN_TIMEOUT", func() {
			server := start("BRZ_DRAIN_TIMEOUT=100ms")
			Expect(server.Wait()).To(And(HaveField("Code", 0), HaveField("Stderr", ContainSubstring("outlasted BRZ_DRAIN_TIMEOUT"))))
			Expect(server.Containers()).To(BeEmpty())
		})
	})
})

var _ = Describe("brz gateway", func() {
	It("starts before its worker, and is ready once the worker is", func() {
		address := harness.FreeAddress()
		gateway := harness.Gateway("http://" + address)
		Expect(gateway.Get("/readyz").Status).To(Equal(http.StatusServiceUnavailable))
		harness.Brz("worker").Env("BRZ_LISTEN="+address, "BRZ_WORKER_TOKEN="+harness.Token, "BRZ_POOL=0").Start()
		Eventually(statusOf(gateway, "/readyz")).Should(Equal(http.StatusOK))
	})
})

var _ = Describe("brz worker", func() {
	It("offers the default profile, starts session ids with its name, and does not read the inference key", func() {
		worker := harness.Worker("BRZ_WORKER_NAME=w-7", "BRZ_MAX_SESSIONS=1", "BRZ_INFERENCE_KEY_FILE=/no/such/file")
		Expect(worker.Get("/v1/info").Field("profiles")).To(HaveExactElements(HaveKeyWithValue("name", "default")))
		Expect(worker.Post("/v1/sessions", harness.Object{}).Field("id")).To(HavePrefix("w-7."))
		Expect(worker.Post("/v1/sessions", harness.Object{}).Status).To(Equal(http.StatusTooManyRequests))
		Expect(worker.Logs()).To(ContainSubstring("BRZ_INFERENCE_KEY is set, but this server does not read it"))
	})
})

var _ = DescribeTable("A server refuses to start, and names the fix,",
	func(command, change, phrase string) {
		expectFailure(harness.Brz(command).Env(
			"BRZ_LISTEN=127.0.0.1:0", "BRZ_API_KEYS=spec:"+harness.Key, "BRZ_WORKER_TOKEN="+harness.Token, "BRZ_WORKER_URL=http://127.0.0.1:1", change,
		).Run(), phrase)
	},
	Entry("as a gateway without keys", "gateway", "BRZ_API_KEYS", "BRZ_API_KEYS must be set"),
	Entry("as a gateway without a worker", "gateway", "BRZ_WORKER_URL=", "BRZ_WORKER_URL must be set"),
	Entry("as a gateway without a token", "gateway", "BRZ_WORKER_TOKEN", "BRZ_WORKER_TOKEN must be set"),
	Entry("as a worker without a token", "worker", "BRZ_WORKER_TOKEN=", "BRZ_WORKER_TOKEN must be set"),
	Entry("with an inference key and no URL", "gateway", "BRZ_INFERENCE_KEY=some-key", "BRZ_INFERENCE_URL must be"),
	Entry("with an audit file that cannot be written", "gateway", "BRZ_AUDIT_FILE=/no/such/folder/audit", "BRZ_AUDIT_FILE"),
	Entry("with a certificate that is not there", "serve", "BRZ_TLS_CERT=cert.pem", "BRZ_TLS_CERT"),
	Entry("with a profile for /run_code that is not on offer", "serve", "BRZ_FUSION_PROFILE=nope", "BRZ_FUSION_PROFILE"),
)

var _ = Describe("A server whose port is taken", func() {
	It("fails to start, and names BRZ_LISTEN", func() {
		first := harness.Gateway("http://" + harness.FreeAddress())
		expectFailure(harness.Brz("serve").Env("BRZ_LISTEN="+strings.TrimPrefix(first.URL, "http://")).Run(), "in use", "BRZ_LISTEN")
	})
})
