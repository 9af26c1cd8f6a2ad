package agents_test

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

func shopScript() string { return filepath.Join(harness.Root(), "specs/agents/testdata/shop.py") }

// shop is the entry of a real server on stdio.
func shop(allow ...string) object {
	return object{"command": harness.RequireVariable("SPEC_PYTHON"), "args": []string{shopScript()}, "allow": allow}
}

func written(name string, content []byte) string {
	GinkgoHelper()
	path := filepath.Join(GinkgoT().TempDir(), name)
	Expect(os.WriteFile(path, content, 0o600)).To(Succeed())
	return path
}

func toolsFile(servers object) string {
	GinkgoHelper()
	content, err := json.Marshal(object{"mcpServers": servers})
	Expect(err).NotTo(HaveOccurred())
	return written("mcp.json", content)
}

func runWithTools(servers object, code string) harness.Command {
	return harness.Brz("run", "--tools", toolsFile(servers), written("main.py", []byte(code)))
}

// living lists the processes of a group, but for those that have ended and only wait to be reaped.
func living(group string) func() []string {
	return func() (found []string) {
		for line := range strings.Lines(harness.Program("ps", "-A", "-o", "pgid=,stat=,args=").Succeeds()) {
			if fields := strings.Fields(line); fields[0] == group && fields[1][0] != 'Z' {
				found = append(found, line)
			}
		}
		return found
	}
}

