package httpio

import (
	"io"
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

const (
	// A reader must take writePiece bytes every [wire.WriteStall].
	writePiece = 128 << 10
	// lingerTime lets a sender finish a refused body: many cannot read an answer until then.
	lingerTime = 2 * time.Second
)

// WriteJSON answers with a value. It is done with the value before it waits for the reader.
func WriteJSON(w http.ResponseWriter, status int, value any) {
	account := accountOf(w)
	body := account.NewSpool()
	defer body.Close()
	if err := wire.Write(body, value); err != nil {
		panic(err) // a type that JSON cannot hold
	}
	_, _ = io.WriteString(body, "\n")
	account.ReleaseAnswer()
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.FormatInt(body.Size(), 10))
	w.WriteHeader(status)
	_ = send(w, body.CopyTo) // nobody is left to tell
}

// WriteError answers with the error's code and status: see [api.ErrorOf].
func WriteError(w http.ResponseWriter, r *http.Request, err error) {
	failure := api.ErrorOf(err)
	WriteErrorAs(w, r, failure.Status(), failure)
}

// WriteErrorAs is [WriteError] for a protocol with statuses of its own.
func WriteErrorAs(w http.ResponseWriter, r *http.Request, status int, failure *api.Error) {
	WriteErrorBody(w, r, status, failure, api.NewErrorResponse(failure))
}

// WriteErrorBody is [WriteErrorAs] for a protocol whose errors also have a form of their own.
func WriteErrorBody(w http.ResponseWriter, r *http.Request, status int, failure *api.Error, body any) {
	state := StateOf(r.Context())
	state.Failure = failure
	switch failure.Status() {
	case http.StatusTooManyRequests:
		w.Header().Set("Retry-After", strconv.Itoa(max(1, int(math.Ceil(failure.RetryAfter.Seconds())))))
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", `Bearer realm="brz"`)
	}
	unread := r.ContentLength != 0 && !state.bodyRead && r.ProtoMajor == 1
	if unread {
		w.Header().Set("Connection", "close") // or else net/http would read the whole body before it answers
	}
	WriteJSON(w, status, body)
	if unread {
		setReadDeadline(w, time.Now().Add(lingerTime))
		_, _ = io.Copy(io.Discard, r.Body)
	}
}

// send writes and flushes. It fails if the reader stalls, however long the whole answer takes.
func send(w http.ResponseWriter, content wire.Part) error {
	defer setWriteDeadline(w, time.Time{})
	if err := content(&pacedWriter{w: w}); err != nil {
		return err
	}
	return http.NewResponseController(w).Flush()
}

// pacedWriter moves the connection's deadline on after every writePiece bytes.
type pacedWriter struct {
	w    http.ResponseWriter
	left int // until then
}

func (p *pacedWriter) Write(data []byte) (written int, err error) {
	for written < len(data) && err == nil {
		if p.left == 0 {
			p.left = writePiece
			setWriteDeadline(p.w, time.Now().Add(wire.WriteStall))
		}
		var n int
		n, err = p.w.Write(data[written:min(len(data), written+p.left)])
		written, p.left = written+n, p.left-n
	}
	return written, err
}

// WithWriteDeadline gives the same bounds on slow readers to a handler that writes its answer by itself.
func WithWriteDeadline(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		out := &outbox{w: w, account: accountOf(w), onFailure: func() {}}
		defer out.wait()
		defer out.account.ReleaseAnswer()
		next.ServeHTTP(&outboxWriter{ResponseWriter: w, out: out}, r)
	})
}

type outboxWriter struct {
	http.ResponseWriter
	out   *outbox
	begun bool
}

func (w *outboxWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *outboxWriter) Flush() { _, _ = w.Write(nil) }

func (w *outboxWriter) Write(data []byte) (int, error) {
	if !w.begun { // the headers are settled here, and not in the outbox's goroutine
		w.begun = true
		_, _ = w.ResponseWriter.Write(nil)
	}
	var err error
	if w.out.account == nil { // a file of the page, which is in memory anyway
		err = send(w.ResponseWriter, wire.Raw(data))
	} else {
		err = w.out.post(wire.Raw(data))
	}
	if err != nil {
		return 0, err
	}
	return len(data), nil
}
