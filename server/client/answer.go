package client

import (
	"context"
	"io"
	"net/http/httptrace"
	"net/textproto"
	"os"
	"time"

	"github.com/blast-radius-zero/brz/server/internal/wire"
)

const (
	// maxHeartbeats lasts for hours, so that even a worker that sends nothing else is left in the end.
	maxHeartbeats = 10_000
	// At most largeAnswers answers of more than largeAnswerBytes are read at once.
	largeAnswers     = 4
	largeAnswerBytes = 2 << 20
)

// answerReader reads one answer, bounding a worker's silence and the memory of all the answers under way.
type answerReader struct {
	ctx     context.Context
	cancel  context.CancelCauseFunc
	silence *time.Timer // nil for a gateway, which sends no heartbeats
	body    io.Reader

	large    chan struct{}
	size     int // of the answer, or of the event, so far
	hasPlace bool
}

func (c *Client) newAnswerReader(ctx context.Context) *answerReader {
	a := &answerReader{large: c.large}
	a.ctx, a.cancel = context.WithCancelCause(ctx)
	if !c.config.Worker {
		return a
	}
	a.silence = time.AfterFunc(4*wire.MaxSilence, func() { a.cancel(os.ErrDeadlineExceeded) }) // the time to send the request
	heartbeats := 0
	a.ctx = httptrace.WithClientTrace(a.ctx, &httptrace.ClientTrace{
		WroteRequest: func(httptrace.WroteRequestInfo) { a.silence.Reset(wire.MaxSilence) },
		Got1xxResponse: func(int, textproto.MIMEHeader) error {
			if heartbeats++; heartbeats > maxHeartbeats {
				return os.ErrDeadlineExceeded
			}
			a.silence.Reset(wire.MaxSilence)
			return nil
		},
	})
	return a
}

func (a *answerReader) Read(buffer []byte) (int, error) {
	if a.size > largeAnswerBytes && !a.hasPlace {
		select {
		case a.large <- struct{}{}:
			a.hasPlace = true
		case <-a.ctx.Done():
			return 0, context.Cause(a.ctx)
		}
	}
	if a.silence != nil {
		a.silence.Reset(wire.MaxSilence)
		defer a.silence.Stop()
	}
	n, err := a.body.Read(buffer)
	a.size += n
	return n, err
}

// release says that what was read so far is no longer held.
func (a *answerReader) release() {
	if a.hasPlace {
		<-a.large
	}
	a.size, a.hasPlace = 0, false
}

func (a *answerReader) close() {
	a.release()
	a.cancel(nil)
	if a.silence != nil {
		a.silence.Stop()
	}
}
