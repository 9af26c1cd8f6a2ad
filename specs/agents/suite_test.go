package agents_test

import (
	"bufio"
	"encoding/json"
	"io"
	"path/filepath"
	"regexp"
	"sync"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

func TestAgents(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(harness.Patience)
	RunSpecs(t, "Agents")
}

var _ = BeforeSuite(func() { harness.RequireImage("brz-default") })

type object = harness.Object

func python(args ...string) harness.Command {
	return harness.Program(harness.RequireVariable("SPEC_PYTHON"), args...)
}

// mcpClient is the official Python client, connected to one server.
type mcpClient struct {
	calls   io.Writer
	results chan string
	close   func()
}

// The ways in which the client may begin: the protocol's latest, and the handshake that came before.
const (
	latest    = "auto"
	handshake = "legacy"
)

// connect starts the client on a URL and a key, or on a command and its arguments.
func connect(mode string, env []string, target ...string) *mcpClient {
	GinkgoHelper()
	script := filepath.Join(harness.Root(), "specs/agents/testdata/client.py")
	cmd := python(append([]string{script, mode}, target...)...).Env("BRZ_POOL=0").Env(env...).Cmd()
	cmd.Stderr = GinkgoWriter
	calls, err := cmd.StdinPipe()
	Expect(err).NotTo(HaveOccurred())
	output, err := cmd.StdoutPipe()
	Expect(err).NotTo(HaveOccurred())
	Expect(cmd.Start()).To(Succeed())

	c := &mcpClient{calls: calls, results: make(chan string, 1)}
	go func() {
		defer close(c.results)
		for lines := bufio.NewReader(output); ; {
			line, err := lines.ReadString('\n')
			if err != nil {
				return
			}
			c.results <- line
		}
	}()
	c.close = sync.OnceFunc(func() {
		Expect(calls.Close()).To(Succeed())
		Eventually(c.results).Should(BeClosed())
		Expect(cmd.Wait()).To(Succeed())
	})
	DeferCleanup(c.close)
	return c
}

func (c *mcpClient) send(call object, into any) {
	GinkgoHelper()
	c.begin(call)
	c.finish(into)
}

func (c *mcpClient) begin(call object) {
	GinkgoHelper()
	Expect(json.NewEncoder(c.calls).Encode(call)).To(Succeed())
}

func (c *mcpClient) finish(into any) {
	GinkgoHelper()
	var line string
	Eventually(c.results).Should(Receive(&line))
	harness.Body(line).Decode(into)
}

// tools maps the tools' names to their descriptions.
func (c *mcpClient) tools() map[string]string {
	GinkgoHelper()
	var list struct {
		Tools []struct{ Name, Description string }
	}
	c.send(object{}, &list)
	tools := map[string]string{}
	for _, tool := range list.Tools {
		tools[tool.Name] = tool.Description
	}
	return tools
}

type toolResult struct {
	IsError  bool
	Progress []float64 // what the client heard on the way
	Content  []struct {
		Type, Text, MimeType string
		URI                  string
		Data                 []byte
		Resource             struct {
			URI, Text string
			Blob      []byte
		}
	}
}

func (r toolResult) Text() string { return r.Content[0].Text }

// address returns the first that the text gives.
func (r toolResult) address() string {
	GinkgoHelper()
	found := regexp.MustCompile(`at (brz://[^\s)]+)`).FindStringSubmatch(r.Text())
	Expect(found).NotTo(BeNil(), r.Text())
	return found[1]
}

func (r toolResult) session() string {
	GinkgoHelper()
	found := regexp.MustCompile(`(?m)^Session: (\S+)$`).FindStringSubmatch(r.Text())
	Expect(found).NotTo(BeNil(), r.Text())
	return found[1]
}

func (c *mcpClient) call(name string, arguments object) (result toolResult) {
	GinkgoHelper()
	c.send(object{"name": name, "arguments": arguments}, &result)
	return result
}

func (c *mcpClient) run(arguments object) toolResult {
	GinkgoHelper()
	return c.call("run_python", arguments)
}

// download reads a resource, and returns its bytes or the error's text.
func (c *mcpClient) download(uri string) string {
	GinkgoHelper()
	var read struct {
		Error    string
		Contents []struct {
			Text string
			Blob []byte
		}
	}
	if c.send(object{"uri": uri}, &read); read.Error != "" {
		return read.Error
	}
	return read.Contents[0].Text + string(read.Contents[0].Blob)
}

func toolCall(arguments string) string {
	return `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"run_python","arguments":` + arguments + `}}`
}

// overHTTP sends the headers of an MCP client.
func overHTTP(via harness.Client) harness.Client {
	return via.WithHeader("Accept", "application/json, text/event-stream")
}

func rawCall(via harness.Client, arguments string) (result toolResult) {
	GinkgoHelper()
	overHTTP(via).Post("/mcp", toolCall(arguments)).Decode(&struct{ Result *toolResult }{&result})
	return result
}

func succeedWith(pattern string) OmegaMatcher {
	return And(HaveField("Text()", MatchRegexp(pattern)), HaveField("IsError", false))
}

func failWith(pattern string) OmegaMatcher {
	return And(HaveField("Text()", MatchRegexp(pattern)), HaveField("IsError", true))
}
