package http_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox"
	gatewayserver "github.com/blast-radius-zero/brz/server/gateway"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var _ = Describe("The logs", func() {
	It("have one request id across gateway and worker", func() {
		id := quick.Post("/v1/execute", object{"code": "pass"}).Header.Get("X-Request-Id")
		for _, server := range []*harness.Server{gateway, worker} {
			Eventually(func() []object { return jsonLines(server.Logs(), "request_id", id) }).Should(ConsistOf(And(
				HaveKeyWithValue("route", "/v1/execute"), HaveKeyWithValue("status", 200.0), HaveKeyWithValue("key", "reuse"))))
		}
	})

	It("use a caller's request id only if it has no special characters", func() {
		id := func(given string) string {
			return gateway.WithHeader("X-Request-Id", given).Get("/healthz").Header.Get("X-Request-Id")
		}
		Expect(id("trace-1.a")).To(Equal("trace-1.a"))
		Expect(id(`a" <b>`)).To(MatchRegexp(`^[A-Z2-7]{26}$`))
	})

	It("hold no secret, right or wrong, and no code", func() {
		gateway.As("mistyped-secret").Post("/v1/mistyped-secret?key=mistyped-secret", nil)
		gateway.As("mistyped-secret").Post("/v1/execute", nil)
		quick.WithHeader("X-Request-Id", "last").Post("/v1/execute", object{"code": "print('private code')"})
		Eventually(gateway.Logs).Should(ContainSubstring(`"last"`))
		Eventually(worker.Logs).Should(ContainSubstring(`"last"`))
		for _, secret := range []string{"mistyped-secret", "private code", harness.Key, reuseKey, harness.Token, harness.ModelKey} {
			Expect(gateway.Logs() + worker.Logs() + readFile(auditFile)).NotTo(ContainSubstring(secret))
		}
	})
})

