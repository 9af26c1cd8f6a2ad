package http_test

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/generator"
	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/client"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

var lookup = []object{{"name": "lookup", "parameters": json.RawMessage(`{"properties": {"id": {"type": "integer", "minimum": 1}}, "required": ["id"]}`)}}

// nextCall returns the path for the reply to a stream's next tool call.
func nextCall(stream *harness.Stream) string {
	GinkgoHelper()
	return fmt.Sprint("/v1/tool-calls/", stream.Until("tool_call").Field("id"))
}

func callable(name string, call func(ctx context.Context) (any, error)) []sandbox.Tool {
	return []sandbox.Tool{sandbox.NewTool(name, "", func(ctx context.Context, _ struct{}) (any, error) { return call(ctx) })}
}

var (
	taken  = HaveField("Status", http.StatusNoContent)
	noCall = refuse(http.StatusNotFound, "not_found", "no such tool call")
)

var _ = Describe("A tool call", func() {
	It("takes one reply, from its own key, and stays open after a bad one", func() {
		stream := quick.Stream("/v1/execute", object{"tools": lookup, "code": "print(lookup(1))\nlookup(2)"})
		call := stream.Until("tool_call")
		Expect(call.Field("name")).To(Equal("lookup"))
		Expect(call.Field("arguments")).To(Equal(object{"id": 1.0}))
		path := fmt.Sprint("/v1/tool-calls/", call.Field("id"))

		Expect(gateway.Post(path, `{"result": "another key's"}`)).To(noCall)
		Expect(quick.Post(path+"0", `{"result": "forged"}`)).To(noCall)
		Expect(quick.As("").Post(path, `{"result": "no key"}`)).To(refuse(http.StatusUnauthorized, "unauthorized"))
		for _, body := range []string{`{}`, `{"result": 1, "error": "both"}`, `{"error": 1}`, `{"result": [1,}`, `{"result": NaN}`, `{"results": 1}`} {
			Expect(quick.Post(path, body)).To(refuse(http.StatusBadRequest, "invalid_request"), body)
		}
		Expect(quick.Post(path, object{"result": strings.Repeat("x", 8<<20)})).To(refuse(http.StatusRequestEntityTooLarge, "too_large", "8 MiB"))
		Expect(quick.Post(path, `{"result": null}`)).To(And(taken, HaveField("Body", BeEmpty())))
		Expect(quick.Post(path, `{"result": "again"}`)).To(noCall)

		Expect(quick.Post(nextCall(stream), `{"error": "no such id"}`)).To(taken)
		result := stream.Until("result")
		Expect(result.Field("stdout")).To(Equal("None\n"))
		Expect(result.Field("stderr")).To(HaveSuffix("ToolError: no such id\n"))
	})

	It("does not reach the caller unless it fits the schema, and is audited and counted either way", func() {
		counts := func() []float64 {
			return []float64{
				metric(gateway.Client, "brz_tool_calls_total"), metric(worker.Client, "brz_tool_calls_total"),
				metric(gateway.Client, `brz_tool_replies_total{outcome="mismatch"}`), metric(gateway.Client, `brz_tool_replies_total{outcome="result"}`),
			}
		}
		before := counts()
		stream := quick.WithHeader("X-Request-Id", "tools-1").WithHeader("Brz-Checked-Tools", "1").Stream("/v1/execute",
			object{"tools": lookup, "code": "try: lookup(0)\nexcept ToolError as error: print(error, lookup(7))"})
		call := stream.Until("tool_call")
		Expect(call.Field("arguments.id")).To(BeEquivalentTo(7))
		Expect(quick.Post(fmt.Sprint("/v1/tool-calls/", call.Field("id")), `{"result": "found"}`)).To(taken)
		Expect(stream.Until("result").Field("stdout")).To(Equal("wrong arguments for lookup: id must be at least 1, not 0 found\n"))

		Expect(counts()).To(Equal([]float64{before[0] + 2, before[1] + 2, before[2] + 1, before[3] + 1}))
		line := func(arguments string) OmegaMatcher {
			return And(HaveKeyWithValue("kind", "tool_call"), HaveKeyWithValue("key", "reuse"), HaveKeyWithValue("tool", "lookup"),
				HaveKeyWithValue("arguments_sha256", fmt.Sprintf("%x", sha256.Sum256([]byte(arguments)))), Not(HaveKey("arguments")))
		}
		Expect(jsonLines(readFile(auditFile), "request_id", "tools-1")).To(HaveExactElements(
			line(`{"id":0}`), line(`{"id":7}`), And(HaveKeyWithValue("kind", "single"), Not(HaveKey("tool")))))
	})

	It("is a ToolError if JSON cannot carry it as it is", func() {
		result := quick.Stream("/v1/execute", object{"tools": lookup, "code": `
import sys; sys.setrecursionlimit(5000)
deep = []
for _ in range(1000): deep = [deep]
for more in ({1: "a", "1": "b"}, deep, [0] * 2_000_000):
    try: lookup(id=1, more=more)
    except ToolError as error: print(error)`}).Until("result")
		Expect(strings.Split(fmt.Sprint(result.Field("stdout")), "\n")).To(HaveExactElements(
			ContainSubstring("duplicate"), ContainSubstring("1000 deep"), ContainSubstring("2000000 tokens"), ""))
	})

	It("is checked by a worker that is called directly", func() {
		result := worker.Stream("/v1/execute", object{"tools": lookup, "code": "lookup('1')", "wait_for_cleanup": false}).Until("result")
		Expect(result.Field("stderr")).To(HaveSuffix(`ToolError: wrong arguments for lookup: id must be an integer, not "1"` + "\n"))
	})

	It("ends with its container when the caller vanishes", func() {
		stream := gateway.Stream("/v1/execute", object{"tools": lookup, "code": "import os; print(end=os.uname().nodename); lookup(1)"})
		container := fmt.Sprint(stream.Until("stdout").Field("text"))
		path := nextCall(stream)
		stream.Close()
		Eventually(func() string { return harness.Program("docker", "ps", "-aq").Succeeds() }).ShouldNot(ContainSubstring(container))
		Expect(gateway.Post(path, `{"result": "late"}`)).To(noCall)
	})

	It("reaches the caller of a task", func(ctx context.Context) {
		model.Script(harness.Writes("print(secret())"))
		tools := callable("secret", func(context.Context) (any, error) { return 42, nil })
		answer, err := goClient(quick).Ask(ctx, generator.Task{Prompt: "Tell me.", MaxAttempts: 1, Program: sandbox.Program{Tools: tools}})
		Expect(answer.Attempts, err).To(ConsistOf(HaveField("Result.Stdout", "42\n")))
	})

	It("is answered, and may make a request of its own, when its key may have no more", func(ctx context.Context) {
		strict := harness.Gateway(worker.URL, "BRZ_KEY_CONCURRENCY=1", "BRZ_RATE_LIMIT=2", "BRZ_API_KEYS=reuse:"+harness.Key)
		box := goClient(strict.Client)
		result, err := box.Run(ctx, sandbox.Program{Code: "print(nested())", Tools: callable("nested", func(ctx context.Context) (any, error) {
			result, err := box.Run(ctx, sandbox.Program{Code: "print(end='inner')"})
			return result.Stdout, err
		})})
		Expect(result.Stdout, err).To(Equal("inner\n"), result.Stderr)

		Eventually(strict.Get).WithArguments("/v1/info").Should(HaveField("Status", http.StatusOK))
		Eventually(func() error { _, err := box.Info(ctx); return err }).Should(MatchError(sandbox.ErrBusy))
		for range 5 {
			Expect(strict.Post("/v1/tool-calls/brz.0", `{"result": 1}`)).To(noCall)
		}
	})

	It("can be answered while its gateway and its worker drain", func() {
		front, back := harness.Pair()
		stream := front.Stream("/v1/execute", object{"tools": lookup, "code": "print(lookup(1))"})
		path := nextCall(stream)
		for _, server := range []*harness.Server{front, back} {
			server.Terminate()
			Eventually(server.Logs).Should(ContainSubstring("draining"))
		}
		Consistently(back.Get, "200ms").WithArguments("/readyz").Should(HaveField("Status", http.StatusServiceUnavailable))
		Expect(front.Post(path, `{"result": 1}`)).To(taken)
		Expect(stream.Until("result").Field("stdout")).To(Equal("1\n"))
		Expect([]int{front.Wait().Code, back.Wait().Code}).To(HaveEach(0))
	})

	It("follows the settings, and adds nothing to the size of its run's answer", func(ctx context.Context) {
		server := harness.Serve("BRZ_MAX_TOOLS=1", "BRZ_TOOL_CALLS=4", "BRZ_TOOL_BYTES=1MiB", "BRZ_TOOL_TIMEOUT=1s", "BRZ_TOOL_CONCURRENCY=1")
		box, err := client.New(client.Config{URL: server.URL, Key: server.Key, MaxAnswerBytes: 4 << 10})
		Expect(err).NotTo(HaveOccurred())
		var calls atomic.Int64
		tools := []sandbox.Tool{sandbox.NewTool("f", "", func(ctx context.Context, in struct{ Text string }) (string, error) {
			if calls.Add(1) == 4 {
				<-ctx.Done()
			}
			return in.Text[:1], nil
		})}
		result, err := box.Run(ctx, sandbox.Program{Tools: tools, SkipCleanupWait: true, Code: `
for size in (1 << 20, 2000, 2000, 2000, 2000, 1):
    try: print(f("x" * size))
    except ToolError as error: print(error)`})
		Expect(strings.Split(result.Stdout, "\n"), err).To(HaveExactElements(
			HaveSuffix("the limit is 1048576"), "x", "x", "x", "f did not reply within 1s", ContainSubstring("4 tool calls"), ""))
		_, err = box.Run(ctx, sandbox.Program{Code: "pass", Tools: append(tools, callable("g", nil)...)})
		Expect(err).To(MatchError(ContainSubstring("BRZ_MAX_TOOLS")))
	})
})

