package httpio

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

var errFinished = errors.New("the answer is already complete")

// Reply is an answer that takes a while: JSON, or server-sent events if the caller asked for them.
// Its methods are safe for concurrent use.
type Reply struct {
	w         http.ResponseWriter
	r         *http.Request
	streams   bool
	heartbeat bool
	began     time.Time
	stopWork  context.CancelFunc
	out       *outbox

	mu     sync.Mutex
	timer  *time.Timer
	opened bool  // the stream's headers are sent
	broken error // why nothing more may be written
}

// Work computes an answer. Its context ends when the caller hangs up or stops reading.
type Work[Request any] func(ctx context.Context, reply *Reply, request Request) (any, error)

// Streamed serves work that may send events.
func Streamed[Request any](work Work[Request]) http.Handler { return handle(http.StatusOK, true, work) }

// Plain serves work that always answers with JSON.
func Plain[Request any](status int, work Work[Request]) http.Handler {
	return handle(status, false, work)
}

func handle[Request any](status int, mayStream bool, work Work[Request]) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request Request
		if err := ReadJSON(w, r, &request); err != nil {
			WriteError(w, r, err)
			return
		}
		ctx, cancel := context.WithCancel(r.Context())
		if r.Header.Get(wire.WholeExitHeader) == "" {
			ctx = wire.WithBareExit(ctx)
		}
		reply := &Reply{
			w: w, r: r, began: time.Now(), stopWork: cancel,
			out:       &outbox{w: w, account: accountOf(w), onFailure: cancel},
			streams:   mayStream && strings.Contains(strings.ToLower(r.Header.Get("Accept")), wire.EventStream),
			heartbeat: r.Header.Get(wire.HeartbeatHeader) != "" && r.ProtoAtLeast(1, 1),
		}
		defer reply.end()
		reply.start()
		answer, err := work(ctx, reply, request)
		reply.finish(status, answer, err)
	})
}

// PathValue returns a parameter of the route.
func (r *Reply) PathValue(name string) string { return r.r.PathValue(name) }

// Streams reports whether the caller gets events.
func (r *Reply) Streams() bool { return r.streams }

// Send sends one of [api.EncodeEvent]'s events, if the caller asked for them.
// A failure to write also ends the work's context.
func (r *Reply) Send(event any) error {
	return r.SendPart(func(w io.Writer) error { return api.WriteEvent(w, event) })
}

// CatchUp waits for the reader if the key's spools have passed its share. Work whose events have no bound calls it between them.
func (r *Reply) CatchUp() {
	if r.out.account.CheckBacklog() != nil {
		r.out.wait()
	}
}

// SendPart is [Reply.Send] for an event that writes itself. Both return once a large
// event is in a spool, so that their caller need not hold its content for a slow reader.
func (r *Reply) SendPart(part wire.Part) error {
	if !r.streams {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.write(r.out.put, part)
}

// Writer sends the event that each write makes. It is nil if the caller did not ask for events.
func (r *Reply) Writer(event func(text string) any) io.Writer {
	if !r.streams {
		return nil
	}
	return eventWriter{r, event}
}

type eventWriter struct {
	reply *Reply
	event func(text string) any
}

func (w eventWriter) Write(text []byte) (int, error) {
	if err := w.reply.Send(w.event(string(text))); err != nil {
		return 0, err
	}
	return len(text), nil
}

// write needs the lock.
func (r *Reply) write(send func(wire.Part) error, part wire.Part) error {
	if r.broken != nil {
		return r.broken
	}
	if !r.opened {
		r.opened = true
		r.w.Header().Set("Content-Type", wire.EventStream)
		r.w.Header().Set("X-Accel-Buffering", "no")
		r.w.WriteHeader(http.StatusOK)
	}
	if r.broken = send(part); r.broken != nil {
		r.stopWork()
	}
	return r.broken
}

func (r *Reply) start() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.streams || r.heartbeat {
		r.timer = time.AfterFunc(wire.HeartbeatInterval, r.keepAlive)
	}
}

// keepAlive shows proxies and the caller that the work goes on.
func (r *Reply) keepAlive() {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.broken != nil:
		return
	case r.out.busy():
	case r.opened, r.streams && time.Since(r.began) > wire.FirstKeepAlive:
		_ = r.write(r.out.post, wire.Raw([]byte(": keep-alive\n\n"))) // a failure ends the work
	case r.heartbeat:
		innermost(r.w).WriteHeader(http.StatusProcessing)
	}
	r.timer.Reset(wire.HeartbeatInterval)
}

// innermost unwraps Echo's writer, which would take a 102 for the final status.
func innermost(w http.ResponseWriter) http.ResponseWriter {
	if wrapper, ok := w.(interface{ Unwrap() http.ResponseWriter }); ok {
		return innermost(wrapper.Unwrap())
	}
	return w
}

func (r *Reply) finish(status int, answer any, err error) {
	if err == nil && r.streams {
		_ = r.SendPart(func(w io.Writer) error { return wire.WriteEvent(w, wire.AnswerEvent, answer) }) // nobody is left to tell
		return
	}
	r.mu.Lock()
	opened := r.opened
	if !opened {
		r.broken = errFinished
	}
	r.mu.Unlock()
	switch {
	case opened:
		failure := api.ErrorOf(err)
		StateOf(r.r.Context()).Failure = failure
		_ = r.Send(failure)
	case err != nil:
		WriteError(r.w, r.r, err)
	case status == http.StatusNoContent:
		r.w.WriteHeader(status)
	default:
		WriteJSON(r.w, status, answer)
	}
}

func (r *Reply) end() {
	r.stopWork()
	defer r.out.wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.broken = errFinished
	if r.timer != nil {
		r.timer.Stop()
	}
}
