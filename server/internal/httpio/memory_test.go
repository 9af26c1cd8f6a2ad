package httpio_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"iter"
	"net"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/generator"
	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/client"
	"github.com/blast-radius-zero/brz/server/gateway"
	"github.com/blast-radius-zero/brz/server/internal/wire"
	"github.com/blast-radius-zero/brz/server/mcp"
	"github.com/blast-radius-zero/brz/server/worker"
)

// These specs count the live heap of a gateway and a worker in this process, which is exact and quick.
// The soak measures the real programs.

const (
	mib       = 1 << 20
	fileBytes = 3 * mib
	otherKey  = "other-0123456789abcdef"
)

func heap() (live, allocated int64) {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // for what sync.Pool kept
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc), int64(stats.TotalAlloc)
}

func liveHeap() int64 {
	live, _ := heap()
	return live
}

// writer stands where the sandbox would. Its every run fails, and leaves one large file.
type writer struct{ api.Backend }

func (writer) Info(context.Context) (sandbox.Info, error) {
	return sandbox.Info{Profiles: []sandbox.ProfileInfo{{Profile: sandbox.Profiles()[0]}}}, nil
}

func (writer) Run(_ context.Context, program sandbox.Program) (result sandbox.Result, err error) {
	result = sandbox.Result{Status: sandbox.StatusError, ExitCode: 1, Files: []sandbox.File{{Name: "out", Content: make([]byte, fileBytes)}}}
	if listen := program.Listener(); listen != nil {
		err = listen(sandbox.ExitEvent{Result: result})
	}
	return result, err
}

func (w writer) Batch(ctx context.Context, programs iter.Seq[sandbox.Program]) iter.Seq2[sandbox.Outcome, error] {
	return func(yield func(sandbox.Outcome, error) bool) {
		for program := range programs {
			if result, err := w.Run(ctx, program); !yield(sandbox.Outcome{Result: result, Err: err}, nil) {
				return
			}
		}
	}
}

type writerSession struct {
	sandbox.Session
	sandbox.Runner
}

func (s writerSession) Run(ctx context.Context, p sandbox.Program) (sandbox.Result, error) {
	return s.Runner.Run(ctx, p)
}

func (w writer) Session(string) sandbox.Session { return writerSession{Runner: w} }

func onLoopback(handler http.Handler) string {
	server := httptest.NewServer(handler)
	DeferCleanup(server.Close)
	DeferCleanup(server.CloseClientConnections)
	return server.URL
}

// gatewayTo serves every way in on connections that have no buffer.
func gatewayTo(behind http.Handler, limits gateway.Limits) listener {
	return gatewayWithModel(behind, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"choices": [{"message": {"content": "print(1)"}, "finish_reason": "stop"}]}`)
	}, limits)
}

func gatewayWithModel(behind http.Handler, reply http.HandlerFunc, limits gateway.Limits) listener {
	link, err := client.New(client.Config{URL: onLoopback(behind), Key: secret, Worker: true})
	Expect(err).NotTo(HaveOccurred())
	backend := gateway.Observe(link, gateway.Audit{File: io.Discard, Code: true})
	model, err := generator.New(generator.Config{Model: "scripted", NoPreviews: true, URL: onLoopback(reply)}, backend)
	Expect(err).NotTo(HaveOccurred())
	handler, err := gateway.New(gateway.Config{
		Backend: backend, Generator: model, MCP: mcp.Handler(backend), Limits: limits,
		Keys: []gateway.Key{{Name: "spec", Secret: secret}, {Name: "other", Secret: otherKey}},
	})
	Expect(err).NotTo(HaveOccurred())
	var serving sync.RWMutex // read-locked by each request, so that none goes on into the next spec's heap
	front := listener{make(chan net.Conn), make(chan struct{})}
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		serving.RLock()
		defer serving.RUnlock()
		handler.ServeHTTP(w, r)
	})}
	go func() { _ = server.Serve(front) }()
	DeferCleanup(func() {
		serving.Lock()
		defer serving.Unlock()
	})
	DeferCleanup(server.Close)
	return front
}

func writingWorker() http.Handler {
	handler, err := worker.New(worker.Config{Backend: writer{}, Token: secret})
	Expect(err).NotTo(HaveOccurred())
	return handler
}

// begin sends a request, and reads nothing.
func begin(to listener, key, path, body string, headers ...string) net.Conn {
	conn, _ := to.dial(context.Background(), "", "")
	Expect(conn.SetDeadline(time.Now().Add(time.Minute))).To(Succeed())
	headers = append(headers, "Host: brz", "Authorization: Bearer "+key, fmt.Sprint("Content-Length: ", len(body)))
	head := fmt.Sprintf("POST %s HTTP/1.1\r\n%s\r\n\r\n", path, strings.Join(headers, "\r\n"))
	go (&net.Buffers{[]byte(head), wire.Bytes(body)}).WriteTo(conn) //nolint:errcheck // a refusal may come first
	return conn
}

func headOf(conn net.Conn) *http.Response {
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	Expect(err).NotTo(HaveOccurred())
	return response
}

// filesIn reads the rest of an answer, and counts the whole files in it.
func filesIn(response *http.Response) int {
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	Expect(err).NotTo(HaveOccurred())
	count, file := 0, base64.StdEncoding.AppendEncode(nil, make([]byte, fileBytes))
	for text := range bytes.SplitSeq(body, []byte(`"`)) {
		if bytes.Equal(text, file) {
			count++
		}
	}
	return count
}

