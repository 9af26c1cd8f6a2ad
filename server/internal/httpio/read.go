package httpio

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

// minReadRate is the bytes a second that a sender must average, after its first [wire.ReadStall].
const minReadRate = 64 << 10

// ReadJSON reads the body strictly, whatever its content type. An empty body counts as {}.
// Give its error to [WriteError].
func ReadJSON(w http.ResponseWriter, r *http.Request, into any) error {
	body, err := ReadBody(w, r)
	if err != nil || len(body) == 0 {
		return err
	}
	return wire.Decode(body, into)
}

// ReadBody reads the body within the caller's bounds. Its room in the budget is held until the request ends.
func ReadBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	state := StateOf(r.Context())
	if state.bodyRead {
		return io.ReadAll(r.Body) // none, or one that Buffered put back
	}
	read := readSized
	if r.ContentLength < 0 {
		read = readUnsized
	}
	body, err := read(w, r, state)
	if err == nil {
		state.bodyRead = true
		setReadDeadline(w, time.Time{})
	}
	return body, err
}

// Buffered gives the same bounds to a handler that reads the body by itself.
func Buffered(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := ReadBody(w, r)
		if err != nil {
			WriteError(w, r, err)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		next.ServeHTTP(w, r)
	})
}

func readSized(w http.ResponseWriter, r *http.Request, state *State) ([]byte, error) {
	limit, err := state.Bodies.limit(r.Context(), r.ContentLength)
	if err != nil {
		return nil, err
	}
	if r.ContentLength > limit {
		return nil, overLimit(limit)
	}
	if err := state.reserve(r.Context(), r.ContentLength); err != nil {
		return nil, err
	}
	body := make([]byte, r.ContentLength)
	_, err = io.ReadFull(paced(w, r), body)
	return body, unreadable(err)
}

// readUnsized reads a body that has no Content-Length. Once it is no longer small, it reserves room
// for the largest allowed, and gives back what it did not need.
func readUnsized(w http.ResponseWriter, r *http.Request, state *State) ([]byte, error) {
	head, err := io.ReadAll(io.LimitReader(paced(w, r), freeBytes+1))
	if err != nil || len(head) <= freeBytes {
		return head, unreadable(err)
	}
	limit, err := state.Bodies.limit(r.Context(), -1)
	if err != nil {
		return nil, err
	}
	if err := state.reserve(r.Context(), limit); err != nil {
		return nil, err
	}
	body, err := wire.ReadAll(io.MultiReader(bytes.NewReader(head), paced(w, r)), limit)
	if errors.Is(err, wire.ErrTooLong) {
		return nil, overLimit(limit)
	}
	state.release(state.reserved - int64(len(body)))
	return body, unreadable(err)
}

func overLimit(limit int64) error {
	reason := fmt.Sprintf("is over the limit of %d bytes; send fewer or smaller files (GET /v1/info has each profile's limit)", limit)
	return &sandbox.InputError{Field: "body", Reason: reason, TooLarge: true}
}

func unreadable(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, os.ErrDeadlineExceeded):
		return &sandbox.InputError{Field: "body", Reason: fmt.Sprintf("came too slowly; send %d KiB a second or more", minReadRate>>10)}
	default:
		return &sandbox.InputError{Field: "body", Reason: "was cut short; send it again"}
	}
}

// pacedReader moves the connection's deadline on as the body arrives.
type pacedReader struct {
	w    http.ResponseWriter
	body io.Reader
	due  time.Time
}

func paced(w http.ResponseWriter, r *http.Request) io.Reader {
	return &pacedReader{w, r.Body, time.Now().Add(wire.ReadStall)}
}

func (p *pacedReader) Read(buffer []byte) (int, error) {
	setReadDeadline(p.w, time.Now().Add(min(time.Until(p.due), wire.ReadStall)))
	n, err := p.body.Read(buffer)
	p.due = p.due.Add(time.Duration(n) * time.Second / minReadRate)
	return n, err
}
