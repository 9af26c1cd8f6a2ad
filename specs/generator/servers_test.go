package generator_test

import (
	"maps"
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/ghttp"

	"github.com/blast-radius-zero/brz/generator"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

const (
	codeChunk = `{"choices":[{"delta":{"content":"print(1)"}}]}`
	stopChunk = `{"choices":[{"delta":{},"finish_reason":"stop"}]}`
)

var _ = Describe("The chat client", func() {
	writes := harness.Writes("print(1)")
	fields := func(s scripted, request int) (body harness.Object) {
		s.model.Requests()[request].Decode(&body)
		return body
	}

	It("by default sends the key, and asks for a stream of up to 8,192 tokens with no temperature or effort", func(ctx SpecContext) {
		s := script(writes)
		Expect(s.code(ctx)).To(Equal("print(1)"))
		Expect(s.model.Requests()[0].Header.Get("Authorization")).To(Equal("Bearer " + harness.ModelKey))
		Expect(fields(s, 0)).To(And(
			HaveKeyWithValue("model", harness.ModelName), HaveKeyWithValue("stream", true), HaveKeyWithValue("max_tokens", 8192.0),
			Not(HaveKey("temperature")), Not(HaveKey("reasoning_effort")), Not(HaveKey("max_completion_tokens"))))
	})

	DescribeTable("sends the key in one header, and not on to where it is redirected:", func(ctx SpecContext, path, key string, want http.Header) {
		elsewhere, server := harness.NewModel(writes), ghttp.NewServer()
		DeferCleanup(server.Close)
		server.AppendHandlers(answers(307, "", "Location", elsewhere.URL+"/chat/completions"))
		gen, err := generator.New(generator.Config{URL: server.URL() + path + "?api-version=2024-10-21", Key: key}, box)
		Expect(err).NotTo(HaveOccurred())
		Expect(gen.Generate(ctx, generator.Task{Prompt: "Print 1."})).Error().To(MatchError(generator.ErrInference))

		request := server.ReceivedRequests()[0]
		Expect(request.RequestURI).To(Equal(path + "/chat/completions?api-version=2024-10-21"))
		maps.DeleteFunc(request.Header, func(_ string, values []string) bool { return !strings.Contains(values[0], key) })
		Expect(request.Header).To(Equal(want))
		Expect(elsewhere.Requests()).To(BeEmpty())
	},
		Entry("api-key for an Azure deployment", "/openai/deployments/gpt", "secret", http.Header{"Api-Key": {"secret"}}),
		Entry("a bearer for an Entra token", "/openai/deployments/gpt", "eyJh.eyJi.c", http.Header{"Authorization": {"Bearer eyJh.eyJi.c"}}),
		Entry("a bearer for any other URL", "/openai/v1", "secret", http.Header{"Authorization": {"Bearer secret"}}),
	)

	It("sends a temperature that is set, even 0", func(ctx SpecContext) {
		s := configured(generator.Config{Temperature: new(0.0)}, writes)
		Expect(s.code(ctx)).To(Equal("print(1)"))
		Expect(fields(s, 0)).To(HaveKeyWithValue("temperature", 0.0))
	})

	It("reports the model that the reply names, and the usage from a chunk that has no choices", func(ctx SpecContext) {
		s := script(streams(codeChunk, stopChunk, `{"model":"other","choices":[],"usage":{"prompt_tokens":7,"completion_tokens":2}}`, "[DONE]"))
		Expect(s.Generate(ctx, generator.Task{Prompt: "Print 1."})).To(Equal(generator.Draft{
			Code: "print(1)", Model: "other", Usage: generator.Usage{PromptTokens: 7, CompletionTokens: 2, TotalTokens: 9},
		}))
	})

	DescribeTable("finds the code in", func(ctx SpecContext, reply http.HandlerFunc) {
		Expect(script(reply).code(ctx)).To(Equal("print(1)"))
	},
		Entry("a stream with thinking in reasoning or reasoning_content", streams(
			`{"choices":[{"delta":{"reasoning":"print(0)\n","content":null}}]}`, `{"choices":[{"delta":{"reasoning_content":"print(0)\n"}}]}`, codeChunk, stopChunk)),
		Entry("a stream with keep-alives, a null first delta and a bare [DONE]", answers(200,
			": ping\n\ndata: {\"choices\":[{\"delta\":{\"role\":\"assistant\",\"content\":null}}]}\n\n: PROCESSING\n\ndata: "+codeChunk+"\n\ndata: "+stopChunk+"\n\ndata: [DONE]")),
		Entry("content that is a list of parts", streams(
			`{"choices":[{"delta":{"content":[{"type":"thinking","text":"x"},{"type":"text","text":"print("},{"type":"text","text":"1)"}]}}]}`, stopChunk)),
		Entry("content whose thinking is a part with a flag, or with parts of its own", streams(
			`{"choices":[{"delta":{"content":[{"thought":true,"text":"print(0)\n"},{"type":"thinking","thinking":[{"type":"text","text":"print(0)\n"}]}]}}]}`, codeChunk, stopChunk)),
		Entry("a tool call that is streamed in pieces, between those of another", streams(
			`{"choices":[{"delta":{"content":"print(0)","tool_calls":[{"index":0,"id":"a","function":{"name":"run","arguments":""}}]}}]}`,
			`{"choices":[{"delta":{"tool_calls":[{"index":0,"function":{"arguments":"{\"code\": \"pri"}}]}}]}`,
			`{"choices":[{"delta":{"tool_calls":[{"index":1,"id":"b","function":{"name":"think","arguments":"{\"content\": \"print(0)\"}"}}]}}]}`,
			`{"choices":[{"delta":{"tool_calls":[{"index":0,"function":{"arguments":"nt(1)\"}"}}]},"finish_reason":"tool_calls"}]}`)),
		Entry("a tool call that is not streamed, after another with no index", answers(200, `{"choices":[{"finish_reason":"tool_calls","message":{"content":null,"tool_calls":[`+
			`{"function":{"name":"bash","arguments":"{\"command\":\"ls\"}"}},{"function":{"name":"run","arguments":{"code":"print(1)"}}}]}}]}`)),
		Entry("a tool call that the last event repeats", streams(
			`{"choices":[{"delta":{"tool_calls":[{"function":{"name":"run","arguments":"{\"code\":\"print(1)\"}"}}]}}]}`,
			`{"choices":[{"message":{"tool_calls":[{"function":{"arguments":"{\"code\":\"print(1)\"}"}}]},"finish_reason":"stop"}]}`)),
		Entry("a function call whose arguments are the code", answers(200,
			`{"choices":[{"message":{"function_call":{"name":"python","arguments":"print(1)"}},"finish_reason":"function_call"}]}`)),
		Entry("a reply that is not streamed", answers(200, `{"error":null,"choices":[{"message":{"content":"print(1)"},"finish_reason":"stop"}]}`)),
	)

	DescribeTable("changes its request, and keeps the change for later ones, when the server refuses", func(ctx SpecContext, refusal, dropped, kept string) {
		s := configured(generator.Config{Effort: "low"}, answers(400, refusal), writes)
		Expect(s.code(ctx)).To(Equal("print(1)"))
		Expect(s.code(ctx)).To(Equal("print(1)"))
		Expect(s.model.Requests()).To(HaveLen(3))
		Expect(fields(s, 0)).To(HaveKey(dropped))
		Expect(fields(s, 2)).To(And(Not(HaveKey(dropped)), HaveKey(kept)))
	},
		Entry("max_tokens", `{"error":{"message":"Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."}}`, "max_tokens", "max_completion_tokens"),
		Entry("reasoning_effort", `{"error":{"message":"\"llama\" does not support thinking"}}`, "reasoning_effort", "max_tokens"),
		Entry("stream_options", `{"detail":[{"loc":["body","stream_options"],"msg":"extra field"}]}`, "stream_options", "reasoning_effort"),
	)

	It("tries again after a 429", func(ctx SpecContext) {
		Expect(script(answers(429, ""), writes).code(ctx)).To(Equal("print(1)"))
	})

	DescribeTable("fails, with the cause and without the key, on", func(ctx SpecContext, reply http.HandlerFunc, kind error, message string, requests int) {
		s := script(reply)
		answer, err := s.Ask(ctx, generator.Task{Prompt: "Print 1."})
		Expect(err).To(MatchError(kind))
		Expect(err.Error()).To(And(MatchRegexp(message), Not(ContainSubstring(harness.ModelKey))))
		Expect(answer.Attempts).To(BeEmpty())
		Expect(s.model.Requests()).To(HaveLen(requests))
	},
		Entry("a 401 whose message is not nested under error", answers(401, `{"message":"Bad `+harness.ModelKey+`"}`), generator.ErrInference, `401 \(Bad \[key\]\).*BRZ_INFERENCE_KEY`, 1),
		Entry("a 422 with a numeric code", answers(422, `{"error":{"code":422,"message":"No."}}`), generator.ErrInference, `No\..*BRZ_INFERENCE_KEY`, 1),
		Entry("an unknown model", answers(404, `{"object":"error","message":"no such model"}`), generator.ErrInference, "no such model.*BRZ_MODEL", 1),
		Entry("a 400 that comes again after the request was changed", answers(400, `{"error":"max_completion_tokens is too large"}`), generator.ErrInference, "lower BRZ_MAX_TOKENS", 2),
		Entry("a Retry-After that is too long", answers(429, "", "Retry-After", "3600"), generator.ErrInference, "try again in 1h", 1),
		Entry("a redirect", answers(307, "", "Location", "/v1/chat/completions"), generator.ErrInference, "307.*BRZ_INFERENCE_URL", 1),
		Entry("an error inside a 200", answers(200, `{"error":{"message":"no credit"}}`), generator.ErrInference, "no credit", 1),
		Entry("a web page", answers(200, "<html>Welcome</html>"), generator.ErrInference, "ends in /v1", 1),
		Entry("an error chunk", streams(codeChunk, `{"error":{"code":500,"message":"lost `+harness.ModelKey+`"},"choices":[{"finish_reason":"error"}]}`), generator.ErrInference, "lost", 1),
		Entry("an error chunk after the finish", streams(codeChunk, stopChunk, `{"error":"lost"}`), generator.ErrInference, "lost", 1),
		Entry("a finish reason of error", streams(codeChunk, `{"choices":[{"finish_reason":"error"}]}`, "[DONE]"), generator.ErrInference, `"error"`, 1),
		Entry("a reply with no finish reason", streams(codeChunk, "[DONE]"), generator.ErrInference, "no finish reason", 1),
		Entry("a garbled chunk", streams(codeChunk, `{"choices":[{"del`, stopChunk), generator.ErrInference, "not a chat completion", 1),
		Entry("thinking that used up the tokens", streams(`{"choices":[{"delta":{"reasoning":"Hm"},"finish_reason":"length"}]}`), generator.ErrTruncated, "BRZ_MAX_TOKENS", 1),
		Entry("a tool call that used up the tokens", streams(
			`{"choices":[{"delta":{"tool_calls":[{"function":{"name":"python","arguments":"print(1)"}}]},"finish_reason":"length"}]}`), generator.ErrTruncated, "BRZ_MAX_TOKENS", 1),
		Entry("a content filter", streams(codeChunk, `{"choices":[{"finish_reason":"content_filter"}]}`), generator.ErrNoCode, "filter", 1),
		Entry("a refusal in prose, at each attempt", harness.Says("I will not use "+harness.ModelKey+"."), generator.ErrNoCode, "It said: I will not", 3),
	)

	It("names the setting when nothing listens, and hides the URL's query", func(ctx SpecContext) {
		gen, err := generator.New(generator.Config{URL: "http://" + harness.FreeAddress() + "/v1?key=secret"}, box)
		Expect(err).NotTo(HaveOccurred())
		_, err = gen.Generate(ctx, generator.Task{Prompt: "Print 1."})
		Expect(err).To(MatchError(generator.ErrInference))
		Expect(err.Error()).To(And(ContainSubstring("BRZ_INFERENCE_URL"), Not(ContainSubstring("secret"))))
	})
})
