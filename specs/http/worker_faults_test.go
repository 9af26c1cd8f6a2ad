package http_test

import (
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

// link stands before a real server. It answers the next requests with faults, passes the rest on, and keeps their bodies.
type link struct {
	URL    string
	mu     sync.Mutex
	faults []http.HandlerFunc
	bodies []harness.Body
}

func newLink(to string) *link {
	l, proxy := &link{}, harness.Proxy(to)
	l.URL = localServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(strings.NewReader(string(body)))
		next := proxy.ServeHTTP
		l.mu.Lock()
		if l.bodies = append(l.bodies, harness.Body(body)); len(l.faults) > 0 {
			next, l.faults = l.faults[0], l.faults[1:]
		}
		l.mu.Unlock()
		next(w, r)
	}))
	return l
}

func (l *link) inject(faults ...http.HandlerFunc) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.faults, l.bodies = faults, nil
}

func (l *link) requests() []harness.Body {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.bodies
}

func answers(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func fails(status int, code string) http.HandlerFunc {
	return answers(status, fmt.Sprintf(`{"error": {"code": %q, "message": "injected"}}`, code))
}

// streams sends events and ends without the last one.
func streams(events string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		answers(http.StatusOK, events)(w, r)
	}
}

func endlessly(start http.HandlerFunc, piece string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		start(w, r)
		for err := error(nil); err == nil; {
			_, err = io.WriteString(w, piece)
		}
	}
}

