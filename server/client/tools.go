package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

const (
	// maxToolCalls is the most that a sandbox can be set to have open for one run. It bounds what a server can start here.
	maxToolCalls = 256
	// replyTries is how often a reply is sent to a server that is busy or out of reach, before the run is given up.
	replyTries = 6
)

// Reply answers a [sandbox.ToolCallEvent], as [sandbox.Sandbox.Reply] does. Any gateway in front of the same workers takes it.
func (c *Client) Reply(ctx context.Context, id string, reply sandbox.ToolReply) error {
	if !validID().MatchString(id) {
		return sandbox.ErrNoToolCall
	}
	var request any
	switch {
	case reply.Error != "":
		request = api.ToolReply{Error: &reply.Error}
	case len(reply.Result) == 0:
		request = api.ToolReply{Result: []byte("null")}
	case !json.Valid(reply.Result):
		return &sandbox.InputError{Field: "result", Reason: "must be JSON"}
	default:
		request = map[string]wire.Part{"result": wire.Raw(reply.Result)} // which is not copied
	}
	// If a lost try did arrive, the next finds no call, and so changes nothing.
	return c.do(ctx, call{route: wire.ReplyToTool, id: id, request: request, small: true, repeatable: true})
}

// serveTools makes the program's OnEvent run its tools. Make the call with the context that it returns, and then stop.
func (c *Client) serveTools(ctx context.Context, program *sandbox.Program) (_ context.Context, stop func(), err error) {
	tools, listen := program.Tools, program.OnEvent
	if len(tools) == 0 && listen == nil {
		return ctx, func() {}, nil
	}
	if i := slices.IndexFunc(tools, func(tool sandbox.Tool) bool { return tool.Call == nil }); i >= 0 && listen == nil {
		return nil, nil, &sandbox.InputError{
			Field: fmt.Sprintf("tools[%d]", i), Reason: "nobody would hear its calls; give it a Call, or the program an OnEvent",
		}
	}
	run, cancel := context.WithCancelCause(ctx)
	if ctx = run; !wantsWholeExit(run, *program) {
		ctx = wire.WithBareExit(run)
	}
	places := make(chan struct{}, maxToolCalls)
	program.OnEvent = func(event sandbox.Event) error {
		call, isCall := event.(sandbox.ToolCallEvent)
		i := slices.IndexFunc(tools, func(tool sandbox.Tool) bool { return isCall && tool.Name == call.Name })
		switch {
		case isCall && (i < 0 || !validID().MatchString(call.ID)):
			return c.malformed(fmt.Errorf("a call of %.60q, which is not a tool of this run or has a bad id", call.Name))
		case isCall && tools[i].Call != nil:
			select {
			case places <- struct{}{}:
			case <-run.Done():
				return context.Cause(run)
			}
			go func() {
				defer func() { <-places }()
				if err := c.deliver(run, call, tools[i].Answer(run, call.Arguments)); err != nil {
					// Its own code may mean that nothing ran.
					cancel(api.Errorf(api.CodeUnavailable, "the run was stopped, since the reply of %s could not be sent: %v", call.Name, err))
				}
			}()
		case listen != nil:
			return listen(event)
		}
		return nil
	}
	return ctx, func() { cancel(nil) }, nil
}

// deliver sends a reply or, if the server refuses that, the reason. It returns nil if the program no longer waits.
func (c *Client) deliver(ctx context.Context, call sandbox.ToolCallEvent, reply sandbox.ToolReply) (err error) {
	reply.Error = strings.ToValidUTF8(reply.Error, "\uFFFD")
	for tries := 1; ctx.Err() == nil; tries++ {
		err = c.Reply(ctx, call.ID, reply)
		refusal, refused := errors.AsType[*sandbox.InputError](err)
		switch {
		case err == nil, errors.Is(err, sandbox.ErrNoToolCall):
			return nil
		case tries == replyTries:
			return err
		case refused:
			reply = sandbox.ToolReply{Error: fmt.Sprintf("the reply of %s was refused: %v", call.Name, refusal)}
		default:
			_ = pause(ctx, max(api.ErrorOf(err).RetryAfter, time.Duration(tries)*100*time.Millisecond)) // the loop sees the context end
		}
	}
	return nil
}
