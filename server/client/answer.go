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

// maxHeartbeats lasts for hours, so that even a worker that sends nothing else is left in the end.
const maxHeartbeats = 10_000

// answerReader reads one answer, and bounds a worker's silence.
type answerReader struct {
	ctx     context.Context
	cancel  context.CancelCauseFunc
	silence *time.Timer // nil for a gateway, which sends no heartbeats
	body    io.Reader
}

func (c *Client) newAnswerReader(ctx context.Context) *answerReader {
	a := &answerReader{}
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
	if a.silence != nil {
		a.silence.Reset(wire.MaxSilence)
		defer a.silence.Stop()
	}
	return a.body.Read(buffer)
}

func (a *answerReader) close() {
	a.cancel(nil)
	if a.silence != nil {
		a.silence.Stop()
	}
}
