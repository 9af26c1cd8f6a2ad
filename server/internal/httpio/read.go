package httpio

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/budget"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

const (
	// minReadRate is the bytes a second that a sender must average, after its first [wire.ReadStall].
	minReadRate = 64 << 10
	// utf16Extra is how many more times its size a body in UTF-16 counts for, since it is converted and checked first.
	utf16Extra = 2
	// foreignTimes is how many times its size a body counts for if another package decodes it. MCP's SDK copies it at each level.
	foreignTimes = 4
)

// ReadJSON reads the body strictly, whatever its content type. An empty body counts as {}.
// Give its error to [WriteError].
func ReadJSON(w http.ResponseWriter, r *http.Request, into any) error {
	body, err := readBody(w, r, 1)
	if err != nil || len(body) == 0 {
		return err
	}
	return decode(r.Context(), body, into, true)
}

// ReadKnownJSON is [ReadJSON] for someone else's protocol: it skips the fields that it does not know, and needs a body.
func ReadKnownJSON(w http.ResponseWriter, r *http.Request, into any) error {
	body, err := readBody(w, r, 1)
	if err != nil {
		return err
	}
	return decode(r.Context(), body, into, false)
}

// decode takes room for each form of the body before it is made.
func decode(ctx context.Context, body []byte, into any, strict bool) error {
	state := StateOf(ctx)
	if bytes.IndexByte(body[:min(len(body), 4)], 0) >= 0 || bytes.HasPrefix(body, []byte("\xff\xfe")) || bytes.HasPrefix(body, []byte("\xfe\xff")) {
		if err := state.hold(ctx, utf16Extra*int64(len(body))); err != nil {
			return err
		}
	}
	document, err := wire.Check(body)
	if err != nil {
		return err
	}
	if err := state.hold(ctx, budget.TokenBytes*int64(document.Tokens)); err != nil {
		return err
	}
	// Of a body in UTF-16 only the UTF-8 stays, which is at most half as long again. A batch may keep it for long.
	defer state.account.TrimBody(int64(len(body)*3/2 + budget.TokenBytes*document.Tokens))
	return document.Consume(into, strict, markFiles)
}

// markFiles lets a program's text files be the very bytes of the body: see [wire.InPlace].
var markFiles = json.UnmarshalFromFunc(func(decoder *jsontext.Decoder, files *[]api.File) error {
	type unmarked []api.File
	err := json.UnmarshalDecode(decoder, (*unmarked)(files))
	for i := range *files {
		(*files)[i].Size = (*api.Whole)(wire.InPlace)
	}
	return err
})

// readBody reads the body within the caller's bounds, and takes room for so many times its size.
func readBody(w http.ResponseWriter, r *http.Request, times int64) ([]byte, error) {
	state := StateOf(r.Context())
	if state.bodyRead {
		return io.ReadAll(r.Body) // none, or one that Buffered put back
	}
	read := readSized
	if r.ContentLength < 0 {
		read = readUnsized
	}
	body, err := read(w, r, state, times)
	if err == nil {
		state.bodyRead = true
		state.account.Refund(unreadBytes(r))
		setReadDeadline(w, time.Time{})
	}
	return body, err
}

// Buffered gives the same bounds to a handler that reads and decodes the body by itself, and takes at most limit bytes.
func Buffered(limit int64, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		StateOf(r.Context()).maxBody = limit
		body, err := readBody(w, r, foreignTimes)
		var tokens int
		if err == nil {
			tokens, err = wire.CountTokens(body)
		}
		if err == nil {
			err = StateOf(r.Context()).hold(r.Context(), int64(budget.TokenBytes*tokens))
		}
		if err != nil {
			WriteError(w, r, err)
			return
		}
		r.Body = io.NopCloser(&net.Buffers{body}) // which lets go of what has been read
		next.ServeHTTP(w, r)
	})
}

// readSized takes room for the whole body before it is read: bodies that each held a part could block one another.
func readSized(w http.ResponseWriter, r *http.Request, state *State, times int64) ([]byte, error) {
	limit, err := state.bodyLimit(r.Context(), r.ContentLength)
	if err != nil {
		return nil, err
	}
	if r.ContentLength > limit {
		return nil, overLimit(limit)
	}
	if err := state.hold(r.Context(), times*r.ContentLength); err != nil {
		return nil, err
	}
	body := make([]byte, r.ContentLength)
	_, err = io.ReadFull(paced(w, r), body)
	return body, unreadable(err)
}

// readUnsized reads a body that has no Content-Length into a spool, to learn how much room it needs.
func readUnsized(w http.ResponseWriter, r *http.Request, state *State, times int64) ([]byte, error) {
	spool, body := state.account.NewSpool(), paced(w, r)
	defer spool.Close()
	var refusal error
	check := func() error {
		refusal = state.account.CheckBacklog()
		return refusal
	}
	limit := int64(baseLimit)
	err := spool.Fill(io.LimitReader(body, limit), limit, check)
	if err == nil && spool.Size() == limit {
		if limit, err = state.bodyLimit(r.Context(), -1); err != nil {
			return nil, err
		}
		err = spool.Fill(body, limit-spool.Size(), check)
	}
	if errors.Is(err, wire.ErrTooLong) {
		return nil, overLimit(limit)
	}
	if err != nil {
		return nil, cmp.Or(refusal, unreadable(err))
	}
	if err := state.hold(r.Context(), times*spool.Size()); err != nil {
		return nil, err
	}
	return spool.Bytes()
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
