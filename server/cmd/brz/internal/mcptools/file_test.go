package mcptools

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"
)

func TestMCPTools(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "MCP tools")
}

func load(content string) ([]*server, error) {
	path := filepath.Join(GinkgoT().TempDir(), "mcp.json")
	Expect(os.WriteFile(path, []byte(content), 0o600)).To(Succeed())
	loaded, err := Load(path, func(string, ...any) {})
	if err != nil {
		return nil, err
	}
	return loaded.servers, nil
}

var _ = Describe("An mcpServers file", func() {
	const db = `{"db": {"command": "/home/ann/db", "args": ["--port", "5432"], "env": {"KEY": "k"}, "allow": ["query"]}}`
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(`{"mcpServers": ` + db + "}\r\n")
	BeforeEach(func() {
		GinkgoT().Setenv("HOME", "/home/ann")
		GinkgoT().Setenv("SPEC_KEY", "k")
	})

	DescribeTable("means the same when it is", func(content string) {
		servers, err := load(content)
		Expect(err).NotTo(HaveOccurred())
		Expect(servers).To(HaveLen(1))
		Expect(servers[0].entry).To(Equal(entry{
			Allow: []string{"query"}, Command: "/home/ann/db", Args: []word{"--port", "5432"}, Env: map[string]word{"KEY": "k"},
		}))
	},
		Entry("plain", `{"mcpServers": `+db+`}`),
		Entry("saved by PowerShell", utf16),
		Entry("VS Code's", `{"inputs": [], "servers": `+db+`}`),
		Entry("among an editor's settings", `{"editor.fontSize": 14, "mcp": {"servers": `+db+`}} // mine`),
		Entry("typed by hand", `{"mcpServers": { // for work
			"db": {"command": "~/db", "args": ["--port", 5432,], /* was 5433 */ "env": {"KEY": "k"}, "allow": ["query", "query"], "timeout": 60},
		}}`),
		Entry("full of placeholders", `{"mcpServers": {"db": {"command": "${userHome}/db", "args": ["--port", "${SPEC_UNSET:-5432}"],
			"env": {"KEY": "${env:SPEC_KEY}"}, "allow": ["query"]}}}`),
		Entry("shared with servers that are not used", `{"mcpServers": {"off": {"disabled": true, "command": "x", "allow": ["t"]},
			"unwanted": {"enabled": false, "command": "x", "allow": ["t"]}, "none": {"command": ["${input:x}"], "allow": []}, "//": "a comment", `+db[1:]+`}`),
	)

	DescribeTable("is refused, with what to do, for", func(content, pattern string) {
		Expect(load(content)).Error().To(MatchError(MatchRegexp(pattern)))
	},
		Entry("a missing comma", "{\"mcpServers\": {\n\"a\": {} \"b\": {}}}", "is not JSON: line 2"),
		Entry("no list of servers", `{"a": {"command": "x"}}`, `must have the form \{"mcpServers"`),
		Entry("an allow that is no list", `{"mcpServers": {"a": {"command": "x", "allow": true}}}`, `"a": allow cannot be a JSON bool; the form is`),
		Entry("a disabled in quotes", `{"mcpServers": {"a": {"command": "x", "allow": ["t"], "disabled": "true"}}}`, `disabled cannot be a JSON string`),
		Entry("an enabled that is a number", `{"mcpServers": {"a": {"command": "x", "allow": ["t"], "enabled": 1}}}`, `enabled cannot be a JSON number`),
		Entry("arguments in one string", `{"mcpServers": {"a": {"command": "x", "args": "-y z", "allow": ["t"]}}}`, `args cannot be a JSON string`),
		Entry("nothing to start", `{"mcpServers": {"a": {"allow": ["t"]}}}`, "either a command or a url"),
		Entry("an address with no scheme", `{"mcpServers": {"a": {"url": "localhost:80/mcp", "allow": ["t"]}}}`, "must start with http"),
		Entry("a variable that is not set", `{"mcpServers": {"a": {"command": "${SPEC_UNSET}", "allow": ["t"]}}}`, "SPEC_UNSET} has no value"),
		Entry("an editor's prompt", `{"servers": {"a": {"command": "x", "env": {"K": "${input:api-key}"}, "allow": ["t"]}}}`, "input:api-key} has no value"),
	)

	It("names a server that never answers, once the wait for it ends", func(ctx SpecContext) {
		servers, err := load(`{"mcpServers": {"mute": {"command": "sleep 60", "allow": ["t"]}}}`)
		Expect(err).NotTo(HaveOccurred())
		brief, cancel := context.WithTimeoutCause(ctx, 100*time.Millisecond, errSlowStart)
		defer cancel()
		Expect((&Servers{servers}).Start(brief)).Error().To(MatchError(HavePrefix(`the server "mute" did not start: it did not answer in 45s`)))
	}, NodeTimeout(30*time.Second))

	It("gives every tool a name of its own that Python takes", func() {
		servers, err := load(`{"mcpServers": {
			"1 pass": {"command": "x", "allow": ["search", "import", "2fa", "天気"]},
			"git": {"command": "x", "allow": ["search", "list", "a.b", "a-b", "git_list", "__x__", "ToolError", "get-log"]}}}`)
		Expect(err).NotTo(HaveOccurred())
		Expect(servers[0].names).To(Equal(map[string]string{
			"search": "tool_1_pass_search", "import": "tool_1_pass_import", "2fa": "tool_1_pass_2fa", "天気": "tool_1_pass___",
		}))
		Expect(servers[1].names).To(Equal(map[string]string{
			"search": "git_search", "list": "git_list_2", "a-b": "git_a_b", "a.b": "git_a_b_2", "git_list": "git_list",
			"__x__": "git___x__", "ToolError": "git_ToolError", "get-log": "get_log",
		}))
	})
})
