package http_test

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/blast-radius-zero/brz/server/client"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

func TestHTTP(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(harness.Patience)
	SetDefaultEventuallyPollingInterval(50 * time.Millisecond)
	RunSpecs(t, "HTTP")
}

type object = harness.Object

const reuseKey = "reuse-key-0123456789abcdef"

// Most specs share a gateway in front of a worker. Every JSON answer of theirs is held against the OpenAPI document.
var (
	gateway, worker *harness.Server
	quick           harness.Client // the gateway with a key whose runs share containers, which saves the suite's time
	model           *harness.Model
	auditFile       string
)

var _ = BeforeSuite(func() {
	harness.RequireImage("brz-default")
	model = harness.NewModel(harness.Writes("print(120)"))
	auditFile = filepath.Join(GinkgoT().TempDir(), "audit.jsonl")
	worker = checked(harness.Worker("BRZ_PROFILES=default,judge", "BRZ_REUSE_KEYS=reuse", "BRZ_CONCURRENCY=6"))
	gateway = checked(harness.Gateway(worker.URL, append(model.Env(), "BRZ_AUDIT_FILE="+auditFile,
		"BRZ_API_KEYS=spec:"+harness.Key+",other:"+harness.OtherKey+",reuse:"+reuseKey)...))
	quick = gateway.As(reuseKey)
})

// refuse matches an error answer whose message has all the words.
func refuse(status int, code string, words ...string) types.GomegaMatcher {
	message := []types.GomegaMatcher{Not(BeEmpty())}
	for _, word := range words {
		message = append(message, ContainSubstring(word))
	}
	field := func(path string) func(harness.Response) any {
		return func(r harness.Response) any { return r.Field(path) }
	}
	return And(HaveField("Status", status), WithTransform(field("error.code"), Equal(code)), WithTransform(field("error.message"), And(message...)))
}

func goClient(of harness.Client) *client.Client {
	GinkgoHelper()
	box, err := client.New(client.Config{URL: of.URL, Key: of.Key})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(box.Close)
	return box
}

// metric returns one series' value, or 0 if it has none yet.
func metric(of harness.Client, series string) float64 {
	GinkgoHelper()
	for line := range strings.Lines(string(of.Get("/metrics").Body)) {
		if text, found := strings.CutPrefix(line, series+" "); found {
			value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
			Expect(err).NotTo(HaveOccurred())
			return value
		}
	}
	return 0
}

func running(of *harness.Server) func() float64 {
	return func() float64 { return metric(of.Client, "brz_running") }
}

// jsonLines returns the lines that have the field's value.
func jsonLines(text, field, value string) (lines []object) {
	GinkgoHelper()
	for line := range strings.Lines(text) {
		var parsed object
		if strings.HasSuffix(line, "\n") {
			harness.Body(line).Decode(&parsed)
		}
		if parsed[field] == value {
			lines = append(lines, parsed)
		}
	}
	return lines
}

func readFile(path string) string {
	GinkgoHelper()
	content, err := os.ReadFile(path)
	Expect(err).NotTo(HaveOccurred())
	return string(content)
}

// rawPost sends a request's head and as much of its body as is given, on a connection of its own.
func rawPost(to harness.Client, path string, length int, body string, headers ...string) net.Conn {
	GinkgoHelper()
	conn, err := net.Dial("tcp", strings.TrimPrefix(to.URL, "http://"))
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(func() { _ = conn.Close() })
	Expect(conn.SetDeadline(time.Now().Add(harness.Patience))).To(Succeed())
	headers = append(headers, "Host: brz", "Authorization: Bearer "+to.Key, fmt.Sprint("Content-Length: ", length))
	_, err = fmt.Fprintf(conn, "POST %s HTTP/1.1\r\n%s\r\n\r\n%s", path, strings.Join(headers, "\r\n"), body)
	Expect(err).NotTo(HaveOccurred())
	return conn
}

func answerOn(conn net.Conn) harness.Response {
	GinkgoHelper()
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	Expect(err).NotTo(HaveOccurred())
	defer response.Body.Close()
	var body strings.Builder
	_, err = bufio.NewReader(response.Body).WriteTo(&body)
	Expect(err).NotTo(HaveOccurred())
	return harness.Response{Status: response.StatusCode, Header: response.Header, Body: harness.Body(body.String())}
}

func localServer(handler http.Handler) string {
	server := httptest.NewServer(handler)
	DeferCleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server.URL
}
