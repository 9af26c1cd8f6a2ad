package sandbox

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/blast-radius-zero/brz/sandbox/internal/protocol"
)

// ToolLimits bounds tool calls. Past one, a call is a ToolError in the program, unless it says otherwise.
type ToolLimits struct {
	Tools     int           // that one program may have, or else it is refused; zero means 128
	Calls     int           // in one run; zero means 10,000
	AtOnce    int           // of one run, up to 256; further calls wait for their turn; zero means 64
	Bytes     int64         // of a call's arguments, and of its reply, up to 16 MiB; zero means 8 MiB
	Reply     time.Duration // for one reply; zero means 5 minutes
	TotalWait time.Duration // by which tools may prolong one run; zero means 1 hour
}

const (
	maxToolCallsAtOnce = 256      // each is an open file of the supervisor's
	maxToolBytes       = 16 * mib // a server takes a body of this size whatever its profiles
	// largestCallsAtOnce bounds what one run can make the host hold: the arguments of so many calls of the largest size.
	largestCallsAtOnce = 2
)

func (l ToolLimits) withDefaults() (ToolLimits, error) {
	l.Tools, l.Calls, l.AtOnce, l.Bytes = cmp.Or(l.Tools, 128), cmp.Or(l.Calls, 10_000), cmp.Or(l.AtOnce, 64), cmp.Or(l.Bytes, 8*mib)
	l.Reply, l.TotalWait = cmp.Or(l.Reply, 5*time.Minute), cmp.Or(l.TotalWait, time.Hour)
	switch {
	case min(l.Tools, l.Calls, l.AtOnce) < 0 || l.Bytes < 0 || min(l.Reply, l.TotalWait) < 0:
		return l, errors.New("the limits on tools cannot be negative")
	case l.AtOnce > maxToolCallsAtOnce:
		return l, fmt.Errorf("the tool calls at once (BRZ_TOOL_CONCURRENCY) must be %d at most", maxToolCallsAtOnce)
	case l.Bytes > maxToolBytes:
		return l, fmt.Errorf("the size of a tool call (BRZ_TOOL_BYTES) must be %s at most", FormatSize(maxToolBytes))
	}
	return l, nil
}

func (l ToolLimits) check(tools []Tool) error {
	if len(tools) > l.Tools {
		return tooLarge("tools", "there are %d, and the limit is %d; offer fewer, or raise BRZ_MAX_TOOLS", len(tools), l.Tools)
	}
	return nil
}

// toolCalls serves the calls of one run. It trusts nothing in them.
type toolCalls struct {
	ToolLimits
	box   *Sandbox
	ctx   context.Context // ends with the run
	tools []Tool
	out   *output
	slot  *lentSlot
	until time.Time // no call lasts longer
	count int
}