var _ = Describe("--tools", func() {
	Describe("on brz mcp", Ordered, ContinueOnFailure, func() {
		var client *mcpClient
		BeforeAll(func() {
			entry := shop("subtract", "get-order", "text", "plain", "open", "surroundings", "meet", "die", "flood")
			entry["env"] = object{"SHOP_PORT": 8080, "SHOP_TOKEN": "${GIVEN}"}
			client = connect(latest, []string{"GIVEN=on purpose", "BRZ_INFERENCE_KEY=secret-1", "OPENAI_API_KEY=secret-2"}, harness.Binary(), "mcp",
				"--tools", toolsFile(object{"shop": entry, "broken": object{"command": "false", "allow": []string{"x"}}}))
		})

		It("puts the allowed tools' signatures in the description, and does not call them harmless", func() {
			description := client.tools()["run_python"]
			Expect(description).To(ContainSubstring("def subtract(whole: int, part: int = 1):\n    \"\"\"Take a part from a whole.\n" +
				`    Returns, as a JSON Schema: {"type":"integer"}`))
			Expect(description).To(MatchRegexp(`(?s)functions are missing.*def get_order\(number: int\).*def shop_open\(\)`))
			Expect(description).To(MatchRegexp(`def plain\(.*\n.*A list of one may come as its item`))
			Expect(description).NotTo(ContainSubstring("forbidden"))
			var list struct {
				Tools []struct{ Annotations object }
			}
			client.send(object{}, &list)
			Expect(list.Tools).To(ContainElement(HaveField("Annotations", And(HaveKeyWithValue("destructiveHint", true), HaveKeyWithValue("openWorldHint", true)))))
		})

		DescribeTable("gives a session", func(code, value string) {
			Expect(client.run(object{"session": "work", "code": code}).Text()).To(HavePrefix("Value: " + value + "\n"))
		},
			Entry("a number whole, with the parameters in the server's order", "subtract(2 ** 62 + 3, 2)", "4611686018427387905"),
			Entry("a structured result as a dict", "get_order(number=7)", "{'number': 7, 'items': ['bolt']}"),
			Entry("declared text as text, though it is JSON", "text('[1]')", "'[1]'"),
			Entry("unstructured results", `[plain(['12']), plain(['{"a": 1}']), plain(['x', 'y']), plain([])]`, "['12', {'a': 1}, ['x', 'y'], None]"),
			Entry("an image as MCP has it, and its own open()", "shop_open()['data'], open('/dev/null').read()", "('cG5n', '')"),
			Entry("calls at the same time", "import concurrent.futures as c\nlist(c.ThreadPoolExecutor().map(lambda _: meet(), 'ab'))", "[None, None]"),
		)

		DescribeTable("raises an error for", func(code, pattern string) {
			Expect(client.run(object{"session": "work", "code": code})).To(failWith(pattern))
		},
			Entry("a tool that fails", "get_order(-1)", "ToolError: .*there is no such order"),
			Entry("wrong arguments", "subtract('many')", "(?s)ToolError: .*whole"),
			Entry("a tool that is not allowed", "forbidden()", "NameError"),
		)

		It("gives a server only the usual variables and those of its entry", func() {
			Expect(client.run(object{"code": "print(surroundings()['env'])"})).To(And(
				succeedWith(`'SHOP_PORT': '8080'`), succeedWith(`'SHOP_TOKEN': 'on purpose'`), succeedWith(`'PATH'`),
				HaveField("Text()", Not(MatchRegexp("secret-|BRZ_|GIVEN")))))
		})

		It("fails the call in which a server dies, keeps its log from the program, and starts it again", func() {
			Expect(client.run(object{"session": "work", "code": "die()"})).To(And(
				failWith(`ToolError: the MCP server "shop" stopped`), HaveField("Text()", Not(ContainSubstring("swordfish")))))
			Expect(client.run(object{"session": "work", "code": "subtract(3)"})).To(succeedWith("^Value: 2"))
		})

		It("tells the program to ask for less when an answer is too large to read", func() {
			Expect(client.run(object{"session": "work", "code": "flood()"})).To(failWith(`ToolError: .*more than 32 MiB.*ask for less`))
		})
	})

	It("serves brz run through a gateway from both kinds of HTTP server, with their headers, under names that do not collide", func() {
		servers, addresses := object{}, []string{harness.FreeAddress(), harness.FreeAddress()}
		for i, kind := range []string{"http", "sse"} {
			_, port, _ := net.SplitHostPort(addresses[i])
			python(shopScript(), kind, port).Start()
			servers["by-"+kind] = object{
				"url": "http://" + addresses[i] + []string{"/mcp", "/sse"}[i], "headers": object{"X-Key": kind}, "allow": []string{"surroundings"},
			}
		}
		gateway := harness.Serve()
		for _, address := range addresses {
			Eventually(func() (harness.Response, error) {
				return harness.Client{URL: "http://" + address}.Try(http.MethodGet, "/", nil)
			}).Should(HaveField("Status", 404))
		}
		Expect(runWithTools(servers, "a, b = by_http_surroundings()['headers'], by_sse_surroundings()['headers']\n"+
			"print(a['x-key'], a['mcp-protocol-version'], b['x-key'])").Env(gateway.Env()...).Run()).To(And(
			HaveField("Stdout", "http 2025-11-25 sse\n"), HaveField("Stderr", ContainSubstring("as by_http_surroundings"))))
	})

	It("serves brz ask, whose model is told the signatures", func() {
		model := harness.NewModel(harness.Writes("print(subtract(50, 8))"))
		Expect(harness.Brz("ask", "--tools", toolsFile(object{"shop": shop("subtract")}), "Take 8 from 50").Env(model.Env()...).Succeeds()).To(Equal("42\n"))
		Expect(model.Requests()[0].Messages).To(ContainElement(HaveField("Content", ContainSubstring("def subtract(whole: int, part: int = 1)"))))
	})

	DescribeTable("ends a stubborn server and its child when brz", func(end func(*harness.Process) harness.Output) {
		entry := shop("surroundings")
		entry["args"] = []string{shopScript(), "stubborn"}
		brz := runWithTools(object{"shop": entry}, "import time\nprint(surroundings()['group'])\ntime.sleep(9)").Start()
		Eventually(brz.Out).Should(gbytes.Say(`\d+\n`))
		group := living(strings.TrimSpace(string(brz.Out.Contents())))
		Expect(group()).To(ContainElements(ContainSubstring("stubborn"), ContainSubstring("sleep 120")))
		end(brz)
		Eventually(group, "10s").Should(BeEmpty())
	},
		Entry("is stopped", (*harness.Process).Stop),
		Entry("is killed", (*harness.Process).Kill),
	)

	It("starts no server that has no allow, and says so", func() {
		mark := filepath.Join(GinkgoT().TempDir(), "started")
		Expect(runWithTools(object{"quiet": object{"command": "touch", "args": []string{mark}}}, "print(1)").Run()).To(And(
			HaveField("Stdout", "1\n"), HaveField("Stderr", MatchRegexp(`"quiet" is not started.*"allow"`))))
		Expect(mark).NotTo(BeAnExistingFile())
	})

	It("runs nothing if a server does not start or lacks an allowed tool, and says why of each", func() {
		var reached atomic.Bool
		elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
		DeferCleanup(elsewhere.Close)
		moved := httptest.NewServer(http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect))
		DeferCleanup(moved.Close)
		allow := []string{"x"}
		out := runWithTools(object{
			"absent":  object{"command": "no-such-server", "allow": allow},
			"crashes": object{"command": "sh -c 'echo set TOKEN first >&2; exit 2'", "allow": allow},
			"down":    object{"url": fmt.Sprint("http://", harness.FreeAddress(), "/mcp?key=hidden"), "allow": allow},
			"moved":   object{"url": moved.URL, "allow": allow},
			"shop":    shop("subtract", "minus"),
		}, "print('ran')").Run()
		Expect(out).To(And(HaveField("Code", 125), HaveField("Stdout", "")))
		Expect(out.Stderr).To(MatchRegexp(`(?s)"absent" did not start.*not found.*"crashes" did not start.*set TOKEN first.*exit status 2` +
			`.*"down" did not start.*refused.*"moved" did not start.*leads on to.*"shop" has no tool "minus".*subtract, get-order`))
		Expect(out.Stderr).NotTo(ContainSubstring("hidden"))
		Expect(reached.Load()).To(BeFalse())
	})
})
