package client

import (
	"context"
	"io"
	"net/http/httptrace"
	"net/textproto"
	"os"
	"time"
)

const (
	// maxSilence is several heartbeats. It catches what TCP cannot: a frozen worker, or a cut behind a load balancer.
	maxSilence = 15 * time.Second
	// maxHeartbeats lasts for hours, so that even a worker that sends nothing else is left in the end.
	maxHeartbeats = 10_000
	// At most largeAnswers answers of more than largeAnswerBytes are read at once.
	largeAnswers     = 4
	largeAnswerBytes = 2 << 20
)

// watch reads one answer, bounding a worker's silence and the memory of all the answers under way.
type watch struct {
	ctx     context.Context
	cancel  context.CancelCauseFunc
	silence *time.Timer // nil for a gateway, which sends no heartbeats
	body    io.Reader

	large    chan struct{}
	size     int // of the answer, or of the event, so far
	hasPlace bool
}

func (c *Client) watch(ctx context.Context) *watch {
	w := &watch{large: c.large}
	w.ctx, w.cancel = context.WithCancelCause(ctx)
	if !c.config.Worker {
		return w
	}
	w.silence = time.AfterFunc(4*maxSilence, func() { w.cancel(os.ErrDeadlineExceeded) }) // the time to send the request
	heartbeats := 0
	w.ctx = httptrace.WithClientTrace(w.ctx, &httptrace.ClientTrace{
		WroteRequest: func(httptrace.WroteRequestInfo) { w.silence.Reset(maxSilence) },
		Got1xxResponse: func(int, textproto.MIMEHeader) error {
			if heartbeats++; heartbeats > maxHeartbeats {
				return os.ErrDeadlineExceeded
			}
			w.silence.Reset(maxSilence)
			return nil
		},
	})
	return w
}

func (w *watch) Read(buffer []byte) (int, error) {
	if w.size > largeAnswerBytes && !w.hasPlace {
		select {
		case w.large <- struct{}{}:
			w.hasPlace = true
		case <-w.ctx.Done():
			return 0, context.Cause(w.ctx)
		}
	}
	if w.silence != nil {
		w.silence.Reset(maxSilence)
		defer w.silence.Stop()
	}
	n, err := w.body.Read(buffer)
	w.size += n
	return n, err
}

// shrink says that what was read so far is no longer held.
func (w *watch) shrink() {
	if w.hasPlace {
		<-w.large
	}
	w.size, w.hasPlace = 0, false
}

func (w *watch) stop() {
	w.shrink()
	w.cancel(nil)
	if w.silence != nil {
		w.silence.Stop()
	}
}
