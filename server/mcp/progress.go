package mcp

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/blast-radius-zero/brz/server/internal/wire"
)

const progressEvery = 5 * time.Second

// reportProgress keeps a client from giving up on a long build or run. Nothing is sent once stop has returned.
func reportProgress(ctx context.Context, request *sdk.CallToolRequest) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	answer, overHTTP := ctx.Value(answerKey{}).(*slowAnswer)
	var reporting sync.WaitGroup
	reporting.Go(func() {
		for waited := progressEvery; ; waited += progressEvery {
			select {
			case <-ctx.Done():
				return
			case <-time.After(progressEvery):
			}
			progress := &sdk.ProgressNotificationParams{ProgressToken: request.Params.GetProgressToken(), Progress: waited.Seconds()}
			if overHTTP {
				answer.keepAlive(progress)
			} else if progress.ProgressToken != nil {
				_ = request.Session.NotifyProgress(ctx, progress) // the result will fail too
			}
		}
	})
	return func() { cancel(); reporting.Wait() }
}

type answerKey struct{}

// slowAnswer sends signs of life ahead of the SDK's JSON, of which the SDK itself sends nothing until the end.
// Only a slow call that asked for progress turns into a stream of events. Any other stays
// JSON, with white space before it if it is slow, since simple clients read nothing else.
//
// It ignores a failure to write: the connection is then closed, which ends the call.
type slowAnswer struct {
	http.ResponseWriter

	mu      sync.Mutex
	streams bool // the answer is a stream of events
	inEvent bool // the SDK's JSON has begun, as the last of them
	ended   bool // the handler has returned
}

func (a *slowAnswer) Unwrap() http.ResponseWriter { return a.ResponseWriter }

func (a *slowAnswer) keepAlive(progress *sdk.ProgressNotificationParams) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.ended {
		return
	}
	sign := "\n"
	a.Header().Set("X-Accel-Buffering", "no")
	if a.streams = progress.ProgressToken != nil; a.streams {
		a.Header().Set("Content-Type", wire.EventStream)
		data, _ := json.Marshal(map[string]any{"jsonrpc": "2.0", "method": "notifications/progress", "params": progress}) // the token came as JSON
		sign = eventStart + string(data) + eventEnd
	}
	_, _ = io.WriteString(a.ResponseWriter, sign)
	_ = http.NewResponseController(a.ResponseWriter).Flush()
}

const eventStart, eventEnd = "event: message\ndata: ", "\n\n"

func (a *slowAnswer) Write(data []byte) (int, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.streams && !a.inEvent {
		a.inEvent = true
		_, _ = io.WriteString(a.ResponseWriter, eventStart)
	}
	return a.ResponseWriter.Write(data)
}

func (a *slowAnswer) end() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.ended = true; a.inEvent {
		_, _ = io.WriteString(a.ResponseWriter, eventEnd)
	}
}
