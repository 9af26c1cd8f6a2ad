package compat_test

import (
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var _ = forEachRelease("Today's gateway and worker keep to the OpenAPI document of the release", func(r release) {
	specifyHTTP(r, harness.Binary)
})

// Workers are upgraded first, so this pair runs in the middle of every upgrade.
var _ = forEachRelease("Today's worker serves the gateway of the release", func(r release) {
	specifyHTTP(r, r.binary)
})

// echo prints all that a request gave it.
const echo = `import os, sys
print(repr(sys.stdin.buffer.read()), *sys.argv[1:], os.environ.get("NAME"), *(open(name).read() for name in sorted(os.listdir()) if name.endswith(".in")))`

// letters has a file in each documented encoding. Their contents are a to e.
var letters = []object{
	{"name": "a.in", "content": "a", "encoding": "utf8", "size": 1, "media_type": "text/plain"},
	{"name": "b.in", "content": "b", "encoding": "utf-8"},
	{"name": "c.in", "content": "Yw==", "encoding": "base64"},
	{"name": "d.in", "content": "d", "encoding": ""},
	{"name": "e.in", "content": "e", "encoding": nil, "size": nil, "media_type": nil},
}

// What echo prints when it gets everything, and when it gets only the bytes.
const (
	echoedAll   = "b'text' argument value a b c d e\n"
	echoedBytes = "b'\\xff' None\n"
)

// everything returns a program's inputs, with more fields.
func everything(more object) object {
	all := object{"stdin": "text", "args": []string{"argument"}, "env": object{"NAME": "value"}, "files": letters, "profile": "judge", "timeout_ms": 20000}
	maps.Copy(all, more)
	return all
}

// says matches a message to the model that has the text.
func says(text string) OmegaMatcher { return HaveKeyWithValue("content", ContainSubstring(text)) }

// specifyHTTP uses every operation and field of the release's document, on today's worker behind the gateway of that binary.
func specifyHTTP(r release, gatewayBinary func() string) {
	var (
		api    client
		binary string
		model  *harness.Model
	)
	BeforeAll(func() {
		harness.RequireImage("brz-default")
		binary, model = gatewayBinary(), harness.NewModel()
		worker := harness.Worker("BRZ_PROFILES=default,judge")
		api = client{r.document(), startGateway(binary, worker.URL, append(model.Env(), startQueue(), "BRZ_JOB_RESULT_BYTES=1MiB")...)}
		// The gateway connects to the queue in the background.
		Eventually(api.http.Get).WithArguments("/v1/jobs/" + strings.Repeat("f", 34)).Should(HaveField("Status", http.StatusNotFound))
	})
	refusal := func(code string) OmegaMatcher { return HaveField("Body", have(object{"error.code": code})) }
	history := []object{{"prompt": "earlier task", "code": "earlier_code", "output": "earlier output"}}
	toldOfHistoryAndFiles := HaveField("Body", have(object{"messages": ContainElements(
		says("earlier task"), says("earlier_code"), And(says("earlier output"), says("a.in")))}))

	Context("when a program", func() {
		It("gets every kind of input", func() {
			Expect(api.post("/v1/execute", everything(object{"code": echo, "max_wait_ms": 60000, "wait_for_cleanup": true}))).
				To(have(object{"status": "ok", "stdout": echoedAll, "exit_code": 0, "cleanup_success": true}))
			Expect(api.post("/v1/execute", object{"code": echo, "stdin_base64": "/w==", "wait_for_cleanup": false})).
				To(have(object{"stdout": echoedBytes, "cleanup_success": BeNil()}))
		})

		It("streams bytes that are not text, and makes files", func() {
			events := api.stream("/v1/execute", object{"code": `import os
os.write(1, b"\xff"); os.write(2, b"\xfe")
open("a.txt", "w").write("text"); open("b.bin", "wb").write(b"\xff"); open("large", "wb").write(bytes(17 << 20))`})
			Expect(events["stdout"]).To(HaveExactElements(have(object{"base64": "/w=="})))
			Expect(events["stderr"]).To(HaveExactElements(have(object{"base64": "/g=="})))
			Expect(events["exit"]).To(HaveExactElements(have(object{"status": "ok"})))
			Expect(events["result"]).To(HaveExactElements(have(object{"stdout_base64": "/w==", "stderr_base64": "/g==",
				"files.0.content": "text", "files.1.content": "/w==", "files_omitted": ConsistOf("large")})))
		})

		DescribeTable("fails by", func(request, result object) {
			Expect(api.post("/v1/execute", request)).To(have(result))
		},
			Entry("a missing module", object{"code": "import pandas"}, object{"status": "error", "exit_code": 1, "hint": ContainSubstring("pandas")}),
			Entry("its time limit", object{"code": "import time; time.sleep(5)", "timeout_ms": 200}, object{"status": "timeout", "timed_out": true}),
			Entry("its memory limit", object{"code": "b'x' * (256 << 20)"}, object{"status": "memory_limit", "oom_killed": true}),
			Entry("its output limit", object{"code": "print('x' * 100000)"}, object{"status": "output_limit", "output_limited": true}),
			Entry("a signal", object{"code": "import os; os.kill(os.getpid(), 15)"}, object{"status": "killed", "signal": "SIGTERM", "exit_code": BeNil()}),
		)
	})

	Context("when the model", func() {
		It("writes code that is not run", func() {
			model.Script(harness.Writes("print(120)"))
			request := object{"prompt": "5!", "history": history, "files": letters, "profile": "judge"}
			answer := have(object{"generated_code": ContainSubstring("print(120)"), "model": harness.ModelName, "usage.total_tokens": 15})
			Expect(api.post("/v1/generate", request)).To(answer)
			Expect(api.stream("/v1/generate", request)).To(And(HaveKey("code"), HaveKeyWithValue("result", HaveExactElements(answer))))
			Expect(model.Requests()).To(HaveEach(toldOfHistoryAndFiles))
		})

		It("writes code that gets every kind of input", func() {
			model.Script(harness.Writes(echo))
			Expect(api.post("/v1/ask", everything(object{"prompt": "echo", "history": history, "max_attempts": 1, "max_wait_ms": 60000, "wait_for_cleanup": true}))).
				To(have(object{"execution.stdout": echoedAll, "attempts": HaveLen(1)}))
			Expect(model.Requests()).To(HaveEach(toldOfHistoryAndFiles))
		})

		It("repairs its code, in a stream", func() {
			model.Script(harness.Writes("1 / 0"), harness.Writes(echo))
			events := api.stream("/v1/ask", object{"prompt": "echo", "stdin_base64": "/w=="})
			Expect(slices.Collect(maps.Keys(events))).To(ConsistOf("code", "stdout", "stderr", "exit", "attempt", "result"))
			Expect(events["attempt"]).To(HaveExactElements(have(object{"execution.status": "error"}), have(object{"execution.stdout": echoedBytes})))
		})

		It("gives no code, at once or for a repair", func() {
			model.Script(harness.Writes("1 / 0"), func(w http.ResponseWriter, _ *http.Request) {
				harness.SendText(w, "```python\nprint(")
				harness.SendFinish(w, "length")
			})
			truncated := have(object{"error.code": "reply_truncated"})
			Expect(api.post("/v1/ask", object{"prompt": "5!"})).To(And(truncated, have(object{"attempts": HaveLen(1)})))
			Expect(api.call(http.MethodPost, "/v1/ask", object{"prompt": "5!"}, http.StatusBadGateway).Body).To(truncated)
			Expect(api.stream("/v1/ask", object{"prompt": "5!"})["error"]).To(HaveExactElements(truncated))
		})
	})

	Context("when many programs", func() {
		batch := func(streamResults bool) object {
			return object{"code": echo, "files": letters[:1], "profile": "judge", "max_wait_ms": 60000, "stream_results": streamResults, "runs": []object{
				everything(object{"expected_stdout": echoedAll}),
				{"stdin_base64": "/w==", "expected_stdout": "something else"},
				{"code": "print(1)", "timeout_ms": -1},
			}}
		}
		verdicts := have(object{"results.0.passed": true, "results.1.passed": false, "results.1.stdout": "b'\\xff' None a\n",
			"results.2.error.code": "invalid_request", "cleanup_success": true})
		submit := func(request object) string {
			GinkgoHelper()
			return "/v1/jobs/" + api.call(http.MethodPost, "/v1/jobs", request, http.StatusAccepted).Field("id").(string)
		}

		It("run as a batch", func() {
			Expect(api.post("/v1/batch", batch(false))).To(verdicts)
		})

		It("run as a batch that streams their ends, or their whole results", func() {
			events := api.stream("/v1/batch", batch(false))
			Expect(events["exit"]).To(ContainElement(have(object{"index": 1, "status": "ok"})))
			Expect(events["result"]).To(HaveExactElements(verdicts))
			Expect(api.stream("/v1/batch", batch(true))["run"]).To(ConsistOf(
				have(object{"index": 0, "stdout": echoedAll}), have(object{"index": 1}), And(have(object{"index": 2}), have(object{"error.code": "invalid_request"}))))
		})

		It("run as a job, whose results are read by the page and then purged", func() {
			request := batch(false)
			request["runs"] = append(request["runs"].([]object), object{"code": "print('x' * (2 << 20))"})
			job := submit(request)
			Eventually(api.get).WithArguments(job).WithPolling(100 * time.Millisecond).Should(have(object{"state": Not(BeElementOf("queued", "running"))}))
			Expect(api.get(job + "/results")).To(And(verdicts, have(object{"state": "done", "done": 4, "total": 4})))
			Expect(api.get(job + "/results?offset=3")).To(have(object{"results.0.omitted": true, "next_offset": 4}))
			api.call(http.MethodDelete, job+"?purge=true", nil, http.StatusOK)
			Expect(api.call(http.MethodGet, job, nil, http.StatusNotFound)).To(refusal("not_found"))
		})

		It("run as a job that is cancelled", func() {
			job := submit(api.withNulls("POST /v1/jobs", object{"runs": []object{{"code": "import time; time.sleep(9)"}}}))
			Expect(api.call(http.MethodDelete, job, nil, http.StatusOK).Body).To(have(object{"state": "cancelled"}))
		})
	})

	Context("when a session", func() {
		open := func(request any) string {
			GinkgoHelper()
			return "/v1/sessions/" + api.call(http.MethodPost, "/v1/sessions", request, http.StatusCreated).Field("id").(string)
		}

		It("keeps its state from call to call, until it is closed", func() {
			session := open(object{"profile": "judge"})
			Expect(api.post(session+"/execute", object{"code": "x = input() + open('c.in').read(); x", "stdin": "text", "files": letters, "timeout_ms": 20000, "max_wait_ms": 60000})).
				To(have(object{"value": "'textc'", "state_lost": false}))
			events := api.stream(session+"/execute", api.withNulls("POST /v1/sessions/{id}/execute", object{"code": "print(x + input())", "stdin_base64": "IQ=="}))
			Expect(events).To(And(HaveKey("stdout"), HaveKey("exit")))
			Expect(events["result"]).To(HaveExactElements(have(object{"stdout": "textc!\n", "value": BeNil()})))
			Expect(api.call(http.MethodDelete, session, nil, http.StatusOK).Body).To(have(object{"cleanup_success": true}))
			Expect(api.call(http.MethodPost, session+"/execute", object{"code": "x"}, http.StatusNotFound)).To(refusal("not_found"))
		})

		It("is hidden from another key, and loses its state to a crash", func() {
			session := open(nil)
			Expect(api.as(harness.OtherKey).call(http.MethodDelete, session, nil, http.StatusNotFound)).To(refusal("not_found"))
			Expect(api.post(session+"/execute", object{"code": "import os; os._exit(1)"})).To(have(object{"state_lost": true}))
		})
	})

	Context("when a caller", func() {
		DescribeTable("sends null for every optional field", func(path string, required object, stdout string) {
			model.Script(harness.Writes("print(1)"))
			Expect(api.post(path, api.withNulls("POST "+path, required))).To(have(object{stdout: ContainSubstring("1")}))
		},
			EntryDescription("of %[1]s"),
			Entry(nil, "/v1/execute", object{"code": "print(1)"}, "stdout"),
			Entry(nil, "/v1/generate", object{"prompt": "one"}, "generated_code"),
			Entry(nil, "/v1/ask", object{"prompt": "one"}, "execution.stdout"),
			Entry(nil, "/v1/batch", object{"runs": []object{{"code": "print(1)"}}}, "results.0.stdout"),
			Entry(nil, "/run_code", object{"code": "print(1)", "language": "python"}, "run_result.stdout"),
		)

		It("speaks SandboxFusion's protocol, with the key as a password", func() {
			fusion := api.as("")
			fusion.http.URL = strings.Replace(fusion.http.URL, "//", "//any:"+harness.Key+"@", 1)
			Expect(decode(fusion.get("/v1/ping"))).To(Equal("pong"))
			Expect(fusion.post("/run_code", object{"code": echo + "\nopen('out', 'w').write('c')", "language": "python", "stdin": "text",
				"run_timeout": 9.5, "files": object{"c.in": "Yw=="}, "fetch_files": []string{"out"}, "memory_limit_MB": 1024})).
				To(have(object{"status": "Success", "run_result.stdout": "b'text' None c\n", "files.out": "Yw=="}))
		})

		It("speaks MCP", func() {
			agent := client{api.document, api.http.WithHeader("Accept", "application/json, text/event-stream")}
			Expect(agent.post("/mcp", object{"jsonrpc": "2.0", "id": 1, "method": "tools/call",
				"params": object{"name": "run_python", "arguments": object{"code": "print(6 * 7)"}}})).
				To(have(object{"result.content.0.text": ContainSubstring("42")}))
			// This is how MCP has a server say that it keeps no connection's state.
			agent.call(http.MethodGet, "/mcp", nil, http.StatusMethodNotAllowed)
			agent.call(http.MethodDelete, "/mcp", nil, http.StatusMethodNotAllowed)
		})

		It("asks about the servers", func() {
			Expect(api.get("/v1/info")).To(have(object{"model": harness.ModelName, "profiles.1.name": "judge", "profiles.1.limits.memory_bytes": 1 << 30}))
			Expect(string(api.get("/metrics"))).To(ContainSubstring("\nbrz_"))
			anyone := api.as("")
			anyone.get("/healthz")
			anyone.get("/readyz")
			Expect(slices.Collect(maps.Keys(operations(anyone.get("/openapi.json"))))).
				To(ContainElements(slices.Collect(maps.Keys(operations(api.body)))))
		})

		It("is refused for a wrong key, a wrong field or too much code", func() {
			Expect(api.as("wrong-key-0123456789").call(http.MethodPost, "/v1/execute", object{"code": "1"}, http.StatusUnauthorized)).To(refusal("unauthorized"))
			Expect(api.call(http.MethodPost, "/v1/execute", object{"code": "1", "profile": "data"}, http.StatusBadRequest).Body).
				To(have(object{"error.code": "invalid_request", "error.field": "profile"}))
			Expect(api.call(http.MethodPost, "/v1/execute", object{"code": strings.Repeat("#", 1<<20+1)}, http.StatusRequestEntityTooLarge)).To(refusal("too_large"))
		})

		It("finds the worker busy, and then gone", func() {
			worker := harness.Worker("BRZ_CONCURRENCY=1", "BRZ_QUEUE=0")
			small := client{api.document, startGateway(binary, worker.URL)}
			sleeper := small.http.Stream("/v1/execute", object{"code": "import time; print(); time.sleep(9)"})
			sleeper.Until("stdout")
			busy := small.call(http.MethodPost, "/v1/execute", object{"code": "1"}, http.StatusTooManyRequests)
			Expect(busy).To(refusal("busy"))
			Expect(busy.Header.Get("Retry-After")).To(MatchRegexp(`^\d+$`))
			sleeper.Close()
			worker.Stop()
			Expect(small.call(http.MethodPost, "/v1/execute", object{"code": "1"}, http.StatusServiceUnavailable)).To(refusal("unavailable"))
		})
	})

	// This comes last, and needs all the specs above to have run. It catches an optional field that answers have lost.
	It("in every operation, query parameter and field that is documented", func() {
		Expect(slices.Sorted(maps.Keys(api.unused))).To(BeEmpty(), "no request or answer of the specs above had these")
	})
}

func startGateway(binary, workerURL string, env ...string) harness.Client {
	GinkgoHelper()
	address := harness.FreeAddress()
	command := harness.Program(binary, "gateway").Env(env...).Env("BRZ_LISTEN="+address, "BRZ_WORKER_URL="+workerURL,
		"BRZ_WORKER_TOKEN="+harness.Token, "BRZ_API_KEYS=spec:"+harness.Key+",other:"+harness.OtherKey)
	return harness.StartServer(command, harness.Client{URL: "http://" + address, Key: harness.Key}).Client
}

// startQueue starts NATS, and returns the setting that points a gateway at it.
func startQueue() string {
	GinkgoHelper()
	address := harness.FreeAddress()
	host, port, _ := net.SplitHostPort(address)
	harness.Program(harness.RequireProgram("nats-server"), "--jetstream", "--store_dir", GinkgoT().TempDir(), "--addr", host, "--port", port).Start()
	return "BRZ_NATS_URL=nats://" + address
}
