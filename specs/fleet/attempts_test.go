package fleet_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

// fault may answer a request in the worker's place.
type fault func(w http.ResponseWriter, path, body string) (answered bool)

// inFrontOf returns the URL of a proxy that injects a fault.
func inFrontOf(worker *harness.Server, inject fault) string {
	GinkgoHelper()
	proxy := harness.Proxy(worker.URL)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.Body = io.NopCloser(bytes.NewReader(body)); !inject(w, r.URL.Path, string(body)) {
			proxy.ServeHTTP(w, r)
		}
	}))
	DeferCleanup(server.Close)
	return server.URL
}

func refuse(w http.ResponseWriter, code api.Code) bool {
	w.WriteHeader((&api.Error{Code: code}).Status())
	_, _ = fmt.Fprintf(w, `{"error": {"code": %q, "message": "the injected fault"}}`, code)
	return true
}

var _ = Describe("A chunk of a job's runs", Ordered, func() {
	var (
		worker *harness.Server
		nats   queue
		sent   atomic.Int64
	)
	BeforeAll(func() { worker = harness.Worker("BRZ_CONCURRENCY=2", patientProfile()) })
	BeforeEach(func() {
		nats = startQueue("")
		sent.Store(0)
	})

	It("waits for workers that are absent or busy without using up an attempt", func() {
		var absent atomic.Int64
		gateway := nats.gateway(inFrontOf(worker, func(w http.ResponseWriter, path, _ string) bool {
			return path == "/readyz" && absent.Add(1) == 1 && refuse(w, api.CodeUnavailable) ||
				path == "/v1/batch" && sent.Add(1) <= 3 && refuse(w, api.CodeBusy)
		}), "BRZ_JOB_ATTEMPTS=1")
		j := submit(gateway.Client, numbered(2, each(0)))
		Expect(j.ends(api.JobDone).CleanupSuccess).To(HaveValue(BeTrue()))
		expectNumbered(j.results(), 2)
		Expect(strings.Count(gateway.Logs(), "a chunk goes back to the queue")).To(BeNumerically(">=", 2))
	})

	It("uses up no attempt, and leaves nothing unconfirmed, when a worker that was ready can no longer be reached", func() {
		info := worker.Get("/v1/info").Body
		vanishing := httptest.NewUnstartedServer(nil)
		vanishing.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Connection", "close")
			if _, _ = io.WriteString(w, string(info)); r.URL.Path == "/v1/info" { // the last call before the batch
				_ = vanishing.Listener.Close()
			}
		})
		vanishing.Start()
		DeferCleanup(vanishing.Close)
		gateway := nats.gateway(vanishing.URL, "BRZ_JOB_ATTEMPTS=1")
		j := submit(gateway.Client, numbered(1, each(0)))
		Eventually(gateway.Logs).Should(ContainSubstring("a chunk"))
		gateway.Restart("BRZ_WORKER_URL=" + worker.URL)
		awaitQueue(gateway)
		Expect(j.ends(api.JobDone).CleanupSuccess).To(HaveValue(BeTrue()))
	})

	It("that fails every attempt gives each of its runs an error, while the job's other chunks succeed", func() {
		gateway := nats.gateway(inFrontOf(worker, func(w http.ResponseWriter, _, body string) bool {
			return strings.Contains(body, `"0 0"`) && sent.Add(1) > 0 && refuse(w, api.CodeUnavailable)
		}), "BRZ_JOB_ATTEMPTS=2")
		j := submit(gateway.Client, numbered(101, each(0)))
		Expect(j.ends(api.JobFailed).Done).To(Equal(101))
		results := j.results()
		Expect(results[:100]).To(HaveEach(HaveField("Error.Message", MatchRegexp("failed 2 times.*the injected fault"))))
		Expect(results[100].Stdout).To(HavePrefix("100 "))
		Eventually(nats.inspect().tickets).Should(BeZero())
		Expect(sent.Load()).To(BeEquivalentTo(2*3), "each attempt is the three tries of a live batch")
	})

	It("is retried when brz could not make one of its runs, and after the last attempt only that run has an error", func() {
		gateway := nats.gateway(inFrontOf(worker, func(w http.ResponseWriter, path, _ string) bool {
			if path != "/v1/batch" {
				return false
			}
			sent.Add(1)
			w.Header().Set("Content-Type", "text/event-stream")
			_, _ = io.WriteString(w, "event: run\ndata: "+`{"error": {"code": "unavailable", "message": "the container died"}}`+"\n\n"+
				"event: run\ndata: "+`{"status": "ok", "stdout": "spared"}`+"\n\n"+
				"event: result\ndata: "+`{"cleanup_success": true}`+"\n\n")
			return true
		}), "BRZ_JOB_ATTEMPTS=2")
		j := submit(gateway.Client, numbered(2, each(0)))
		j.ends(api.JobFailed)
		Expect(j.results()).To(HaveExactElements(HaveField("Error.Message", "the container died"), HaveField("Stdout", "spared")))
		Expect(sent.Load()).To(BeEquivalentTo(2))
	})

	// scripted answers a gateway's batches with these streams, and leaves the later ones to the worker.
	scripted := func(attempts string, streams ...string) *harness.Server {
		return nats.gateway(inFrontOf(worker, func(w http.ResponseWriter, path, _ string) bool {
			if path != "/v1/batch" || int(sent.Add(1)) > len(streams) {
				return false
			}
			w.Header().Set("Content-Type", "text/event-stream")
			_, _ = io.WriteString(w, streams[sent.Load()-1])
			return true
		}), "BRZ_JOB_ATTEMPTS="+attempts)
	}
	const first = "event: run\ndata: " + `{"status": "ok", "stdout": "0 0123456789abcdef\n"}` + "\n\n"
	failed := func(event string, code api.Code) string {
		return fmt.Sprintf("event: %s\ndata: {\"error\": {\"code\": %q, \"message\": \"passing\"}}\n\n", event, code)
	}

	DescribeTable("ends with every result, and claims no cleanup, when on its only attempt it", func(streams ...string) {
		j := submit(scripted("1", streams...).Client, numbered(2, each(0)))
		Expect(j.ends(api.JobDone).CleanupSuccess).To(HaveValue(BeFalse()))
		expectNumbered(j.results(), 2)
	},
		Entry("makes progress and then loses its worker for a while", first, "", ""),
		Entry("makes progress and then has a run that brz could not make", first+failed("run", api.CodeUnavailable)),
		Entry("has a run for which the worker is too busy", failed("run", api.CodeBusy)),
		Entry("hears that the worker is busy after the last result", first+strings.Replace(first, `"0 `, `"1 `, 1)+failed("error", api.CodeBusy)),
	)

	It("claims no cleanup when its worker was lost before the first result and the next was busy", func() {
		busy := failed("error", api.CodeBusy)
		j := submit(scripted("2", "", busy, busy).Client, numbered(1, each(0)))
		Expect(j.ends(api.JobDone).CleanupSuccess).To(HaveValue(BeFalse()))
	})

	It("has an audit line for every result that can be read, even if its gateway is killed", func() {
		audit := filepath.Join(GinkgoT().TempDir(), "audit")
		gateway := nats.gateway(worker.URL, "BRZ_AUDIT_FILE="+audit)
		j := submit(gateway.Client, numbered(3, only(2, 600)))
		Eventually(j.done).Should(Equal(2))
		gateway.Kill()
		Expect(os.ReadFile(audit)).To(MatchRegexp(`^(\{.*"request_id":"%s\.0".*"status":"ok".*\}\n){2}$`, j.id))
	})

	It("goes back to the queue when its gateway drains, and continues from its last result without using up an attempt", func() {
		var resent atomic.Value
		gateway := nats.gateway(inFrontOf(worker, func(_ http.ResponseWriter, path, body string) bool {
			if path == "/v1/batch" {
				resent.Store(body)
			}
			return false
		}), "BRZ_JOB_ATTEMPTS=1")
		j := submit(gateway.Client, numbered(3, only(2, 600)))
		Eventually(j.done).Should(Equal(2))
		Expect(gateway.Stop().Code).To(BeZero())
		Eventually(worker.Containers).Should(BeEmpty())

		gateway.Restart()
		Eventually(resent.Load).Should(And(ContainSubstring(`"2 600"`), Not(ContainSubstring(`"1 0"`))))
		expectNumbered(j.results(), 2)
		Expect(j.cancel().State).To(Equal(api.JobCancelled))
	})

	It("stays with a live gateway however long it takes, but moves from a frozen one, which then records nothing", func() {
		var frozen *harness.Server
		started := make(chan struct{})
		via := inFrontOf(worker, func(_ http.ResponseWriter, path, _ string) bool {
			if path == "/v1/batch" && sent.Add(1) == 1 {
				<-started
				frozen.Signal(syscall.SIGSTOP)
			}
			return false
		})
		frozen = nats.gateway(via, "BRZ_JOB_CHUNKS=1")
		moved := submit(frozen.Client, numbered(1, each(0)))
		close(started)
		Eventually(sent.Load).Should(BeEquivalentTo(1))
		DeferCleanup(func() { frozen.Signal(syscall.SIGCONT) })
		other := nats.gateway(via, "BRZ_JOB_CHUNKS=3")
		moved.via = other.Client
		long := submit(other.Client, numbered(1, each(11)))
		moved.ends(api.JobDone)
		recorded := moved.results()
		expectNumbered(recorded, 1)

		frozen.Signal(syscall.SIGCONT)
		Expect(long.ends(api.JobDone).CleanupSuccess).To(HaveValue(BeTrue()))
		Expect(frozen.Stop().Code).To(BeZero())
		Expect(moved.results()).To(Equal(recorded))
		Expect(sent.Load()).To(BeEquivalentTo(3))
	})
})