// offerTools adds the program's tools to its request. Call end when the run has ended, before its claim is released.
func (s *Sandbox) offerTools(ctx context.Context, request *protocol.Request, tools []Tool, profile Profile, held *claim, out *output) (end func()) {
	if len(tools) == 0 {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	limits := s.cfg.Tools
	calls := &toolCalls{
		ToolLimits: limits, box: s, ctx: ctx, tools: tools, out: out, slot: &lentSlot{admission: s.admission, run: held},
		until: time.Now().Add(request.Longest()).Add(limits.TotalWait),
	}
	request.Live = true
	request.Tools = &protocol.Tools{
		AtOnce: limits.AtOnce, Bytes: limits.Bytes, OpenBytes: largestCallsAtOnce*limits.Bytes + 64*kib, CPUs: profile.CPUs, Take: calls.take,
	}
	for _, tool := range tools {
		request.Tools.Declared = append(request.Tools.Declared, tool.declaration())
	}
	return func() {
		cancel()
		calls.slot.end()
	}
}

// take implements [protocol.Tools.Take].
func (t *toolCalls) take(name string, arguments []byte) (func(context.Context) protocol.Answer, error) {
	i := slices.IndexFunc(t.tools, func(tool Tool) bool { return tool.Name == name })
	switch t.count++; {
	case t.count > t.Calls:
		return nil, fmt.Errorf("this run has made %d tool calls, which is the limit", t.Calls)
	case time.Now().After(t.until):
		return nil, t.waitedTooLong()
	case i < 0:
		return nil, fmt.Errorf("%.60q is not among the tools of this call", name)
	case int64(len(arguments)) > t.Bytes:
		return nil, fmt.Errorf("the arguments of %s have %d bytes, and the limit is %d", name, len(arguments), t.Bytes)
	case !bytes.HasPrefix(arguments, []byte("{")) || !json.Valid(arguments) || !utf8.Valid(arguments):
		return nil, fmt.Errorf("the arguments of %s must be a JSON object", name)
	}
	return func(awaited context.Context) protocol.Answer {
		t.slot.lend()
		reclaim := sync.OnceValue(t.slot.reclaim)
		defer context.AfterFunc(awaited, func() { reclaim() })()
		reply := t.call(awaited, t.tools[i], arguments)
		select {
		case <-reclaim():
		case <-awaited.Done():
		}
		if reply.Result = bytes.TrimSpace(reply.Result); len(reply.Result) == 0 {
			reply.Result = []byte("null")
		}
		return protocol.Answer{Result: reply.Result, Error: reply.Error}
	}, nil
}

func (t *toolCalls) waitedTooLong() error {
	return fmt.Errorf("this run has waited for its tools for %s, which is the limit", t.TotalWait)
}

// call waits for the tool even if the program does not, so that a program cannot start more calls than the limit by leaving them.
func (t *toolCalls) call(awaited context.Context, tool Tool, arguments []byte) ToolReply {
	deadline, late := time.Now().Add(t.Reply), fmt.Errorf("%s did not reply within %s", tool.Name, t.Reply)
	if t.until.Before(deadline) {
		deadline, late = t.until, t.waitedTooLong()
	}
	ctx, cancel := context.WithDeadlineCause(t.ctx, deadline, late)
	defer cancel()
	replies := make(chan ToolReply, 1)
	if tool.Call != nil {
		go func() { replies <- tool.Answer(ctx, arguments) }()
	} else {
		id := t.box.cfg.Name + "." + randomHex(16)
		t.box.openCalls.Store(callKey{id, Caller(ctx)}, openCall{ctx, replies, awaited.Done()})
		defer t.box.openCalls.Delete(callKey{id, Caller(ctx)})
		t.out.send(ctx, ToolCallEvent{ID: id, Name: tool.Name, Arguments: arguments})
	}
	select {
	case reply := <-replies:
		if err := t.checkReply(reply); err != nil {
			return ToolReply{Error: fmt.Sprintf("the reply of %s was refused: %v", tool.Name, err)}
		}
		if reply.Error == "" || ctx.Err() == nil { // or else the tool only says that its context ended
			return reply
		}
	case <-ctx.Done():
	}
	return ToolReply{Error: context.Cause(ctx).Error()}
}

func (l ToolLimits) checkReply(reply ToolReply) error {
	const reason = "%d bytes is over the limit of %s; send less at a time, or raise BRZ_TOOL_BYTES"
	switch {
	case int64(len(reply.Result)) > l.Bytes:
		return tooLarge("result", reason, len(reply.Result), FormatSize(l.Bytes))
	case int64(len(reply.Error)) > l.Bytes:
		return tooLarge("error", reason, len(reply.Error), FormatSize(l.Bytes))
	}
	return nil
}

type callKey struct{ id, caller string }

// openCall is a [ToolCallEvent] that waits for its reply.
type openCall struct {
	ctx       context.Context
	replies   chan<- ToolReply
	delivered <-chan struct{}
}

// Reply answers a [ToolCallEvent], once, for the caller whose run made it. Any other id is [ErrNoToolCall].
// After an [InputError] the call is still open. A reply over 64 KiB is waited for until the program has it,
// so that a server knows for how long it is in memory.
func (s *Sandbox) Reply(ctx context.Context, id string, reply ToolReply) error {
	key := callKey{id, Caller(ctx)}
	if _, open := s.openCalls.Load(key); !open {
		return ErrNoToolCall
	}
	if err := s.cfg.Tools.checkReply(reply); err != nil {
		return err
	}
	if len(reply.Result) > 0 && !json.Valid(reply.Result) {
		return invalid("result", "must be JSON")
	}
	found, _ := s.openCalls.LoadAndDelete(key)
	call, open := found.(openCall)
	if !open || call.ctx.Err() != nil {
		return ErrNoToolCall
	}
	if call.replies <- reply; len(reply.Result)+len(reply.Error) > 64*kib {
		select {
		case <-call.delivered:
		case <-ctx.Done():
		}
	}
	return nil
}