func drops(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

var _ = Describe("A gateway", Ordered, ContinueOnFailure, func() {
	var (
		between *link
		front   *harness.Server
		audit   string
	)
	run, batch := object{"code": "print(1)"}, object{"runs": []object{{"code": "print(1)"}, {"code": "print(2)"}}}
	const firstRun = "event: run\ndata: {\"index\": 0, \"status\": \"ok\", \"stdout\": \"first\"}\n\n"
	filler := strings.Repeat("a", 64<<10)

	BeforeAll(func() {
		between, audit = newLink(worker.URL), filepath.Join(GinkgoT().TempDir(), "audit")
		front = checked(harness.Gateway(between.URL, "BRZ_MAX_ANSWER=4MiB", "BRZ_AUDIT_FILE="+audit,
			"BRZ_API_KEYS=reuse:"+harness.Key+",other:"+harness.OtherKey))
	})

	DescribeTable("answers 503, without trying again, for a worker that sends", func(fault http.HandlerFunc, word string) {
		between.inject(fault)
		answer := front.Post("/v1/execute", run)
		Expect(answer).To(refuse(503, "unavailable", "worker", word))
		Expect(len(answer.Body)).To(BeNumerically("<", 1000))
		Expect(between.requests()).To(HaveLen(1))
	},
		Entry("no JSON", answers(200, "<html>"), "JSON"),
		Entry("an empty result", answers(200, "{}"), "status"),
		Entry("an unknown status", answers(200, `{"status": "great"}`), "great"),
		Entry("a field of the wrong type", answers(200, `{"status": "ok", "stdout": 1}`), "stdout"),
		Entry("an impossible exit code", answers(200, `{"status": "ok", "exit_code": 999}`), "999"),
		Entry("a huge container name", answers(200, `{"status": "ok", "container": "`+filler+`"}`), "too long"),
		Entry("a file name that leads out of the working folder", answers(200, `{"status": "ok", "files": [{"name": "../a"}]}`), "../a"),
		Entry("one file twice", answers(200, `{"status": "ok", "files": [{"name": "a"}, {"name": "a"}]}`), "twice"),
		Entry("a huge exception", answers(200, `{"status": "ok", "exception": {"message": "`+strings.Repeat("m", 1<<20+1)+`"}}`), "exception is too long"),
		Entry("too many outputs", answers(200, `{"status": "ok", "outputs": [{}`+strings.Repeat(",{}", 1000)+`]}`), "outputs are too many"),
		Entry("an output of no media type", answers(200, `{"status": "ok", "outputs": [{"data": {"<b>": ""}}]}`), "media type"),
		Entry("too many files", answers(200, `{"status": "ok", "files": [{}`+strings.Repeat(",{}", 500_000)+`]}`), "files"),
		Entry("an endless answer", endlessly(answers(200, `{"stdout": "`), filler), "BRZ_MAX_ANSWER"),
		Entry("an endless error", endlessly(answers(400, `{"error": "`), filler), "400"),
		Entry("a refusal of the token", fails(401, "unauthorized"), "BRZ_WORKER_TOKEN"),
		Entry("an error code that does not match its HTTP status", fails(400, "unauthorized"), "400"),
		Entry("a redirect", http.RedirectHandler("/v1/execute", http.StatusTemporaryRedirect).ServeHTTP, "307"),
	)

	DescribeTable("ends a stream with an error for a worker that sends", func(fault http.HandlerFunc) {
		between.inject(fault)
		events := front.Stream("/v1/execute", run).Rest()
		Expect(order("/v1/execute", events)).To(Equal([]string{"stdout", "error"}))
		Expect(events[len(events)-1].Field("error.code")).To(Equal("unavailable"))
		Expect(between.requests()).To(HaveLen(1), "a run whose output was streamed is never repeated")
	},
		Entry("output and then nothing", streams("event: stdout\ndata: {\"text\": \"a\"}\n\n")),
		Entry("an endless event", endlessly(streams("event: stdout\ndata: {\"text\": \"a\"}\n\ndata: "), filler)),
		Entry("endless output", endlessly(streams(""), "event: stdout\ndata: {\"text\": \""+filler+"\"}\n\n")),
		Entry("an error that blames the caller's key", streams("event: stdout\ndata: {\"text\": \"a\"}\n\n"+
			"event: error\ndata: {\"error\": {\"code\": \"unauthorized\", \"message\": \"you\"}}\n\n")),
	)

	It("claims no cleanup for a batch with more results than runs, or fewer", func() {
		const done = "event: result\ndata: {\"cleanup_success\": true}\n\n"
		for _, events := range []string{strings.Repeat(firstRun, 3) + done, firstRun + done} {
			between.inject(streams(events))
			answer := front.Post("/v1/batch", batch)
			Expect(answer.Field("results")).To(HaveLen(2))
			Expect(answer.Field("cleanup_success")).To(BeFalse())
		}
		between.inject(streams(done))
		Expect(front.Post("/v1/batch", batch)).To(refuse(503, "unavailable"))
	})

	DescribeTable("tries a run three times at most", func(fault http.HandlerFunc, status int, code string) {
		between.inject(fault, fault)
		Expect(front.Post("/v1/execute", run).Field("stdout")).To(Equal("1\n"))
		between.inject(fault, fault, fault)
		Expect(front.Post("/v1/execute", run)).To(refuse(status, code))
		Expect(between.requests()).To(HaveLen(3))
	},
		Entry("if the worker is busy", fails(429, "busy"), 429, "busy"),
		Entry("if the connection drops", drops, 503, "unavailable"),
		Entry("if a load balancer has lost the worker", answers(502, "<html>"), 503, "unavailable"),
	)

	It("sends the rest of a batch again when its worker is lost, and claims no cleanup", func() {
		between.inject(streams(firstRun))
		answer := front.Post("/v1/batch", batch)
		Expect([]any{answer.Field("results.0.stdout"), answer.Field("results.1.stdout")}).To(Equal([]any{"first", "2\n"}))
		Expect(between.requests()[1].Field("runs")).To(HaveLen(1))
		Expect(answer.Field("cleanup_success")).To(BeFalse())
	})

	DescribeTable("claims cleanup after a second try only if the first started nothing:", func(fault http.HandlerFunc, clean bool) {
		for path, body := range map[string]object{"/v1/execute": run, "/v1/batch": batch} {
			between.inject(fault)
			answer := front.As(harness.OtherKey).Post(path, body)
			Expect(answer.Status).To(Equal(http.StatusOK))
			Expect(answer.Field("cleanup_success")).To(Equal(clean), path)
		}
	},
		Entry("the connection drops", drops, false),
		Entry("a load balancer has lost the worker", answers(502, "<html>"), false),
		Entry("the worker was busy", fails(429, "busy"), true),
	)

	It("audits a run whose first try was lost, though its last was refused", func() {
		busy := fails(429, "busy")
		between.inject(drops, busy, busy)
		Expect(front.WithHeader("X-Request-Id", "lost").Post("/v1/execute", run)).To(refuse(429, "busy"))
		Expect(jsonLines(readFile(audit), "request_id", "lost")).To(ConsistOf(
			And(HaveKeyWithValue("error", "busy"), HaveKeyWithValue("cleanup_success", false))))
	})

	It("keeps a batch's results, and claims no cleanup, when its worker says busy after the last", func() {
		between.inject(streams(firstRun + firstRun + "event: error\ndata: {\"error\": {\"code\": \"busy\", \"message\": \"late\"}}\n\n"))
		answer := front.Post("/v1/batch", batch)
		Expect([]any{answer.Field("results.1.stdout"), answer.Field("cleanup_success")}).To(Equal([]any{"first", false}))
		Expect(between.requests()).To(HaveLen(1))
	})

	It("keeps the results so far of a batch whose worker does not come back", func() {
		between.inject(streams(firstRun), drops, drops)
		answer := front.Post("/v1/batch", batch)
		Expect([]any{answer.Field("results.0.stdout"), answer.Field("results.1.error.code")}).To(Equal([]any{"first", "unavailable"}))
	})

	It("keeps waiting for a busy worker once a batch is under way", func() {
		busy := fails(429, "busy")
		between.inject(streams(firstRun), busy, busy, busy)
		Expect(front.Post("/v1/batch", batch).Field("results.1.stdout")).To(Equal("2\n"))
	})

	It("never repeats a session's call", func() {
		for _, fault := range []http.HandlerFunc{drops, fails(429, "busy")} {
			between.inject(fault)
			Expect(front.Post("/v1/sessions/brz.0/execute", run).Status).To(BeElementOf(429, 503))
			Expect(between.requests()).To(HaveLen(1))
		}
	})

	It("sends the worker a batch's shared code and files once, and never the expected output", func() {
		between.inject()
		runs := []object{{"code": "print(0)", "files": []object{{"name": "own"}}}}
		for range 20 {
			runs = append(runs, object{"expected_stdout": "65536"})
		}
		answer := front.Post("/v1/batch", object{
			"runs": runs, "code": "print(len(open('a').read())) # " + filler, "files": []object{{"name": "a", "content": filler}},
		})
		Expect(answer.Field("results.20.passed")).To(BeTrue())
		Expect(between.requests()).To(HaveLen(1))
		Expect(len(between.requests()[0])).To(BeNumerically("<", 2*len(filler)+1000))
		Expect(strings.Contains(string(between.requests()[0]), "65536")).To(BeFalse())
	})
})
