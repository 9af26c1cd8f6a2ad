package protocol

import (
	"bufio"
	"context"
	"encoding/json"
	"os"
	"slices"
	"sync"
	"time"
)

const (
	// grace is how long after the supervisor's deadline the host applies its own.
	grace = 2 * time.Second
	// interruptGrace is how long a session's call has to react to an interrupt. guest/watch.py has the same.
	interruptGrace = time.Second
)

// Limits bound what the supervisor may send for one request.
type Limits struct {
	Output, FileBytes int64
	Files             int
	Transfer          time.Duration // to hand over the input, and again to get the files back
}

// Conn is the conversation with one supervisor. It serves one request at a time.
// Close is safe to call at any moment.
type Conn struct {
	to, from  *os.File
	frames    *bufio.Reader
	limits    Limits
	lastID    uint32
	sentAhead int        // the runs of a group that have begun, and are still to be followed
	writing   sync.Mutex // keeps an interrupt from landing inside another frame
}

// NewConn takes over the pipes to a container's standard input and from its standard output.
func NewConn(to, from *os.File, limits Limits) *Conn {
	return &Conn{to: to, from: from, frames: bufio.NewReader(from), limits: limits}
}

// Close hangs up, and makes a call under way fail with [os.ErrClosed].
// The supervisor then exits, and Docker's --rm removes the container.
func (c *Conn) Close() { _, _ = c.to.Close(), c.from.Close() }

// Start sends the script that starts the supervisor, and waits until it is ready.
// It returns the supervisor's bytecode if the container compiled it.
func (c *Conn) Start(script []byte, timeout time.Duration, preload func() bool) (bytecode []byte, err error) {
	deadline := time.Now().Add(timeout)
	_, _ = c.to.SetWriteDeadline(deadline), c.from.SetReadDeadline(deadline)
	_, _ = c.to.Write(script) // if the container has gone, the read says so
	f, err := readFrame(c.frames, 0)
	if err == nil && f.kind == kindCompiled {
		bytecode = f.payload
		f, err = readFrame(c.frames, 0)
	}
	if err == nil && f.kind == kindPreload {
		if f.payload = []byte("0"); preload() {
			f.payload = []byte("1")
		}
		c.write(time.Until(deadline), f)
		f, err = readFrame(c.frames, 0)
	}
	if err == nil && f.kind != kindReady {
		err = broken("a frame %q in place of ready", f.kind)
	}
	return bytecode, err
}

// Run sends a request and follows it to its end. With an error, the reply says how far it got.
//
// Ending the context hangs up, unless the request is a session's: that is only interrupted,
// so that the session keeps its state, and Run goes on to its reply.
func (c *Conn) Run(ctx context.Context, request Request, output Output) (*Reply, error) {
	c.lastID++
	id, timeout := c.lastID, request.Longest()+grace
	reply := &Reply{State: Sent, limits: c.limits, output: output, tailRoom: request.StderrTail, calls: c.newToolCalls(ctx, request, id)}
	defer reply.calls.end()
	_ = c.from.SetReadDeadline(time.Now().Add(c.limits.Transfer))
	if request.Cell != nil {
		c.write(c.limits.Transfer, request.frames(kindCell, id)...)
		defer context.AfterFunc(ctx, func() { c.write(grace, frame{kind: kindInterrupt, id: id}) })()
		return reply, c.follow(reply, id, timeout+interruptGrace)
	}
	stop := context.AfterFunc(ctx, c.Close)
	if c.sentAhead > 0 {
		c.sentAhead--
	} else {
		c.write(c.limits.Transfer, request.frames(kindRun, id)...)
	}
	sent := time.Now()
	if request.HoldStart {
		_ = c.from.SetReadDeadline(sent.Add(max(c.limits.Transfer, timeout)))
	}
	err := c.follow(reply, id, timeout)
	if request.HoldStart && reply.State == Sent {
		reply.State, reply.Started = Running, sent
	}
	reply.Reusable = stop() && reply.Reusable && request.Wipe
	return reply, err
}

// frames returns the request's own frame, and then the data of its files and of its stdin.
func (r Request) frames(of kind, id uint32) []frame {
	payload, _ := json.Marshal(struct { // plain data, so it cannot fail
		Request
		StdinSize int `json:"stdin_size"`
	}{r, len(r.Stdin)})
	frames := []frame{{of, id, payload}}
	for _, file := range append(slices.Clip(r.Files), File{Content: []byte(r.Stdin)}) {
		for piece := range slices.Chunk(file.Content, dataBytes) {
			frames = append(frames, frame{kindData, id, piece})
		}
	}
	return frames
}

// write is the one place where frames are sent. It reports no failure, since the next read fails too.
func (c *Conn) write(timeout time.Duration, frames ...frame) {
	c.writing.Lock()
	defer c.writing.Unlock()
	_ = c.to.SetWriteDeadline(time.Now().Add(timeout))
	pipe := bufio.NewWriterSize(c.to, 16<<10)
	for _, f := range frames {
		_, _ = pipe.Write(f.header())
		_, _ = pipe.Write(f.payload)
	}
	_ = pipe.Flush()
}

// follow reads until the request has ended. Only a change of state moves the deadline,
// or a tool that the host itself waits for, so a supervisor cannot buy time by talking.
func (c *Conn) follow(reply *Reply, id uint32, timeout time.Duration) error {
	for before := reply.State; reply.State != Idle && reply.State != Abandoned; before = reply.State {
		f, err := readFrame(c.frames, id)
		if err == nil {
			err = reply.take(f)
		}
		switch {
		case err != nil:
			return err
		case reply.State == before:
		case reply.State == Running:
			reply.Started = time.Now()
			_ = c.from.SetReadDeadline(reply.Started.Add(timeout))
		case reply.State == Exited:
			reply.calls.end()
			_ = c.from.SetReadDeadline(time.Now().Add(c.limits.Transfer))
		}
	}
	return nil
}
