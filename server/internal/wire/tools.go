package wire

import (
	"context"

	"github.com/go-json-experiment/json/jsontext"
)

// CheckedToolsHeader tells a worker that its gateway checks each tool call against the schema. So the
// work is done once, and a call that does not fit reaches the gateway's audit file as any other does.
const CheckedToolsHeader = "Brz-Checked-Tools"

type checkedToolsKey struct{}

// WithCheckedTools marks a run whose tool calls are checked by a server that is nearer to its caller.
func WithCheckedTools(ctx context.Context) context.Context {
	return context.WithValue(ctx, checkedToolsKey{}, true)
}

// CheckedTools reports whether the context has that mark.
func CheckedTools(ctx context.Context) bool { return ctx.Value(checkedToolsKey{}) != nil }

// isOpaque reports whether a token, just read, names a member that may be any JSON: a tool's schema, arguments
// or result. Such a value is passed on as it came and nothing is built from it, so the bounds on shape do not apply.
func isOpaque(decoder *jsontext.Decoder, token jsontext.Token) bool {
	depth := decoder.StackDepth()
	if parent, length := decoder.StackIndex(depth); parent != '{' || length%2 == 0 || (depth != 1 && depth != 3) {
		return false
	}
	if name := token.String(); depth == 1 {
		return name == "arguments" || name == "result"
	} else if name != "parameters" {
		return false
	}
	return decoder.StackPointer().Parent().Parent() == "/tools"
}
