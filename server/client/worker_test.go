package client_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/client"
	"github.com/blast-radius-zero/brz/server/gateway"
	"github.com/blast-radius-zero/brz/server/mcp"
)

const (
	key = "0123456789abcdef"
	// A script is the bytes that a worker sends on each connection, with this between them. The last is repeated.
	then = "\x1e"
	// After an answer that ends in this, the worker stays silent and does not hang up.
	freezes = "\x1f"
)

const batchRuns = `"runs": [{"code": "1"}, {"timeout_ms": 0}, {"code": "2", "expected_stdout": "2"}]`

// calls are the ways in that reach a worker. A job's chunk takes the same path as a batch.
var calls = []struct{ method, path, accept, body string }{
	{"POST", "/v1/batch", "", `{` + batchRuns + `}`},
	{"POST", "/v1/batch", "text/event-stream", `{"stream_results": true, "profile": "default", ` + batchRuns + `}`},
	{"POST", "/v1/execute", "", `{"code": "1"}`},
	{"POST", "/v1/execute", "text/event-stream", `{"code": "1"}`},
	{"POST", "/v1/sessions", "", `{}`},
	{"POST", "/v1/sessions/w.1/execute", "text/event-stream", `{"code": "1"}`},
	{"DELETE", "/v1/sessions/w.1", "", ""},
	{"GET", "/v1/info", "", ""},
	{"GET", "/readyz", "", ""},
	{"POST", "/run_code", "", `{"code": "1", "language": "python", "fetch_files": ["a"]}`},
	{"POST", "/mcp", mcpAccept, `{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}`},
	{"POST", "/mcp", mcpAccept, mcpCall + `{"code": "1"}}}`},
	{"POST", "/mcp", mcpAccept, mcpCall + `{"code": "1", "session": "mine"}}}`},
	{"GET", "/v1/sessions", "", ""},
	{"GET", "/v1/sessions/w.1", "", ""},
	{"GET", "/v1/sessions/w.1/files", "", ""},
	{"PUT", "/v1/sessions/w.1/files/a", "", "content"},
	{"GET", "/v1/sessions/w.1/files/a", "", ""},
}

const (
	mcpAccept = "application/json, text/event-stream"
	mcpCall   = `{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "run_python", "arguments": `
)

func scripts() []string {
	answer := func(status, body string) string { return "HTTP/1.1 " + status + "\r\n\r\n" + body }
	event := func(name, data string) string { return "event: " + name + "\ndata: " + data + "\n\n" }
	failure := func(code string) string {
		return `{"error": {"code": "` + code + `", "message": "no", "field": "code"}}`
	}
	const (
		stream = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n"
		result = `{"status": "ok", "stdout": "2", "exit_code": 0, "cleanup_success": true, "duration_ms": 1e308, ` +
			`"files": [{"name": "a", "content": "/w==", "encoding": "base64"}]}`
	)
	info := answer("200 OK", `{"profiles": [{"name": "default", "image": "i", "limits": {"memory_bytes": 134217728, "cpus": 0.5, "processes": 64, `+
		`"timeout_ms": 10000, "output_bytes": 65536, "files_bytes": 65536, "work_bytes": 4194304, "tmp_bytes": 1048576, "shm_bytes": 1048576}}]}`)
	run, done, busy := event("run", result), event("result", `{"cleanup_success": true}`), answer("429 Busy", failure("busy"))
	return []string{
		"", freezes, "HTTP/1.1 102 Processing\r\n\r\n" + freezes, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: x\r\n\r\n" + freezes,
		answer("200 OK", result), answer("200 OK", "null"), answer("502 Bad Gateway", "<html>"), busy,
		answer("400 Bad Request", failure("invalid_request")), answer("404 Not Found", failure("not_found")),
		answer("200 OK", `{"id": "w.1", "expires_at": "9999-12-31T23:59:59-10:00"}`) + then + answer("200 OK", result),
		"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\npart" + freezes,
		answer("200 OK", `{"sessions": [{"id": "w.1", "expires_at": "9999-12-31T23:59:59-10:00"}], "files": [{"name": "../a"}]}`),
		info, info + then + answer("200 OK", result), info + then + stream + run + run + done,
		stream + run + run + done, stream + run + run + run + done, stream + run + done, stream + run + freezes, stream + run + then + busy,
		stream + run + run + event("error", failure("busy")), stream + run + run + event("error", failure("invalid_request")),
		stream + event("run", failure("busy")) + event("run", "{}"), stream + event("run", "null"),
		stream + event("stdout", `{"text": "a"}`) + event("exit", result) + event("exit", `{"index": -1}`) + event("result", result),
		stream + event("attempt", "{}") + event("code", "{}") + event("later", "1") + event("error", "{}"),
	}
}

// FuzzWorker puts a gateway in front of a worker that sends anything at all. The clock is
// synctest's, so timeouts and pauses cost nothing, and a goroutine that is left behind fails the test.
func FuzzWorker(f *testing.F) {
	for _, script := range scripts() {
		for call := range calls {
			f.Add(uint8(call), script)
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, script string) {
		synctest.Test(t, func(t *testing.T) {
			g, call := NewWithT(t), calls[int(which)%len(calls)]
			link, err := client.New(client.Config{URL: "http://worker.invalid", Key: key, Worker: true})
			g.Expect(err).NotTo(HaveOccurred())
			defer link.Close()
			link.DialWith(scriptedWorker(script))
			var logs bytes.Buffer
			backend := gateway.Observe(link, gateway.Audit{File: io.Discard})
			server, err := gateway.New(gateway.Config{
				Backend: backend, MCP: mcp.Handler(backend),
				Keys: []gateway.Key{{Name: "a", Secret: key}}, Logger: slog.New(slog.NewTextHandler(&logs, nil)),
			})
			g.Expect(err).NotTo(HaveOccurred())

			request := httptest.NewRequest(call.method, call.path, strings.NewReader(call.body))
			request.Header = http.Header{"Authorization": {"Bearer " + key}, "Content-Type": {"application/json"}, "Accept": {call.accept}}
			answer, began := httptest.NewRecorder(), time.Now()
			server.ServeHTTP(answer, request)

			g.Expect(logs.String()).NotTo(ContainSubstring("msg=panic"))
			g.Expect(answer.Body.String()).NotTo(ContainSubstring("brz has a bug"))
			g.Expect(answer.Code).To(BeElementOf(200, 201, 400, 404, 413, 429, 503, 504))
			g.Expect(time.Since(began)).To(BeNumerically("<", 24*time.Hour))
			if call == calls[0] && answer.Code == http.StatusOK {
				var batch api.BatchResponse
				g.Expect(json.Unmarshal(answer.Body.Bytes(), &batch)).To(Succeed())
				g.Expect(batch.Results).To(HaveLen(3))
			}
		})
	})
}

func scriptedWorker(script string) func() net.Conn {
	answers := strings.Split(script, then)
	var connections atomic.Int64
	return func() net.Conn {
		answer, frozen := strings.CutSuffix(answers[min(int(connections.Add(1)), len(answers))-1], freezes)
		near, far := net.Pipe()
		go func() {
			defer far.Close()
			if request, err := http.ReadRequest(bufio.NewReader(far)); err == nil {
				_, _ = io.Copy(io.Discard, request.Body)
				_, _ = io.WriteString(far, answer)
			}
			if frozen {
				_, _ = io.Copy(io.Discard, far)
			}
		}()
		return near
	}
}
