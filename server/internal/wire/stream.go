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
	AnswerEvent     = "result" // the name of the event that ends a stream that succeeded
	AttemptEvent    = "attempt"
	RequestIDHeader = "X-Request-Id"
	// CallerHeader carries a key's name, path-escaped, from gateway to worker.
	CallerHeader = "Brz-Caller"
	// SeriesHeader carries the name from [sandbox.WithSeries], path-escaped, from gateway to worker.
	SeriesHeader = "Brz-Series"
	// HeartbeatHeader asks for a 102 Processing every HeartbeatInterval until the answer starts.
	HeartbeatHeader = "Brz-Heartbeat"
	// MaxWaitHeader lowers a request's max_wait_ms to what is left of it. Unlike that, it is known before the body is read.
	MaxWaitHeader = "Brz-Max-Wait-Ms"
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

// WriteEvent writes a server-sent event whose data is the value's JSON.
func WriteEvent(w io.Writer, name string, value any) error {
	_, before := io.WriteString(w, "event: "+name+"\ndata: ")
	err := Write(w, value)
	_, after := io.WriteString(w, "\n\n")
	return errors.Join(before, err, after)
}

// Events reads brz's server-sent events, each of which has a name and one line of data.
type Events struct {
	// ReadLong reads a line that is longer than the buffer. It is [ReadAll] unless it is replaced.
	ReadLong func(line io.Reader, limit int64) ([]byte, error)

	lines *bufio.Reader
	limit int64
}

// NewEvents reads events of at most limit bytes each.
func NewEvents(stream io.Reader, limit int64) *Events {
	return &Events{ReadAll, bufio.NewReader(stream), limit}
}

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
	long := &lineReader{lines: e.lines}
	long.fill()
	line, err := long.piece, long.err
	switch {
	case int64(len(line)) > *left:
		return nil, ErrTooLong
	case err == nil:
		line, err = e.ReadLong(long, *left)
	case errors.Is(err, io.EOF):
		err = nil
	}
	*left -= int64(len(line))
	return line, err
}

// lineReader reads up to the end of a line, which is its [io.EOF].
type lineReader struct {
	lines *bufio.Reader
	piece []byte
	err   error // what comes after the piece; nil means more
}

func (l *lineReader) fill() {
	switch l.piece, l.err = l.lines.ReadSlice('\n'); {
	case l.err == nil:
		l.err = io.EOF
	case errors.Is(l.err, io.EOF):
		l.err = io.ErrUnexpectedEOF
	case errors.Is(l.err, bufio.ErrBufferFull):
		l.err = nil
	}
}

func (l *lineReader) Read(buffer []byte) (n int, err error) {
	for n < len(buffer) && (len(l.piece) > 0 || l.err == nil) {
		if len(l.piece) == 0 {
			l.fill()
		}
		copied := copy(buffer[n:], l.piece)
		n, l.piece = n+copied, l.piece[copied:]
	}
	if len(l.piece) > 0 {
		return n, nil
	}
	return n, l.err
}
