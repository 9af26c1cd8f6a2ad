package deploy_test

import (
	"crypto/tls"
	"net"
	"net/http"
	"net/url"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

// modelOn makes a scripted model answer on a host's own loopback, and returns the settings for it.
func modelOn(h host, model *harness.Model) []string {
	GinkgoHelper()
	target, err := url.Parse(model.URL)
	Expect(err).NotTo(HaveOccurred())
	listener, err := inNetwork(h, func() (net.Listener, error) { return net.Listen("tcp", target.Host) })
	Expect(err).NotTo(HaveOccurred())
	relay := &http.Server{Handler: harness.Proxy("http://" + target.Host)}
	go func() { _ = relay.Serve(listener) }()
	DeferCleanup(relay.Close)
	return model.Env()
}

var _ = Describe("A gateway and a worker on two hosts, with the files of brz init,", Ordered, ContinueOnFailure, Label("root", "docker"), func() {
	// TCP alone would take minutes to notice a dead link.
	const promptly = 30 * time.Second
	var (
		vpc                       network
		front, back, third        host
		written                   config
		gateway, worker           *harness.Server
		token, gatewayCertificate string
		hello                     = harness.Object{"code": "print('hello')"}
	)

	BeforeAll(func() {
		harness.RequireImage("brz-default")
		vpc = newNetwork()
		front, back, third = vpc.add(1), vpc.add(2), vpc.add(3)
		written = newConfig("--gateway", front.ip, "--worker", back.ip)
		token, gatewayCertificate = written.setting("worker", "BRZ_WORKER_TOKEN"), written.path("gateway/client")

		worker = harness.StartServer(back.on(written.brz("worker", "worker")).Env("BRZ_POOL=0"),
			third.client("https://"+back.ip+":8081", token, written.towardsWorker(gatewayCertificate)))
		model := harness.NewModel(harness.Writes("import math\nprint(math.factorial(5))"))
		gateway = harness.StartServer(front.on(written.brz("gateway", "gateway")).Env(modelOn(front, model)...),
			third.client(written.setting("client", "BRZ_URL"), written.setting("client", "BRZ_API_KEY"), written.trusting()))
	})

	It("turn a task into a result and confirm that the container is gone", func() {
		answer := gateway.Post("/v1/ask", harness.Object{"prompt": "Calculate the factorial of five and print the result."})
		Expect(answer.Field("execution")).To(And(
			HaveKeyWithValue("stdout", "120\n"), HaveKeyWithValue("exit_code", 0.0),
			HaveKeyWithValue("timed_out", false), HaveKeyWithValue("cleanup_success", true)))
		Expect(worker.Containers()).To(BeEmpty())

		id := answer.Header.Get("X-Request-Id")
		Expect(id).NotTo(BeEmpty())
		Eventually(gateway.Logs).Should(ContainSubstring(id))
		Eventually(worker.Logs).Should(ContainSubstring(id))
	})

	It("serve the CLI on a third host, which must know their CA", func() {
		Expect(third.on(written.brz("client", "run", "-")).Stdin("print(6 * 7)").Succeeds()).To(Equal("42\n"))

		out := third.on(harness.Brz("run", "-")).Env(gateway.Env()...).Stdin("print(6 * 7)").Run()
		Expect(out.Code).To(Equal(125))
		Expect(out.Stderr).To(ContainSubstring("certificate"))
	})

	It("let a caller use the worker with both the certificate and the token", func() {
		Expect(worker.Get("/v1/info").Status).To(Equal(http.StatusOK))
	})

	It("refuse a caller with the certificate and no token", func() {
		Expect(worker.As("").Post("/v1/execute", hello).Status).To(Equal(http.StatusUnauthorized))
		Expect(worker.As(gateway.Key).Post("/v1/execute", hello).Status).To(Equal(http.StatusUnauthorized))
	})

	DescribeTable("refuse a caller with the token and",
		func(client func() *tls.Config, logged string) {
			_, err := third.client(worker.URL, token, client()).Try(http.MethodPost, "/v1/execute", hello)
			Expect(err).To(HaveOccurred())
			Eventually(worker.Logs).Should(ContainSubstring(logged))
		},
		Entry("no certificate", func() *tls.Config { return written.towardsWorker("") }, "didn't provide a certificate"),
		Entry("another deployment's certificate",
			func() *tls.Config { return written.towardsWorker(newConfig().path("gateway/client")) }, "unknown authority"),
		Entry("a worker's certificate",
			func() *tls.Config { return written.towardsWorker(written.path("worker/worker")) }, "incompatible key usage"),
		Entry("TLS 1.2", func() *tls.Config {
			client := written.towardsWorker(gatewayCertificate)
			client.MaxVersion = tls.VersionTLS12
			return client
		}, "unsupported versions"),
	)

	DescribeTable("refuse plain HTTP beyond loopback, unless the operator allows it,",
		func(role, setting, value string) {
			command := third.on(harness.Brz(role)).Env("BRZ_POOL=0", "BRZ_LISTEN=127.0.0.1:8090", "BRZ_WORKER_TOKEN="+harness.Token)
			if role != "worker" {
				command = command.Env("BRZ_API_KEYS=spec:"+harness.Key, "BRZ_WORKER_URL=http://127.0.0.1:8091")
			}
			command = command.Env(setting + "=" + value)

			out := command.Run()
			Expect(out.Code).To(Equal(125))
			Expect(out.Stderr).To(And(ContainSubstring(setting), ContainSubstring("TLS"), ContainSubstring("BRZ_ALLOW_PLAIN_HTTP")))
			allowed := harness.StartServer(command.Env("BRZ_ALLOW_PLAIN_HTTP=true"), third.client("http://127.0.0.1:8090", "", nil))
			Expect(allowed.Stop().Code).To(BeZero())
		},
		Entry("when listening as a worker", "worker", "BRZ_LISTEN", "0.0.0.0:8090"),
		Entry("when listening as a gateway", "gateway", "BRZ_LISTEN", ":8090"),
		Entry("when listening as brz serve", "serve", "BRZ_LISTEN", ":8090"),
		Entry("from a gateway to its worker", "gateway", "BRZ_WORKER_URL", "http://10.77.0.2:8081"),
	)

	status := func(path string) func() int { return func() int { return gateway.Get(path).Status } }

	It("answer 503 promptly while the link is cut, and recover once it is back", func() {
		Expect(gateway.Get("/readyz").Status).To(Equal(http.StatusOK)) // so that a connection is open
		vpc.cut(back)
		DeferCleanup(vpc.mend, back)

		began := time.Now()
		answer := gateway.Post("/v1/execute", hello)
		Expect(time.Since(began)).To(BeNumerically("<", promptly))
		AddReportEntry("503 after", time.Since(began), ReportEntryVisibilityFailureOrVerbose)
		Expect(answer.Status).To(Equal(http.StatusServiceUnavailable))
		Expect(answer.Field("error.code")).To(Equal("unavailable"))
		Expect(answer.Field("error.message")).To(ContainSubstring("worker"))
		Eventually(status("/readyz")).Should(Equal(http.StatusServiceUnavailable))

		vpc.mend(back)
		Eventually(status("/readyz")).Should(Equal(http.StatusOK))
		Expect(gateway.Post("/v1/execute", hello).Field("stdout")).To(Equal("hello\n"))
	})

	It("end a run with an error when the link is cut during it, and leave no container", func() {
		events := gateway.Stream("/v1/execute", harness.Object{"code": "import time\nprint('started')\ntime.sleep(9)"})
		events.Until("stdout")
		vpc.cut(back)
		DeferCleanup(vpc.mend, back)

		began := time.Now()
		Expect(events.Until("error").Field("error.code")).To(Equal("unavailable"))
		Expect(time.Since(began)).To(BeNumerically("<", promptly))
		Eventually(worker.Containers).Should(BeEmpty())
	})

	It("go on with the same files when the worker's address changes", func() {
		back.sh("ip address add 10.77.0.9/24 dev eth0")
		moved := written.sourcing("worker", harness.Brz("worker").Under("env", "BRZ_LISTEN=10.77.0.9:8081"))
		harness.StartServer(back.on(moved).Env("BRZ_POOL=0"), third.client("https://10.77.0.9:8081", token, written.towardsWorker(gatewayCertificate)))
		second := written.sourcing("gateway", harness.Brz("gateway").Under("env", "BRZ_LISTEN=:8090", "BRZ_WORKER_URL=https://10.77.0.9:8081"))
		server := harness.StartServer(front.on(second), third.client("https://"+front.ip+":8090", gateway.Key, written.trusting()))
		Expect(server.Post("/v1/execute", hello).Field("stdout")).To(Equal("hello\n"))
	})
})
