package httpio_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/client"
	"github.com/blast-radius-zero/brz/server/gateway"
	"github.com/blast-radius-zero/brz/server/worker"
)

const (
	secret    = "0123456789abcdef0123456789abcdef"
	request   = `{"code": "pass"}`
	streaming = "Accept: text/event-stream"
)

// backend stands where the sandbox would. These specs are about connections, and run no program.
type backend struct {
	api.Backend
	takes  time.Duration
	stdout string
	err    error

	ended chan error // hears how each run ended
}

func (b *backend) Run(ctx context.Context, _ sandbox.Program) (sandbox.Result, error) {
	err := b.err
	select {
	case <-time.After(b.takes):
	case <-ctx.Done():
		err = ctx.Err()
	}
	b.ended <- err
	return sandbox.Result{Status: sandbox.StatusOK, Stdout: b.stdout}, err
}

func startWorker(t *testing.T, b *backend) listener {
	b.ended = make(chan error, 3)
	server, err := worker.New(worker.Config{Backend: b, Token: secret, BodyBudget: 1 << 20})
	Expect(err).NotTo(HaveOccurred())
	return serve(t, server)
}

func startGateway(t *testing.T, worker listener) listener {
	link, err := client.New(client.Config{URL: "http://worker", Key: secret, Worker: true})
	Expect(err).NotTo(HaveOccurred())
	// The client has no setting for its dialer.
	(*http.Transport)(reflect.ValueOf(link).Elem().FieldByName("transport").UnsafePointer()).DialContext = worker.dial
	server, err := gateway.New(gateway.Config{Backend: gateway.Observe(link, gateway.Audit{}), Keys: []gateway.Key{{Name: "spec", Secret: secret}}})
	Expect(err).NotTo(HaveOccurred())
	return serve(t, server)
}

// post sends the head of a request to /v1/execute, and as much of its body as is given.
func post(to listener, length int, body string, headers ...string) net.Conn {
	conn, _ := to.dial(context.Background(), "", "")
	Expect(conn.SetDeadline(time.Now().Add(time.Hour))).To(Succeed())
	headers = append(headers, "Host: brz", "Authorization: Bearer "+secret, fmt.Sprint("Content-Length: ", length))
	Expect(fmt.Fprintf(conn, "POST /v1/execute HTTP/1.1\r\n%s\r\n\r\n%s", strings.Join(headers, "\r\n"), body)).Error().NotTo(HaveOccurred())
	return conn
}

// expectAnswer reads an answer, and returns its body.
func expectAnswer(from io.Reader, after time.Duration, status int, words ...string) string {
	GinkgoHelper()
	began := time.Now()
	response, err := http.ReadResponse(bufio.NewReader(from), nil)
	Expect(err).NotTo(HaveOccurred())
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	Expect(err).NotTo(HaveOccurred())
	Expect(response.StatusCode).To(Equal(status), "%.500s", body)
	for _, word := range words {
		Expect(string(body)).To(ContainSubstring(word))
	}
	Expect(time.Since(began)).To(BeNumerically("~", after, time.Second/2))
	return string(body)
}

// drip sends the text over and over, ten times a second.
func drip(conn net.Conn, text string, times int) {
	for range times {
		time.Sleep(100 * time.Millisecond)
		if _, err := io.WriteString(conn, text); err != nil {
			return
		}
	}
}

var _ = Describe("A gateway", func() {
	It("gives up after 10 s on a sender that stalls", onFakeClock(func(t *testing.T) {
		conn := post(startGateway(t, startWorker(t, &backend{})), 1000, "{")
		expectAnswer(conn, 10*time.Second, 400, "invalid_request", "too slowly")
	}))

	It("gives up after 10 s on a sender that trickles", onFakeClock(func(t *testing.T) {
		conn := post(startGateway(t, startWorker(t, &backend{})), 1<<20, "{")
		go drip(conn, " ", 1<<20)
		expectAnswer(conn, 10*time.Second, 400, "invalid_request", "too slowly")
	}))

	It("waits longer for a sender that keeps up 64 KiB a second", onFakeClock(func(t *testing.T) {
		piece := strings.Repeat(" ", 64<<10/10)
		conn := post(startGateway(t, startWorker(t, &backend{})), len(request)+200*len(piece), request)
		go drip(conn, piece, 200)
		expectAnswer(conn, 20*time.Second, 200)
	}))

	It("drops a caller that reads nothing of its answer for 20 s, and no sooner", onFakeClock(func(t *testing.T) {
		front := startGateway(t, startWorker(t, &backend{stdout: "done"}))
		late, tooLate := post(front, len(request), request), post(front, len(request), request)
		time.Sleep(19 * time.Second)
		expectAnswer(late, 0, 200, "done")
		time.Sleep(2 * time.Second)
		Expect(io.ReadAll(tooLate)).To(BeEmpty())
	}))

	It("stops the run of a caller that does not read its stream", onFakeClock(func(t *testing.T) {
		b, began := &backend{takes: time.Hour}, time.Now()
		post(startGateway(t, startWorker(t, b)), len(request), request, streaming)
		Expect(<-b.ended).To(MatchError(context.Canceled))
		Expect(time.Since(began)).To(Equal(32*time.Second), "20 s after the first keep-alive")
	}))

	It("gives up after 15 s on a worker that takes the request and then says nothing", onFakeClock(func(t *testing.T) {
		frozen := serve(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
		}))
		conn := post(startGateway(t, frozen), len(request), request)
		expectAnswer(conn, 15*time.Second, 503, "unavailable", "cannot reach the worker")
	}))

	It("waits for a run that prints nothing for minutes, since its worker sends heartbeats", onFakeClock(func(t *testing.T) {
		conn := post(startGateway(t, startWorker(t, &backend{takes: 5 * time.Minute, stdout: "awake"})), len(request), request)
		expectAnswer(conn, 5*time.Minute, 200, `"stdout":"awake"`)
	}))

	It("keeps the stream of such a run alive with a comment every 2 s, from the 12th second", onFakeClock(func(t *testing.T) {
		conn := post(startGateway(t, startWorker(t, &backend{takes: 301 * time.Second})), len(request), request, streaming)
		Expect(expectAnswer(conn, 301*time.Second, 200)).To(HavePrefix(strings.Repeat(": keep-alive\n\n", 145) + "event: result\n"))
	}))

	DescribeTable("answers 503 for a worker that is unavailable,", func(takes time.Duration, runs int) {
		onFakeClock(func(t *testing.T) {
			b := &backend{takes: takes, err: sandbox.ErrUnavailable}
			conn := post(startGateway(t, startWorker(t, b)), len(request), request)
			expectAnswer(conn, time.Duration(runs)*takes+time.Second/3, 503, "unavailable")
			Expect(b.ended).To(HaveLen(runs))
		})()
	},
		Entry("after three tries if each fails within 10 s", 9*time.Second, 3),
		Entry("after one try if that takes 10 s to fail", 10*time.Second, 1),
	)
})

var _ = It("A worker refuses a large body that finds no room in its budget within 3 s", onFakeClock(func(t *testing.T) {
	back := startWorker(t, &backend{})
	expectAnswer(post(back, 1<<20, "", "Expect: 100-continue"), 0, 100) // it has all the room
	expectAnswer(post(back, 1<<20, ""), 3*time.Second, 429, "busy", "BRZ_BODY_BUDGET")
}))
