package httpio

import (
	"io"
	"math"
	"net/http"
	"slices"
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

// WriteJSON answers with a value.
func WriteJSON(w http.ResponseWriter, status int, value any) {
	body := mustEncode(value)
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(body)+1))
	w.WriteHeader(status)
	_ = send(w, body, []byte("\n")) // nobody is left to tell
}

func mustEncode(value any) []byte {
	encoded, err := wire.Encode(value)
	if err != nil {
		panic(err) // a type that JSON cannot hold
	}
	return encoded
}

// WriteError answers with the error's code and status: see [api.ErrorOf].
func WriteError(w http.ResponseWriter, r *http.Request, err error) {
	failure := api.ErrorOf(err)
	WriteErrorAs(w, r, failure.Status(), failure)
}

// WriteErrorAs is [WriteError] for a protocol with statuses of its own.
func WriteErrorAs(w http.ResponseWriter, r *http.Request, status int, failure *api.Error) {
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
	WriteJSON(w, status, api.ErrorResponse{Error: failure})
	if unread {
		setReadDeadline(w, time.Now().Add(lingerTime))
		_, _ = io.Copy(io.Discard, r.Body)
	}
}

// send writes and flushes. It fails if the reader stalls, however long the whole answer takes.
func send(w http.ResponseWriter, parts ...[]byte) error {
	defer setWriteDeadline(w, time.Time{})
	for _, part := range parts {
		for piece := range slices.Chunk(part, writePiece) {
			setWriteDeadline(w, time.Now().Add(wire.WriteStall))
			if _, err := w.Write(piece); err != nil {
				return err
			}
		}
	}
	return http.NewResponseController(w).Flush()
}

// WithWriteDeadline gives the same bound on slow readers to a handler that writes its answer by itself.
func WithWriteDeadline(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { next.ServeHTTP(deadlineWriter{w}, r) })
}

type deadlineWriter struct{ http.ResponseWriter }

func (w deadlineWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w deadlineWriter) Flush() { _ = send(w.ResponseWriter) }

func (w deadlineWriter) Write(data []byte) (int, error) {
	if err := send(w.ResponseWriter, data); err != nil {
		return 0, err
	}
	return len(data), nil
}
