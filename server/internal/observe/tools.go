package observe

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
)

// toolLine is the part of an audit line that a tool call has.
type toolLine struct {
	Tool            string `json:"tool"`
	ArgumentsBytes  int    `json:"arguments_bytes"`
	ArgumentsSHA256 string `json:"arguments_sha256"`
	Arguments       string `json:"arguments,omitzero"` // the start of their JSON
}

// auditedArguments is how much of a call's arguments goes into an audit file that has the code.
const auditedArguments = 64 << 10

// watchTools records each of the program's calls before the tool gets it. Run is the run's own line.
func (b *Backend) watchTools(run auditLine, program *sandbox.Program) {
	if len(program.Tools) == 0 {
		return
	}
	program.Tools = slices.Clone(program.Tools)
	for i, tool := range program.Tools {
		if tool.Call != nil {
			program.Tools[i].Call = func(ctx context.Context, arguments json.RawMessage) (any, error) {
				b.toolCalled(run, tool.Name, arguments)
				result, err := tool.Call(ctx, arguments)
				b.Metrics.toolReply(err != nil)
				return result, err
			}
		}
	}
	if listen := program.OnEvent; listen != nil {
		program.OnEvent = func(event sandbox.Event) error {
			if call, ok := event.(sandbox.ToolCallEvent); ok {
				b.toolCalled(run, call.Name, call.Arguments)
			}
			return listen(event)
		}
	}
}

func (b *Backend) toolCalled(line auditLine, name string, arguments []byte) {
	if b.Metrics.toolCalls.Inc(); b.audit.file == nil {
		return
	}
	sum := sha256.Sum256(arguments)
	line.Time, line.Kind, line.Code, line.Task = time.Now().UTC(), "tool_call", "", ""
	line.toolLine = &toolLine{Tool: name, ArgumentsBytes: len(arguments), ArgumentsSHA256: hex.EncodeToString(sum[:])}
	if b.audit.withCode {
		line.Arguments = string(arguments[:min(len(arguments), auditedArguments)])
	}
	b.audit.write(line)
}

func (m *Metrics) toolReply(failed bool) {
	m.toolReplies.WithLabelValues(map[bool]string{false: "result", true: "error"}[failed]).Inc()
}

// TakesReplies reports whether the backend is an [api.ToolReplier].
func (b *Backend) TakesReplies() bool {
	_, ok := b.Backend.(api.ToolReplier)
	return ok
}

// Reply implements [api.ToolReplier].
func (b *Backend) Reply(ctx context.Context, id string, reply sandbox.ToolReply) error {
	failed := reply.Error != ""
	err := b.reply(ctx, id, reply)
	if err == nil {
		b.Metrics.toolReply(failed)
	} else if errors.Is(err, sandbox.ErrNoToolCall) {
		b.Metrics.toolReplies.WithLabelValues("unknown").Inc()
	}
	return err
}

// Refuse is the server's own reply to a call that does not fit its schema.
func (b *Backend) Refuse(ctx context.Context, id, reason string) error {
	b.Metrics.toolReplies.WithLabelValues("mismatch").Inc()
	return b.reply(ctx, id, sandbox.ToolReply{Error: reason})
}

func (b *Backend) reply(ctx context.Context, id string, reply sandbox.ToolReply) error {
	if replier, ok := b.Backend.(api.ToolReplier); ok {
		return replier.Reply(ctx, id, reply)
	}
	return sandbox.ErrNoToolCall
}