var _ = Describe("The audit file", func() {
	hash := func(code string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(code))) }
	audited := func(c harness.Client, path string, body any) []object {
		id := c.Post(path, body).Header.Get("X-Request-Id")
		return jsonLines(readFile(auditFile), "request_id", id)
	}

	It("has a run's time, key, hash, image, verdict and cleanup", func() {
		Expect(audited(gateway.Client, "/v1/execute", object{"code": "1 / 0"})).To(ConsistOf(And(
			HaveKey("time"), HaveKeyWithValue("key", "spec"), HaveKeyWithValue("code_sha256", hash("1 / 0")),
			HaveKeyWithValue("image", HavePrefix("sha256:")), HaveKeyWithValue("status", "error"),
			HaveKeyWithValue("cleanup_success", true), Not(HaveKey("code")),
		)))
	})

	It("has a line for each run of a batch, one for its cleanup, and none for what never ran", func() {
		Expect(audited(gateway.Client, "/v1/execute", object{})).To(BeEmpty())
		Expect(audited(gateway.Client, "/v1/batch", object{"runs": []object{{}}})).To(BeEmpty())
		lines := audited(gateway.Client, "/v1/batch", object{"runs": []object{{"code": "1"}, {}, {"code": "x"}}})
		Expect(lines).To(HaveExactElements(
			And(HaveKeyWithValue("code_sha256", hash("1")), HaveKeyWithValue("status", "ok"), HaveKeyWithValue("kind", "batch")),
			And(HaveKeyWithValue("code_sha256", hash("x")), HaveKeyWithValue("status", "error"), HaveKeyWithValue("cleanup_success", BeNil())),
			And(HaveKeyWithValue("kind", "batch_end"), HaveKeyWithValue("cleanup_success", true)),
		))
		Expect(lines).To(HaveEach(And(HaveKeyWithValue("batch", lines[0]["batch"]),
			HaveKey("time"), HaveKeyWithValue("key", "spec"), HaveKeyWithValue("route", "/v1/batch"), HaveKey("code_sha256"))))
	})

	Describe("of a gateway that is stopped during a batch", func() {
		var front *harness.Server
		var file string
		BeforeEach(func() {
			file = filepath.Join(GinkgoT().TempDir(), "audit")
			front = harness.Gateway(worker.URL, "BRZ_AUDIT_FILE="+file, "BRZ_DRAIN_TIMEOUT=10ms")
			stream := front.Stream("/v1/batch", object{"runs": []object{{"code": "1"}, {"code": "2"}, {"code": "import time; time.sleep(9)"}}})
			stream.Until("exit")
			stream.Until("exit")
		})
		delivered := []any{HaveKeyWithValue("code_sha256", hash("1")), HaveKeyWithValue("code_sha256", hash("2"))}

		It("by SIGKILL has the line of every result that was delivered", func() {
			front.Kill()
			Expect(jsonLines(readFile(file), "key", "spec")).To(HaveExactElements(delivered...))
		})

		It("by SIGTERM also has the run that was cut short and the cleanup, and the request is logged", func() {
			Expect(front.Stop().Code).To(BeZero())
			Expect(jsonLines(readFile(file), "key", "spec")).To(HaveExactElements(append(delivered,
				HaveKeyWithValue("error", "canceled"), And(HaveKeyWithValue("kind", "batch_end"), HaveKeyWithValue("cleanup_success", false)))...))
			Expect(jsonLines(front.Logs(), "route", "/v1/batch")).To(HaveLen(1))
		})
	})

	It("has a line for a call whose session was closed under it, and none for a call after that", func() {
		session := "/v1/sessions/" + gateway.Post("/v1/sessions", nil).Field("id").(string)
		running := func() float64 { return metric(worker.Client, "brz_running") }
		Eventually(running).Should(BeZero())
		const code = "import time; time.sleep(9) # cut short"
		answer := begin(gateway.Client, session+"/execute", fmt.Sprintf(`{"code": %q}`, code))
		Eventually(running).Should(Equal(1.0))
		Expect(gateway.Do(http.MethodDelete, session, nil).Status).To(Equal(http.StatusOK))
		Expect(answer()).To(refuse(404, "not_found", "during this call"))
		Expect(gateway.Post(session+"/execute", object{"code": code})).To(refuse(404, "not_found"))
		Expect(jsonLines(readFile(auditFile), "code_sha256", hash(code))).To(ConsistOf(HaveKeyWithValue("error", "not_found")))
	})

	It("records a run as canceled, whatever the cause of its context", func(ctx context.Context) {
		var lines strings.Builder
		observed := gatewayserver.Observe(goClient(quick), gatewayserver.Audit{File: &lines})
		stopped, stop := context.WithCancelCause(ctx)
		stop(sandbox.ErrNoSession) // as a refusal, it would leave no line
		_, err := observed.Run(stopped, sandbox.Program{Code: "pass"})
		Expect(err).To(MatchError(sandbox.ErrNoSession))
		Expect(jsonLines(lines.String(), "error", "canceled")).To(HaveLen(1))
	})

	It("covers a task's attempts, a session, MCP and /run_code", func() {
		model.Script(harness.Writes("1 / 0"), harness.Writes("pass"))
		Expect(audited(quick, "/v1/ask", object{"prompt": "divide"})).To(And(HaveLen(2), HaveEach(Not(HaveKey("task")))))
		Expect(audited(quick, "/run_code", object{"code": "1", "language": "python"})).To(ConsistOf(HaveKeyWithValue("route", "/run_code")))

		call := object{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": object{"name": "run_python", "arguments": object{"code": "1"}}}
		Expect(audited(quick.WithHeader("Accept", "application/json, text/event-stream"), "/mcp", call)).To(ConsistOf(HaveKeyWithValue("key", "reuse")))

		session := "/v1/sessions/" + gateway.Post("/v1/sessions", nil).Field("id").(string)
		defer gateway.Do(http.MethodDelete, session, nil)
		Expect(audited(gateway.Client, session+"/execute", object{"code": "1"})).To(ConsistOf(HaveKeyWithValue("kind", "session")))
	})

	It("has the code and the task if asked to", func() {
		file := filepath.Join(GinkgoT().TempDir(), "audit")
		model.Script(harness.Writes("print(120)"))
		front := harness.Gateway(worker.URL, append(model.Env(), "BRZ_AUDIT_FILE="+file, "BRZ_AUDIT_CODE=true", "BRZ_API_KEYS=reuse:"+harness.Key)...)
		front.Post("/v1/ask", object{"prompt": "five\nfactorial"})
		Expect(jsonLines(readFile(file), "task", "five\nfactorial")).To(ConsistOf(HaveKeyWithValue("code", HavePrefix("print(120)"))))
	})

	It("does not fail a run when it cannot be written, and the lost line is logged and counted", func() {
		front := harness.Gateway(worker.URL, "BRZ_AUDIT_FILE=/dev/full", "BRZ_API_KEYS=reuse:"+harness.Key)
		Expect(front.Post("/v1/execute", object{"code": "pass"}).Status).To(Equal(http.StatusOK))
		Expect(metric(front.Client, "brz_audit_failures_total")).To(Equal(1.0))
		Eventually(front.Logs).Should(ContainSubstring("an audit line was lost"))
	})
})

