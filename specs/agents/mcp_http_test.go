package agents_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

// balance sends each request to the next server in turn, under a public host name.
func balance(servers ...*harness.Server) string {
	var turn atomic.Int64
	var proxies []http.Handler
	for _, server := range servers {
		proxies = append(proxies, harness.Proxy(server.URL))
	}
	balancer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Host = "brz.example"
		proxies[int(turn.Add(1))%len(proxies)].ServeHTTP(w, r)
	}))
	DeferCleanup(balancer.Close)
	return balancer.URL
}

var _ = Describe("MCP through a gateway", Ordered, ContinueOnFailure, func() {
	var gateway, worker *harness.Server
	var balanced string
	var client *mcpClient
	BeforeAll(func() {
		gateway, worker = harness.Pair()
		balanced = balance(gateway, harness.Gateway(worker.URL)) + "/mcp"
		client = connect(latest, nil, balanced, harness.Key)
	})
	AfterEach(func() { // a session that one spec leaves open would fail the next ones too
		gateway.CloseSessions()
		gateway.As(harness.OtherKey).CloseSessions()
	})

	It("needs a key", func() {
		Expect(overHTTP(gateway.As("")).Post("/mcp", toolCall(`{"code":"1"}`)).Status).To(Equal(http.StatusUnauthorized))
	})

	It("describes only the profiles that the worker offers", func() {
		Expect(client.tools()).To(HaveKeyWithValue("run_python", And(ContainSubstring("128 MiB"), Not(ContainSubstring("pandas")))))
	})

	It("attaches the files that a run makes, and names one that is too large", func() {
		result := client.run(object{"code": `open("a b.csv", "w").write("x,y"); open("b.bin", "wb").write(b"\xff"); open("c", "wb").write(bytes(5 << 20))`})
		Expect(result).To(succeedWith(`"c" \(5242880 bytes, too much to attach, at brz://\S+/c\)`))
		Expect(result.Content[1:]).To(HaveExactElements(
			And(HaveField("Resource.URI", HaveSuffix("/work/a%20b.csv")), HaveField("Resource.Text", "x,y")),
			HaveField("Resource.Blob", []byte{0xff}),
			And(HaveField("Type", "resource_link"), HaveField("URI", result.address()))))
	})

	It("keeps a session behind a load balancer, and hides it from other keys", func() {
		id := client.run(object{"session": "new", "code": "x = 1"}).session()
		Expect(client.run(object{"session": id, "code": "x += 1; x"})).To(succeedWith("^Value: 2"))

		other := connect(handshake, nil, balanced, harness.OtherKey)
		for range 2 { // once through each gateway
			Expect(other.run(object{"session": id, "code": "x"})).To(failWith("no such session"))
		}
		Expect(other.call("close_session", object{"session": id})).To(failWith("no such session"))

		Expect(other.call("list_sessions", nil)).To(succeedWith("^No session"))

		Expect(client.run(object{"session": id, "code": "x += 1; open('x', 'w').write(str(x)); x"})).To(succeedWith("^Value: 3"))
		for range 2 {
			Expect(client.download("brz://" + id + "/x")).To(Equal("3"))
		}
		Expect(client.call("close_session", object{"session": id})).To(succeedWith("confirmed gone"))
		Eventually(worker.Containers).Should(BeEmpty())
	})

	It("gives two keys separate sessions when they choose the same name", func() {
		run := func(key, code string) toolResult {
			return rawCall(gateway.As(key), `{"session":"main","code":"`+code+`"}`)
		}
		first, second := run(harness.Key, "x = 1"), run(harness.OtherKey, "x")
		Expect(second).To(failWith("NameError"))
		Expect(run(harness.Key, "x")).To(succeedWith("^Value: 1"))
		Expect(gateway.Do(http.MethodDelete, "/v1/sessions/"+first.session(), nil).Status).To(Equal(http.StatusOK))
		Expect(gateway.As(harness.OtherKey).Do(http.MethodDelete, "/v1/sessions/"+second.session(), nil).Status).To(Equal(http.StatusOK))
	})

	It("reaches a session by its name through any gateway, and after a restart", func() {
		Expect(client.run(object{"session": "kept", "code": "x = 1"})).To(succeedWith("session is new"))
		gateway.Kill()
		gateway.Restart()
		for range 2 { // once through each gateway
			Expect(client.run(object{"session": "kept", "code": "x"})).To(succeedWith(`^Value: 1\nSession: \S+$`))
		}
		Expect(client.call("close_session", object{"session": "kept"})).To(succeedWith("confirmed gone"))
		Eventually(worker.Containers).Should(BeEmpty())
	})

	DescribeTable("remembers a name by itself if the question about it", func(answer string) {
		proxy := harness.Proxy(worker.URL)
		between := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if strings.HasPrefix(r.URL.Path, "/v1/session-names/") && (r.Method == http.MethodGet || !strings.Contains(answer, "field")) {
				http.Error(w, answer, http.StatusNotFound)
				return
			}
			proxy.ServeHTTP(w, r)
		}))
		DeferCleanup(between.Close)
		front := harness.Gateway(between.URL)
		id := rawCall(front.Client, `{"session":"own","code":"x = 1"}`).session()
		Expect(rawCall(front.Client, `{"session":"own","code":"x"}`)).To(succeedWith("^Value: 1"))
		Expect(front.Do(http.MethodDelete, "/v1/sessions/"+id, nil).Status).To(Equal(http.StatusOK))
	},
		Entry("is unknown to the worker's release", `{"error": {"code": "not_found", "message": "there is no such route here"}}`),
		Entry("goes to the wrong worker", `{"error": {"code": "not_found", "message": "no such session", "field": "session"}}`),
	)

	It("also works as brz mcp with BRZ_URL, which closes its sessions when its client leaves", func() {
		remote := connect(latest, gateway.Env(), harness.Binary(), "mcp")
		Expect(remote.run(object{"session": "new", "code": "6 * 7"})).To(succeedWith("^Value: 42"))
		Expect(worker.Containers()).To(HaveLen(1))
		remote.close()
		Eventually(worker.Containers).Should(BeEmpty())
	})

	It("stops a run whose caller hangs up", func(ctx SpecContext) {
		patient := harness.Serve("BRZ_PROFILES=default", "BRZ_PROFILE_FILE="+harness.Root()+"/specs/agents/testdata/patient.toml")
		call, hangUp := context.WithCancel(ctx)
		defer hangUp()
		request, err := http.NewRequestWithContext(call, http.MethodPost, patient.URL+"/mcp", strings.NewReader(toolCall(`{"code":"import time; time.sleep(600)"}`)))
		Expect(err).NotTo(HaveOccurred())
		request.Header = http.Header{
			"Authorization": {"Bearer " + harness.Key}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
		}
		go func() {
			if response, err := http.DefaultClient.Do(request); err == nil {
				response.Body.Close()
			}
		}()
		Eventually(patient.Containers).Should(HaveLen(1))
		hangUp()
		Eventually(patient.Containers).Should(BeEmpty())
	})
})