var _ = Describe("A gateway's memory", func() {
	const (
		batch = `"code": "pass", "runs": [{}, {}]}`
		task  = `{"prompt": "write", "max_attempts": 2}`
		whole = wire.WholeExitHeader + ": 1"
	)

	DescribeTable("holds nothing of an answer that is not being read, which then arrives whole:", func(path, body string, files int, headers ...string) {
		front := gatewayTo(writingWorker(), gateway.Limits{})
		before := liveHeap()
		unread := headOf(begin(front, secret, path, body, headers...))
		Expect(unread.StatusCode).To(Equal(http.StatusOK))
		Eventually(liveHeap, "15s", "50ms").Should(BeNumerically("<", before+fileBytes/3))
		Expect(filesIn(unread)).To(Equal(files))
	},
		Entry("a run", "/v1/execute", request, 1),
		Entry("a stream", "/v1/execute", request, 2, streaming, whole),
		Entry("a session's call", "/v1/sessions/brz.0/execute", request, 1),
		Entry("a batch", "/v1/batch", "{"+batch, 2),
		Entry("a batch's stream", "/v1/batch", `{"stream_results": true, `+batch, 2, streaming),
		Entry("a task", "/v1/ask", task, 3),
		Entry("/run_code", "/run_code", `{"code": "pass", "language": "python", "fetch_files": ["out"]}`, 1),
	)

	It("refuses new runs to a key whose unread answers fill its share, serves another key, and loses no result", func() {
		front := gatewayTo(writingWorker(), gateway.Limits{SpoolBudget: 2 * fileBytes})
		unread := headOf(begin(front, secret, "/v1/execute", request))
		refused := headOf(begin(front, secret, "/v1/execute", request))
		defer refused.Body.Close()
		Expect(refused.StatusCode).To(Equal(http.StatusTooManyRequests))
		Expect(io.ReadAll(refused.Body)).To(ContainSubstring("BRZ_SPOOL_BUDGET"))
		toolReply := headOf(begin(front, secret, "/v1/tool-calls/brz.0", `{"result": 1}`))
		defer toolReply.Body.Close()
		Expect(toolReply.StatusCode).To(Equal(http.StatusNotFound), "a tool's reply has a share of its own")
		Expect(filesIn(headOf(begin(front, otherKey, "/v1/execute", request)))).To(Equal(1))
		Expect(filesIn(unread)).To(Equal(1))
		Eventually(func() int { return filesIn(headOf(begin(front, secret, "/v1/execute", request))) }, "15s").Should(Equal(1))
	})

	Describe("for a large request", func() {
		text := `[{"name": "a", "content": "` + strings.Repeat(`1234567,1234567,1234567,12345,\n`, 8*mib/32) + `"}]`
		binary := `[{"name": "a", "encoding": "base64", "content": "` + strings.Repeat("/+AA", 6*mib/4) + `"}]`
		var (
			front      listener
			slowWorker http.HandlerFunc // whose large runs do not end
			arrived    chan struct{}
		)
		BeforeEach(func() {
			arrived = make(chan struct{}, 2)
			others := writingWorker()
			slowWorker = func(w http.ResponseWriter, r *http.Request) {
				if r.ContentLength < mib {
					others.ServeHTTP(w, r)
					return
				}
				_, _ = io.Copy(io.Discard, r.Body)
				arrived <- struct{}{}
				<-r.Context().Done()
			}
			front = gatewayTo(slowWorker, gateway.Limits{BodyBudget: 12 * mib})
		})

		DescribeTable("comes to less than twice its size, garbage included:", func(path, fields string) {
			for _, files := range []string{text, binary} {
				body := `{` + fields + `, "files": ` + files + `}`
				_, before := heap()
				conn := begin(front, secret, path, body)
				Eventually(arrived, "15s").Should(Receive())
				_, after := heap()
				Expect(after - before).To(BeNumerically("<", 2*len(body)))
				Expect(conn.Close()).To(Succeed())
			}
		},
			Entry("a run", "/v1/execute", `"code": "pass"`),
			Entry("a session's call", "/v1/sessions/brz.0/execute", `"code": "pass"`),
			Entry("a batch", "/v1/batch", `"code": "pass", "runs": [{}, {}]`),
		)

		DescribeTable("is free, and so is its room, during", func(path, body string) {
			before := liveHeap()
			for range 2 { // the budget has room for one
				go io.Copy(io.Discard, begin(front, secret, path, body, streaming)) //nolint:errcheck // it ends with the spec
				Eventually(arrived, "15s").Should(Receive())
			}
			Expect(liveHeap()).To(BeNumerically("<", before+2*mib))
			runtime.KeepAlive(body)
		},
			Entry("a run", "/v1/execute", `{"code": "pass", "files": `+text+`}`),
			Entry("a session's call", "/v1/sessions/brz.0/execute", `{"code": "pass", "files": `+binary+`}`),
			Entry("/run_code", "/run_code", `{"code": "pass", "language": "python", "fetch_files": ["b"], "files": {"a": "`+strings.Repeat("/+AA", 8*mib/4)+`"}}`),
			Entry("a batch with shared files", "/v1/batch", `{"code": "pass", "runs": [{}, {}], "files": `+text+`}`),
			Entry("a batch whose runs have their own input and expected output", "/v1/batch", `{"runs": [`+strings.Repeat(
				`{"code": "pass", "stdin": "`+strings.Repeat("a", mib)+`", "expected_stdout": "`+strings.Repeat("b", mib)+`"},`, 4)+`{}]}`),
			Entry("a task's attempt", "/v1/ask", `{"prompt": "write", "files": `+binary+`, "stdin": "`+strings.Repeat("a", 2*mib)+`"}`),
			Entry("a task with variables that are named like large fields", "/v1/ask",
				`{"prompt": "write", "files": `+text+`, "env": {"content": "a", "stdin_base64": "b"}}`),
		)

		It("spools a batch's shared code and files once, however its runs are divided", func() {
			front := gatewayTo(slowWorker, gateway.Limits{SpoolBudget: 40 * mib})
			begin(front, secret, "/v1/batch", `{"code": "`+strings.Repeat("#", mib)+`", "files": `+text+`, "runs": [`+
				strings.Repeat(`{}, {"command": "true"}, `, 30)+`{}]}`)
			Eventually(arrived, "15s").Should(Receive())
			next := headOf(begin(front, secret, "/v1/execute", request))
			Expect(next.StatusCode).To(Equal(http.StatusOK), "the key's share of the disk is not full")
			Expect(filesIn(next)).To(Equal(1))
		})

		DescribeTable("is free, and so is its room, while the model writes for", func(path string) {
			model := func(_ http.ResponseWriter, r *http.Request) {
				_, _ = io.Copy(io.Discard, r.Body)
				arrived <- struct{}{}
				<-r.Context().Done()
			}
			body := `{"prompt": "write", "files": ` + text + `, "history": [{"output": "` + strings.Repeat("a", 2*mib) + `"}]}`
			front, before := gatewayWithModel(writingWorker(), model, gateway.Limits{BodyBudget: 12 * mib}), liveHeap()
			for range 2 {
				begin(front, secret, path, body, streaming)
				Eventually(arrived, "15s").Should(Receive())
			}
			Expect(liveHeap()).To(BeNumerically("<", before+2*mib))
			runtime.KeepAlive(body)
		},
			Entry(nil, "/v1/ask"),
			Entry(nil, "/v1/generate"),
		)
	})
})

var _ = It("A body of many tiny values takes room for what they become", onFakeClock(func(t *testing.T) {
	back := startWorker(t, &backend{})
	expectAnswer(post(back, 100<<10, "", "Expect: 100-continue"), 0, 100) // it has a tenth of the room
	plain, tiny := request+strings.Repeat(" ", 30_000), `{"code": "pass", "args": [""`+strings.Repeat(`,""`, 9999)+`]}`
	expectAnswer(post(back, len(plain), plain), 0, 200)
	expectAnswer(post(back, len(tiny), tiny), 3*time.Second, 429, "BRZ_BODY_BUDGET")
}))
