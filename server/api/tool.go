package api

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/blast-radius-zero/brz/sandbox"
)

// Tool declares a function of the caller's that the program may call.
type Tool struct {
	Name        string          `json:"name" schema:"min=1,max=128" doc:"A Python name, which needs no import."`
	Description string          `json:"description,omitzero" doc:"The docstring."`
	Parameters  json.RawMessage `json:"parameters,omitzero" doc:"The JSON Schema of the arguments, which are an object. Positional arguments follow the order of its properties."`
	Async       bool            `json:"async,omitzero" doc:"The program awaits it."`
}

func newTools(tools []sandbox.Tool) (encoded []Tool) {
	for _, t := range tools {
		if len(t.Parameters) == 0 {
			t.Parameters = nil
		}
		encoded = append(encoded, Tool{t.Name, t.Description, t.Parameters, t.Async})
	}
	return encoded
}

// checkTools refuses what JSON would change, or could not hold.
func checkTools(tools []sandbox.Tool) error {
	for i, t := range tools {
		if !utf8.ValidString(t.Description) {
			return invalid(fmt.Sprintf("tools[%d].description", i), "must be UTF-8 text")
		}
		if len(t.Parameters) > 0 && (!json.Valid(t.Parameters) || !utf8.Valid(t.Parameters)) {
			return invalid(fmt.Sprintf("tools[%d].parameters", i), "must be the JSON Schema of an object")
		}
	}
	return nil
}

func parseTools(tools []Tool) (parsed []sandbox.Tool) {
	for _, t := range tools {
		if string(t.Parameters) == "null" {
			t.Parameters = nil
		}
		parsed = append(parsed, sandbox.Tool{Name: t.Name, Description: t.Description, Parameters: t.Parameters, Async: t.Async})
	}
	return parsed
}

// ToolCall is the data of a tool_call event.
type ToolCall struct {
	ID        string          `json:"id" doc:"For POST /v1/tool-calls/{id}, on any gateway."`
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments" doc:"An object that fits the tool's parameters."`
}

func (c ToolCall) parse() (any, error) {
	if c.ID == "" || len(c.ID) > 256 || !bytes.HasPrefix(c.Arguments, []byte("{")) {
		return nil, errors.New("a tool call lacks its id or its arguments")
	}
	return sandbox.ToolCallEvent(c), nil
}

// ToolReply is the body of POST /v1/tool-calls/{id}.
type ToolReply struct {
	Result json.RawMessage `json:"result,omitzero" doc:"Any JSON, null included. Give this or error."`
	Error  *string         `json:"error,omitzero" doc:"The text of a ToolError."`
}

// Parse decodes the reply.
func (r ToolReply) Parse() (sandbox.ToolReply, error) {
	switch {
	case r.Error == nil && r.Result == nil:
		return sandbox.ToolReply{}, invalid("result", "give result, which may be null, or error")
	case r.Error == nil:
		return sandbox.ToolReply{Result: r.Result}, nil
	case r.Result != nil && string(r.Result) != "null":
		return sandbox.ToolReply{}, invalid("error", "give result or error, not both")
	}
	return sandbox.ToolReply{Error: cmp.Or(*r.Error, "the tool failed")}, nil
}

// ToolReplier is a [Backend] that takes replies to tool calls. A server whose backend is not one refuses tools.
type ToolReplier interface {
	// Reply is [sandbox.Sandbox.Reply].
	Reply(ctx context.Context, id string, reply sandbox.ToolReply) error
}