var _ = Describe("The metrics", func() {
	It("count verdicts, stages and tokens", func() {
		read := func() (values []float64) {
			for _, series := range []string{
				`brz_runs_total{kind="single",status="error"}`, `brz_model_tokens_total{type="prompt"}`,
				`brz_stage_duration_seconds_count{stage="generate"}`, `brz_stage_duration_seconds_count{stage="queue"}`,
				`brz_stage_duration_seconds_count{stage="run"}`, `brz_stage_duration_seconds_count{stage="cleanup"}`,
			} {
				values = append(values, metric(gateway.Client, series))
			}
			return values
		}
		expected := read()
		for i, rise := range []float64{1, 10, 1, 1, 1, 1} {
			expected[i] += rise
		}
		model.Script(harness.Writes("1 / 0"))
		gateway.Post("/v1/ask", object{"prompt": "divide", "max_attempts": 1})
		Expect(read()).To(Equal(expected))
	})
})

var _ = Describe("/readyz", func() {
	ready := func(server *harness.Server) func() harness.Response {
		return func() harness.Response { return server.As("").Get("/readyz") }
	}

	It("fails while the engine or the worker is down, and /healthz does not", func() {
		broken := filepath.Join(GinkgoT().TempDir(), "broken")
		back := checked(harness.Worker("BRZ_POOL=1", "BRZ_DOCKER="+harness.DockerWrapper("if [[ -e "+broken+" ]]; then exit 1; fi")))
		front := checked(harness.Gateway(back.URL))
		Expect(ready(front)().Status).To(Equal(http.StatusOK))
		Eventually(metric).WithArguments(back.Client, "brz_pool_ready").Should(Equal(1.0))

		Expect(os.WriteFile(broken, nil, 0o600)).To(Succeed())
		Eventually(ready(front)).Should(refuse(503, "unavailable"))
		Expect(front.Post("/v1/execute", object{"code": "pass"}).Field("cleanup_success")).To(BeFalse())
		Expect(metric(front.Client, "brz_cleanup_failures_total")).To(Equal(1.0))
		Expect(os.Remove(broken)).To(Succeed())
		Eventually(ready(front)).Should(HaveField("Status", http.StatusOK))

		back.Stop()
		Expect(ready(front)()).To(refuse(503, "unavailable", "BRZ_WORKER_URL"))
		Expect(front.Post("/v1/execute", object{"code": "pass"})).To(refuse(503, "unavailable", "BRZ_WORKER_URL"))
		Expect(front.Get("/healthz").Status).To(Equal(http.StatusOK))
		back.Restart("BRZ_POOL=0")
		Expect(ready(front)().Status).To(Equal(http.StatusOK))
	})

	It("fails on a gateway whose token the worker refuses", func() {
		front := checked(harness.Gateway(worker.URL, "BRZ_WORKER_TOKEN=another-"+harness.Token))
		Expect(ready(front)()).To(refuse(503, "unavailable", "BRZ_WORKER_TOKEN"))
	})

	It("fails on a draining server, which goes on serving", func() {
		front := checked(harness.Gateway(worker.URL, "BRZ_DRAIN_DELAY=1m"))
		front.Terminate()
		Eventually(ready(front)).Should(refuse(503, "unavailable", "draining"))
		Expect(front.Get("/v1/info").Status).To(Equal(http.StatusOK))
		front.Kill()
	})
})
