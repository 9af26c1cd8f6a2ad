package protocol

import (
	"bytes"
	"context"
	"encoding/binary"
	"math"
	"sync"
	"time"

	"github.com/blast-radius-zero/brz/sandbox/internal/signature"
)

const (
	// maxCallNameBytes is the room in a call for the tool's name. guest/relay.py has the same.
	maxCallNameBytes = 256
	// transit is what the host's clock allows for a call's way through Docker and back, during which the
	// supervisor's stands still. It is far more than that takes, since the host's is only a backstop.
	transit = 25 * time.Millisecond
)

// Tools are those that a request offers, and the limits on their calls.
type Tools struct {
	Declared  []signature.Function `json:"declared"`
	AtOnce    int                  `json:"at_once"`    // calls that have no answer yet
	Bytes     int64                `json:"bytes"`      // of one call's arguments
	OpenBytes int64                `json:"open_bytes"` // of all the calls that have no answer yet
	CPUs      float64              `json:"cpus"`       // the quota; the CPU time may come to the timeout times this

	// Take gets each call, in order, and must not block. Both name and arguments are hostile. It returns an
	// error to refuse the call, or a function that waits for the answer. That function's context ends when
	// the program has its answer or no longer waits for it, and the program's clock stands still until then.
	Take func(name string, arguments []byte) (func(awaited context.Context) Answer, error) `json:"-"`
}

// Answer is a tool's result as JSON, or else the text of a ToolError.
type Answer struct {
	Result []byte
	Error  string
}

// toolCalls follows the calls of one request, from its start to its exit.
type toolCalls struct {
	*Tools
	conn    *Conn
	ctx     context.Context // the caller's
	id      uint32
	grace   time.Duration // from the end of the time limit to the host's own deadline
	arrived []byte        // the pieces so far of the next call
	count   uint32

	answering sync.Mutex // held from when a call is closed until its answer is written

	mu        sync.Mutex
	open      map[uint32]*openCall
	openBytes int64
	awaited   int           // while any call is, the clock stands still
	left      time.Duration // on the clock, as of since
	since     time.Time
	ended     bool
}

type openCall struct {
	size    int64
	awaited bool
	forget  context.CancelFunc
}

// newToolCalls returns nil for a request with no tools.
func (c *Conn) newToolCalls(ctx context.Context, request Request, id uint32) *toolCalls {
	if request.Tools == nil {
		return nil
	}
	calls := &toolCalls{
		Tools: request.Tools, conn: c, ctx: ctx, id: id, grace: grace,
		open: map[uint32]*openCall{}, left: request.Longest(),
	}
	if request.Cell != nil {
		calls.grace += interruptGrace
	}
	return calls
}

// called takes a piece of a call: a byte that says whether more follow, then more of its name, a newline and its arguments.
func (r *Reply) called(f frame) error {
	t := r.calls
	if t == nil || len(f.payload) == 0 || int64(len(t.arrived)+len(f.payload)-1) > t.Bytes+maxCallNameBytes {
		return broken("a tool call that the request does not allow")
	}
	if t.arrived = append(t.arrived, f.payload[1:]...); f.payload[0] != 0 {
		return nil
	}
	body := t.arrived
	t.arrived, t.count = nil, t.count+1

	t.mu.Lock()
	defer t.mu.Unlock()
	if t.since.IsZero() {
		t.since = r.Started
	}
	if len(t.open) >= t.AtOnce || t.openBytes+int64(len(body)) > t.OpenBytes || t.open[t.count] != nil {
		return broken("too many tool calls at once")
	}
	awaited, forget := context.WithCancel(t.ctx)
	number, call := t.count, &openCall{size: int64(len(body)), forget: forget}
	t.open[number], t.openBytes = call, t.openBytes+call.size
	name, arguments, _ := bytes.Cut(body, []byte("\n"))
	wait, err := t.Take(string(name), arguments)
	if err != nil {
		go t.answer(number, call, Answer{Error: err.Error()})
		return nil
	}
	t.left += transit
	t.setAwaited(call, true)
	go func() { t.answer(number, call, wait(awaited)) }()
	return nil
}

// dropped notes that the program no longer waits for a call. The call keeps its place until it has been answered.
func (r *Reply) dropped(f frame) error {
	t := r.calls
	if t == nil || len(f.payload) != 4 {
		return broken("a malformed frame %q", f.kind)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if call := t.open[binary.BigEndian.Uint32(f.payload)]; call != nil { // or else its answer is on the way
		t.setAwaited(call, false)
		call.forget()
	}
	return nil
}

// setAwaited brings the clock up to date, and moves the host's deadline with it. It needs the lock.
func (t *toolCalls) setAwaited(call *openCall, awaited bool) {
	now := time.Now()
	if t.awaited == 0 {
		t.left -= now.Sub(t.since)
	}
	if t.since = now; t.ended || call.awaited == awaited {
		return
	}
	if call.awaited = awaited; awaited {
		t.awaited++
	} else {
		t.awaited--
	}
	var deadline time.Time
	if t.awaited == 0 || t.left <= 0 {
		deadline = now.Add(t.left + t.grace)
	}
	_ = t.conn.from.SetReadDeadline(deadline)
}

// answer sends a call's number, the milliseconds left on the host's clock, and what guest/tools.py reads:
// the size of the rest, a byte for its kind, and the result or the error.
func (t *toolCalls) answer(number uint32, call *openCall, answer Answer) {
	defer call.forget()
	t.answering.Lock()
	defer t.answering.Unlock()
	t.mu.Lock()
	t.setAwaited(call, false)
	delete(t.open, number)
	t.openBytes -= call.size
	// The host's clock started first, so it gives the supervisor some of the grace.
	left, ended := min(max((t.left+grace/2).Milliseconds(), 0), math.MaxUint32), t.ended
	t.mu.Unlock()
	if ended || t.ctx.Err() != nil { // the program is being stopped, and must not take that for a tool's failure
		return
	}
	kind, body := byte('R'), answer.Result
	if answer.Error != "" {
		kind, body = 'E', []byte(answer.Error)
	}
	payload := make([]byte, 0, 13+len(body))
	for _, field := range []uint32{number, uint32(left), uint32(1 + len(body))} {
		payload = binary.BigEndian.AppendUint32(payload, field)
	}
	t.conn.write(t.conn.limits.Transfer, frame{kindAnswer, t.id, append(append(payload, kind), body...)})
}

// end leaves the connection's deadline to others. It may be called again, and on nil.
func (t *toolCalls) end() {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.ended = true
	for _, call := range t.open {
		call.forget()
	}
}
