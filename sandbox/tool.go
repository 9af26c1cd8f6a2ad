package sandbox

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/blast-radius-zero/brz/sandbox/internal/signature"
)

const (
	// maxDeclarationBytes bounds the names, descriptions and schemas of one program's tools together.
	maxDeclarationBytes = 1 << 20
	maxToolNameBytes    = 128
)

// Tool is a function of the caller's that a program may call, though it has no network. [NewTool] makes one from a Go function.
//
// A tool is a way out for whatever the program can read, and its arguments are the program's choice.
type Tool struct {
	// Name is a Python name in ASCII. The program uses it with no import.
	Name string
	// Description becomes the docstring.
	Description string
	// Parameters is the JSON Schema of the arguments, which are an object. Positional arguments follow the order
	// of its properties. Empty means that there are none. A server checks each call against it; a [Sandbox] does not.
	Parameters json.RawMessage
	// Async makes it a function that the program awaits.
	Async bool

	// Call gets a JSON object, and returns a value for [json.Marshal]. The program sees an error's text, or a panic's,
	// in a ToolError. Calls may overlap. The context ends with the run or, on a [Sandbox], at [ToolLimits.Reply].
	//
	// If Call is nil, each call goes to [Program.OnEvent] as a [ToolCallEvent], and waits for [Sandbox.Reply].
	Call func(ctx context.Context, arguments json.RawMessage) (any, error)
}

// ToolReply answers one call of a tool.
type ToolReply struct {
	Result json.RawMessage // empty means null
	Error  string          // if set, the program gets a ToolError with this text
}

// Signature returns the tool as Python, for a model to read: a typed def whose body is the docstring.
// It has no newline at its end.
func (t Tool) Signature() string { return t.declaration().Source }

func (t Tool) declaration() signature.Function {
	return signature.Of(t.Name, t.Description, t.Parameters, t.Async)
}

// Answer runs Call, and makes a reply of whatever happens. It is for those who implement a [Runner].
func (t Tool) Answer(ctx context.Context, arguments json.RawMessage) (reply ToolReply) {
	defer func() { // hostile arguments must not end the process
		if cause := recover(); cause != nil {
			reply = ToolReply{Error: fmt.Sprintf("%s panicked: %v", t.Name, cause)}
		}
	}()
	value, err := t.Call(ctx, arguments)
	if err != nil && err.Error() == "" {
		err = errors.New(t.Name + " failed")
	}
	if err != nil {
		return ToolReply{Error: err.Error()}
	}
	var result bytes.Buffer
	encoder := json.NewEncoder(&result)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return ToolReply{Error: fmt.Sprintf("the result of %s is not JSON: %v", t.Name, err)}
	}
	return ToolReply{Result: bytes.TrimSpace(result.Bytes())}
}

func (p Program) validateTools() error {
	if len(p.Tools) > 0 && p.Command != "" {
		return invalid("tools", "only code can call them, and not a command")
	}
	size, seen := 0, map[string]bool{}
	for i, tool := range p.Tools {
		field := fmt.Sprintf("tools[%d]", i)
		switch size += len(tool.Name) + len(tool.Description) + len(tool.Parameters); {
		case size > maxDeclarationBytes:
			return tooLarge("tools", "their names, descriptions and schemas are over the limit of %s in all", FormatSize(maxDeclarationBytes))
		case !signature.IsName(tool.Name) || len(tool.Name) > maxToolNameBytes || tool.Name == "ToolError":
			return invalid(field+".name", "%.60q cannot name a function; use up to %d ASCII letters, digits and _, with no digit "+
				"or __ at the start, and neither a keyword of Python's nor ToolError", tool.Name, maxToolNameBytes)
		case seen[tool.Name]:
			return invalid(field+".name", "%q is given twice", tool.Name)
		case !utf8.ValidString(tool.Description):
			return invalid(field+".description", "must be UTF-8 text")
		case len(tool.Parameters) > 0 && !signature.IsObjectSchema(tool.Parameters):
			return invalid(field+".parameters", `must be the JSON Schema of an object, such as {"type": "object", "properties": {"city": {"type": "string"}}}`)
		case tool.Call == nil && p.OnEvent == nil:
			return invalid(field, "nobody would hear its calls; give it a Call, or the program an OnEvent")
		}
		seen[tool.Name] = true
	}
	return nil
}
