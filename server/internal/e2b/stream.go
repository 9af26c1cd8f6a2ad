package e2b

import (
	"context"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/blast-radius-zero/brz/server/internal/httpio"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

// partialLineWait is how long the start of a line waits for its end.
const partialLineWait = 250 * time.Millisecond

// stream is an answer made of messages. Its status is sent with the first one.
type stream struct {
	w           http.ResponseWriter
	contentType string
	frame       func(w io.Writer, message []byte) error
	stop        context.CancelFunc

	mu           sync.Mutex
	begun, ended bool
	whole        bool // its last message has been sent
}

// serve runs work, and calls keepAlive every few seconds. The context ends if the caller stops reading.
// A slow caller holds up nothing, since what it has not read waits in a spool.
//
// An answer that lacks its last message is broken off. The SDK would take one that simply ends for a success.
func (s *stream) serve(w http.ResponseWriter, r *http.Request, keepAlive func(), work func(ctx context.Context)) {
	httpio.WithWriteDeadline(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, stop := context.WithCancel(r.Context())
		s.w, s.stop = w, stop
		var beating sync.WaitGroup
		defer beating.Wait()
		defer stop()
		beating.Go(func() {
			for wait := wire.FirstKeepAlive; ; wait = wire.HeartbeatInterval {
				select {
				case <-ctx.Done():
					return
				case <-time.After(wait):
					keepAlive()
				}
			}
		})
		work(ctx)
	})).ServeHTTP(w, r)
	if !s.withdraw() && !s.whole {
		_ = http.NewResponseController(w).SetWriteDeadline(time.Unix(1, 0))
	}
}

func (s *stream) send(message any) { s.write(message, s.frame, false) }

// write sends a message in a frame. Nothing follows the last.
func (s *stream) write(message any, frame func(io.Writer, []byte) error, last bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended {
		return
	}
	if !s.begun {
		s.w.Header().Set("Content-Type", s.contentType)
		s.w.Header().Set("X-Accel-Buffering", "no")
	}
	s.begun, s.ended, s.whole = true, last, last
	encoded, err := wire.Encode(message)
	if err != nil || frame(s.w, encoded) != nil {
		s.ended, s.whole = true, false
		s.stop()
	}
}

// withdraw reports whether nothing has been sent. If so nothing will be, and the answer can still be an error.
func (s *stream) withdraw() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ended = s.ended || !s.begun
	return !s.begun
}

// lineWriter passes text on in whole lines, as a Jupyter kernel mostly does. Python writes the pieces
// of one print apart, and callers such as smolagents take each message for a line.
type lineWriter struct {
	emit func(text string)

	mu      sync.Mutex
	partial string
	timer   *time.Timer
}

func (l *lineWriter) Write(text []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.partial += string(text)
	if end := strings.LastIndexByte(l.partial, '\n') + 1; end > 0 {
		l.pass(end)
	}
	if l.partial != "" && l.timer == nil {
		l.timer = time.AfterFunc(partialLineWait, l.flush)
	}
	return len(text), nil
}

func (l *lineWriter) flush() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pass(len(l.partial))
}

// pass emits so many bytes. It needs the lock.
func (l *lineWriter) pass(size int) {
	if l.timer != nil {
		l.timer.Stop()
		l.timer = nil
	}
	if size > 0 {
		l.emit(l.partial[:size])
		l.partial = l.partial[size:]
	}
}
