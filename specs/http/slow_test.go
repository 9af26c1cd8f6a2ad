package http_test

import (
	"encoding/json"
	"io"
	"net"
	"net/http"
	"strings"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/specs/internal/harness"
)

// These wait out the servers' real deadlines, so they all start together.
var _ = Describe("A gateway with slow peers", Ordered, ContinueOnFailure, func() {
	var (
		stalled, trickling, crowdedOut, quiet net.Conn
		long, unanswered, failedSlowly        chan harness.Response
	)
	post := func(to harness.Client, request object, headers ...string) net.Conn {
		body, err := json.Marshal(request)
		Expect(err).NotTo(HaveOccurred())
		return rawPost(to, "/v1/execute", len(body), string(body), append(headers, "Connection: close")...)
	}
	later := func(to harness.Client, request object) chan harness.Response {
		answers := make(chan harness.Response, 1)
		go func() {
			answer, _ := to.Try(http.MethodPost, "/v1/execute", request)
			answers <- answer
		}()
		return answers
	}
	logged := func(id string) func() []object {
		return func() []object { return jsonLines(gateway.Logs(), "request_id", id) }
	}

	BeforeAll(func() {
		stalled = rawPost(gateway.Client, "/v1/execute", 1000, "{")
		trickling = rawPost(gateway.Client, "/v1/execute", 1<<20, "{")
		go func() {
			for err := error(nil); err == nil; time.Sleep(100 * time.Millisecond) {
				_, err = io.WriteString(trickling, " ")
			}
		}()

		const sleeper = "import time; time.sleep(17); print('awake')"
		long = later(gateway.Client, object{"code": sleeper, "profile": "judge"})
		quiet = post(gateway.Client, object{"code": sleeper, "profile": "judge"}, "Accept: text/event-stream")
		post(gateway.Client, object{"code": "print('\\1' * (3 << 20))", "profile": "judge"}, "Accept: text/event-stream", "X-Request-Id: never-reads")

		hung := newLink(worker.URL)
		hung.inject(func(w http.ResponseWriter, r *http.Request) {
			time.Sleep(10 * time.Second)
			fails(503, "unavailable")(w, r)
		})
		failedSlowly = later(checked(harness.Gateway(hung.URL)).Client, object{"code": "pass"})

		frozen := checked(harness.Worker("BRZ_BODY_BUDGET=1MiB"))
		Expect(answerOn(rawPost(frozen.Client, "/v1/execute", 1<<20, "", "Expect: 100-continue")).Status).To(Equal(http.StatusContinue))
		crowdedOut = rawPost(frozen.Client, "/v1/execute", 1<<20, "")
		Eventually(frozen.Logs).Should(ContainSubstring(`"status":429`))
		front := checked(harness.Gateway(frozen.URL))
		frozen.Signal(syscall.SIGSTOP)
		DeferCleanup(func() { frozen.Kill() })
		unanswered = later(front.Client, object{"code": "pass"})
	})

	It("refuses a large body that finds no room in time", func() {
		Expect(answerOn(crowdedOut)).To(refuse(429, "busy", "BRZ_BODY_BUDGET"))
	})

	It("gives up on a sender that stalls, and on one that trickles", func() {
		Expect(answerOn(stalled)).To(refuse(400, "invalid_request", "too slowly"))
		Expect(answerOn(trickling)).To(refuse(400, "invalid_request", "too slowly"))
	})

	It("gives up on a worker that is frozen, though its kernel answers", func() {
		Expect(<-unanswered).To(refuse(503, "unavailable", "cannot reach the worker"))
	})

	It("does not repeat a run that a worker took long to fail", func() {
		Expect(<-failedSlowly).To(refuse(503, "unavailable"))
	})

	It("waits for a healthy run that is silent for longer than that", func() {
		Expect((<-long).Field("stdout")).To(Equal("awake\n"))
	})

	It("keeps a silent stream alive", func() {
		before, after, _ := strings.Cut(string(answerOn(quiet).Body), "event: stdout")
		Expect(before).To(HavePrefix(": keep-alive\n\n"))
		Expect(after).To(ContainSubstring("event: result"))
	})

	It("drops a reader that never reads", func() {
		Eventually(logged("never-reads")).Should(ConsistOf(HaveKeyWithValue("duration_ms", BeNumerically(">", 20_000))))
		Eventually(running(worker)).Should(BeZero())
	})

	It("stops the run of a caller that vanishes", func() {
		conn := post(gateway.Client, object{"code": endless, "profile": "judge"}, "X-Request-Id: vanishes")
		Eventually(running(worker)).Should(Equal(1.0))
		Expect(conn.Close()).To(Succeed())
		Eventually(logged("vanishes")).Should(ConsistOf(HaveKeyWithValue("status", 499.0)))
		Eventually(func() []object { return jsonLines(worker.Logs(), "request_id", "vanishes") }).Should(ConsistOf(HaveKeyWithValue("status", 499.0)))
		Eventually(running(worker)).Should(BeZero())
	})
})