var _ = Describe("Tools are refused by name", func() {
	It("without a stream, and in a batch", func() {
		Expect(gateway.Post("/v1/execute", object{"code": "1", "tools": lookup})).To(refuse(http.StatusBadRequest, "invalid_request", "tools", "text/event-stream"))
		Expect(gateway.Post("/v1/ask", object{"prompt": "1", "tools": lookup})).To(refuse(http.StatusBadRequest, "invalid_request", "tools", "text/event-stream"))
		Expect(gateway.Post("/v1/batch", object{"runs": []object{{"code": "1", "tools": lookup}}})).To(refuse(http.StatusBadRequest, "invalid_request", "runs[0].tools"))
	})

	It("if a schema refers to another, which is not fetched", func() {
		var fetched atomic.Bool
		url := localServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { fetched.Store(true) }))
		Expect(gateway.WithHeader("Accept", "text/event-stream").Post("/v1/execute", object{"code": "f()", "tools": []object{{"name": "f", "parameters": object{"$ref": url}}}})).
			To(refuse(http.StatusBadRequest, "invalid_request", "tools[0].parameters", "nothing is fetched"))
		Expect(fetched.Load()).To(BeFalse())
	})
})

var _ = Describe("The Go client, given a tool call", func() {
	// from returns the error of a run whose server sends one call, waits, and answers replies with that status.
	from := func(ctx context.Context, name string, status int) (calls int64, err error) {
		url := localServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/v1/execute" {
				w.WriteHeader(status)
				return
			}
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprintf(w, "event: tool_call\ndata: {\"id\": \"w.1\", \"name\": %q, \"arguments\": {}}\n\n", name)
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		}))
		var count atomic.Int64
		tools := callable("f", func(context.Context) (any, error) { return count.Add(1), nil })
		_, err = goClient(harness.Client{URL: url, Key: harness.Key}).Run(ctx, sandbox.Program{Code: "f()", Tools: tools})
		return count.Load(), err
	}

	It("calls nothing for a name that it did not declare", func(ctx context.Context) {
		calls, err := from(ctx, "g", http.StatusNoContent)
		Expect(err).To(And(MatchError(sandbox.ErrUnavailable), MatchError(ContainSubstring("not a tool of this run"))))
		Expect(calls).To(BeZero())
	})

	It("stops the run if the reply cannot be sent, and calls the tool only once", func(ctx context.Context) {
		calls, err := from(ctx, "f", http.StatusBadGateway)
		Expect(err).To(And(MatchError(sandbox.ErrUnavailable), MatchError(ContainSubstring("the reply of f could not be sent"))))
		Expect(calls).To(BeEquivalentTo(1))
	})
})
