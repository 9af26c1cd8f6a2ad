package wire

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
)

// What client and server must agree on.
const (
	EventStream     = "text/event-stream"
	RequestIDHeader = "X-Request-Id"
	// CallerHeader carries a key's name, path-escaped, from gateway to worker.
	CallerHeader = "Brz-Caller"
	// HeartbeatHeader asks for a 102 Processing every HeartbeatInterval until the answer starts.
	HeartbeatHeader = "Brz-Heartbeat"
	// WholeExitHeader asks for a run's output and files in its exit event too.
	WholeExitHeader = "Brz-Whole-Exit"
)

type bareExitKey struct{}

// WithBareExit marks a request that came without [WholeExitHeader], so that a gateway does not ask its worker for more.
func WithBareExit(ctx context.Context) context.Context {
	return context.WithValue(ctx, bareExitKey{}, true)
}

// BareExit reports whether the context has that mark.
func BareExit(ctx context.Context) bool { return ctx.Value(bareExitKey{}) != nil }

// ErrTooLong means that a body or an event passed its limit.
var ErrTooLong = errors.New("it is over the size limit")

// ReadAll reads at most limit bytes, and never holds much more than that for input that it refuses.
func ReadAll(reader io.Reader, limit int64) ([]byte, error) {
	var pieces [][]byte
	piece := make([]byte, 0, 1024)
	for {
		n, err := reader.Read(piece[len(piece):cap(piece)])
		piece, limit = piece[:len(piece)+n], limit-int64(n)
		switch {
		case limit < 0:
			return nil, ErrTooLong
		case errors.Is(err, io.EOF):
			return join(pieces, piece), nil
		case err != nil:
			return nil, err
		case len(piece) == cap(piece):
			pieces, piece = append(pieces, piece), make([]byte, 0, min(2*cap(piece), 1<<20))
		}
	}
}

func join(pieces [][]byte, last []byte) []byte {
	if len(pieces) == 0 {
		return last
	}
	return bytes.Join(append(pieces, last), nil)
}

// Events reads brz's server-sent events, each of which has a name and one line of data.
type Events struct {
	lines *bufio.Reader
	limit int64
}

// NewEvents reads events of at most limit bytes each.
func NewEvents(stream io.Reader, limit int64) *Events { return &Events{bufio.NewReader(stream), limit} }

// Next returns the next event, whose data is valid until the next call. A stream's
// last event says so by its name, so any end of input is [io.ErrUnexpectedEOF].
func (e *Events) Next() (name string, data []byte, err error) {
	for left := e.limit; ; {
		line, err := e.line(&left)
		if err != nil {
			return "", nil, err
		}
		switch field, value, _ := bytes.Cut(line, []byte(":")); string(field) {
		case "event":
			name = string(bytes.TrimSpace(value))
		case "data":
			return name, bytes.TrimSpace(value), nil
		}
	}
}

func (e *Events) line(left *int64) ([]byte, error) {
	var pieces [][]byte
	for {
		piece, err := e.lines.ReadSlice('\n')
		*left -= int64(len(piece))
		switch {
		case *left < 0:
			return nil, ErrTooLong
		case err == nil:
			return join(pieces, piece), nil
		case errors.Is(err, io.EOF):
			return nil, io.ErrUnexpectedEOF
		case !errors.Is(err, bufio.ErrBufferFull):
			return nil, err
		}
		pieces = append(pieces, bytes.Clone(piece))
	}
}
