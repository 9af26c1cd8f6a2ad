package api

import (
	"encoding/json"
	"fmt"
	"unicode/utf8"

	"github.com/blast-radius-zero/brz/sandbox"
)

// Tool declares a function of the caller's that the program may call.
type Tool struct {
	Name        string          `json:"name" schema:"min=1,max=128" doc:"A Python name, which needs no import."`
	Description string          `json:"description,omitzero" doc:"The docstring."`
	Parameters  json.RawMessage `json:"parameters,omitempty" doc:"The JSON Schema of the arguments, which are an object. Positional arguments follow the order of its properties."`
	Async       bool            `json:"async,omitzero" doc:"The program awaits it."`
}

func newTools(tools []sandbox.Tool) (encoded []Tool) {
	for _, t := range tools {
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
