package httpio_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/gateway"
	"github.com/blast-radius-zero/brz/server/worker"
)

// opener is a [writer] that opens sessions.
type opener struct{ writer }

func (o opener) Open(context.Context, string) (sandbox.Session, error) { return o.Session(""), nil }
func (o opener) Session(string) sandbox.Session                        { return openedSession{o.writer} }

type openedSession struct{ sandbox.Runner }

func (openedSession) ID() string                  { return "brz.0" }
func (openedSession) ExpiresAt() time.Time        { return time.Time{} }
func (openedSession) Close(context.Context) error { return nil }

var _ = It("A gateway's memory holds neither the input nor the results of a task between its steps", func() {
	var replies atomic.Int32
	waiting := make(chan struct{}, 2)
	model := func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if n := replies.Add(1); n%3 != 0 {
			fmt.Fprintf(w, `{"choices": [{"message": {"content": "print(%d)"}, "finish_reason": "stop"}]}`, n)
			return
		}
		waiting <- struct{}{}
		<-r.Context().Done()
	}
	back, err := worker.New(worker.Config{Backend: opener{}, Token: secret})
	Expect(err).NotTo(HaveOccurred())
	large := strings.Repeat("a", 2*mib)
	body := `{"prompt": "write", "max_steps": 5, "files": [{"name": "a", "content": "` + large + large + `"}], "stdin": "` + large + `", "history": [{"output": "` + large + `"}]}`
	front, before := gatewayWithModel(back, model, gateway.Limits{BodyBudget: 12 * mib}), liveHeap()
	for range 2 { // the budget has room for one
		begin(front, secret, "/v1/ask", body)
		Eventually(waiting, "30s").Should(Receive())
	}
	Expect(liveHeap()).To(BeNumerically("<", before+2*mib))
	runtime.KeepAlive(body)
})
