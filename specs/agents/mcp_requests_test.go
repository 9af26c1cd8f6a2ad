package agents_test

import (
	"bufio"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/server/mcp"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

// keywords lists those of a schema, and of the schemas inside it.
func keywords(schema object) []string {
	found := slices.Collect(maps.Keys(schema))
	properties, _ := schema["properties"].(object)
	for _, inner := range append(slices.Collect(maps.Values(properties)), schema["items"]) {
		if inner, ok := inner.(object); ok {
			Expect(inner["type"]).To(BeAssignableToTypeOf(""))
			found = append(found, keywords(inner)...)
		}
	}
	return found
}

var _ = Describe("/mcp", Ordered, ContinueOnFailure, func() {
	const list = `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`
	var server *harness.Server
	var raw harness.Client
	BeforeAll(func() {
		server = harness.Serve("BRZ_PROFILES=default", "BRZ_CONCURRENCY=4", "BRZ_MCP_ORIGINS=https://chat.example",
			"BRZ_PROFILE_FILE="+harness.Root()+"/specs/agents/testdata/patient.toml")
		raw = overHTTP(server.Client)
	})

	DescribeTable("refuses a JSON-RPC array, and runs none of it,", func(space, version string) {
		answer := raw.WithHeader("Mcp-Protocol-Version", version).Post("/mcp", space+"["+toolCall(`{"code":"1"}`)+"]")
		Expect(answer.Status).To(Equal(http.StatusBadRequest))
		Expect(answer.Field("error.message")).To(ContainSubstring("a request of its own"))
		Expect(string(server.Get("/metrics").Body)).NotTo(ContainSubstring("brz_runs_total{"))
		Expect(raw.WithHeader("Mcp-Protocol-Version", version).Post("/mcp", space+list).Field("result.tools")).NotTo(BeEmpty())
	},
		Entry("with no version", "", ""),
		Entry("with the version that had arrays", "", "2025-03-26"),
		Entry("with a later version", "", "2025-11-25"),
		Entry("after white space", strings.Repeat(" \t\r\n", 50_000), ""),
	)

	DescribeTable("answers a request whose Origin is", func(origin func() string, status int) {
		answer := raw.WithHeader("Origin", origin()).Post("/mcp", list)
		Expect(answer.Status).To(Equal(status))
		if status == http.StatusForbidden {
			Expect(answer.Field("error.message")).To(ContainSubstring("BRZ_MCP_ORIGINS"))
		}
	},
		Entry("the gateway's own with 200", func() string { return server.URL }, http.StatusOK),
		Entry("in BRZ_MCP_ORIGINS with 200", func() string { return "https://chat.example" }, http.StatusOK),
		Entry("a desktop app's with 200", func() string { return "app://notes" }, http.StatusOK),
		Entry("another site with 403", func() string { return "https://chat.example.test" }, http.StatusForbidden),
		Entry("another port with 403", func() string { return "http://127.0.0.1:1" }, http.StatusForbidden),
		Entry("null with 403", func() string { return "null" }, http.StatusForbidden),
	)

	It("answers with an error, and lives on, when a call panics", func() {
		broken := httptest.NewServer(mcp.Handler(struct{ mcp.Backend }{}))
		DeferCleanup(broken.Close)
		Expect(overHTTP(harness.Client{URL: broken.URL}).Post("/", toolCall(`{"code":"1"}`)).Field("error.message")).To(ContainSubstring("brz has a bug"))
	})

	It("does not start with an origin that is not one", func() {
		Expect(harness.Brz("gateway").Env("BRZ_API_KEYS=a:"+harness.Key, "BRZ_WORKER_URL="+server.URL, "BRZ_WORKER_TOKEN="+harness.Token,
			"BRZ_LISTEN="+harness.FreeAddress(), "BRZ_MCP_ORIGINS=chat.example").Run().Stderr).To(MatchRegexp("BRZ_MCP_ORIGINS.*https://HOST"))
	})

	It("offers schemas with only the keywords that Gemini takes, and refuses unknown arguments at any depth all the same", func() {
		for _, tool := range raw.Post("/mcp", list).Field("result.tools").([]any) {
			Expect(keywords(tool.(object)["inputSchema"].(object))).To(HaveEach(
				BeElementOf("type", "description", "properties", "required", "items", "enum", "minLength")))
		}
		Expect(rawCall(raw, `{"code":"1","language":"js"}`)).To(failWith("language"))
		Expect(rawCall(raw, `{"code":"1","files":[{"name":"a","content":"","mode":7}]}`)).To(failWith("mode"))
	})

	It("shows a client that a slow call goes on, in JSON unless it asked for progress", func(ctx SpecContext) {
		const slow = "import time; time.sleep(6); print('late')"
		// The largest result there is, in JSON's longest escapes. The Python client fails on an event over 1 MiB.
		const largest = `
import random, struct, zlib
def chunk(kind, data): return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
pixels = zlib.compress(b"".join(b"\0" + random.randbytes(720) for _ in range(725)))
open("0.png", "wb").write(b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", struct.pack(">IIB4x", 720, 725, 8)) + chunk(b"IDAT", pixels) + chunk(b"IEND", b""))
for i in range(200): open(f"{i:<<200}", "w").write("<" * 2500)
print("<" * 60000)`
		url := server.URL + "/mcp"
		listeners := []*mcpClient{connect(latest, nil, url, harness.Key), connect(handshake, nil, url, harness.Key)}
		for _, client := range listeners {
			client.begin(object{"name": "run_python", "arguments": object{"code": slow + largest}, "progress": true})
		}

		request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(toolCall(`{"code":"`+slow+`"}`)))
		Expect(err).NotTo(HaveOccurred())
		request.Header = http.Header{
			"Authorization": {"Bearer " + harness.Key}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
		}
		response, err := http.DefaultClient.Do(request)
		Expect(err).NotTo(HaveOccurred())
		defer response.Body.Close()
		Expect(response.Header.Get("Content-Type")).To(Equal("application/json"))
		body := bufio.NewReader(response.Body)
		Expect(body.Peek(1)).To(BeEquivalentTo("\n"), "only a sign of life comes before the JSON")
		whole, err := io.ReadAll(body)
		Expect(err).NotTo(HaveOccurred())
		Expect(harness.Body(whole).Field("result.content.0.text")).To(Equal("late\n"))

		var result toolResult
		for _, client := range listeners {
			client.finish(&result)
			Expect(result).To(And(succeedWith("^late\n"), HaveField("Progress", ContainElement(5.0))))
			Expect(len(result.Text())).To(And(BeNumerically(">", 24<<10), BeNumerically("<=", 32<<10)))
			Expect(len(result.Content[1].Data)).To(BeNumerically("~", 511<<10, 1<<10))
		}
	})
})
