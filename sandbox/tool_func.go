package sandbox

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/blast-radius-zero/brz/sandbox/internal/signature"
)

// NewTool makes a tool of a function whose arguments are a struct. Each field is a parameter, under its
// JSON name and with its doc tag as its description. It is required unless it is a pointer or its json tag omits it.
// A call with a missing, unknown or mistyped argument is a ToolError, and does not reach the function.
func NewTool[Arguments, Result any](name, description string, function func(context.Context, Arguments) (Result, error)) Tool {
	schema, check := signature.SchemaOf(reflect.TypeFor[Arguments]())
	return Tool{Name: name, Description: description, Parameters: schema, Call: func(ctx context.Context, encoded json.RawMessage) (any, error) {
		var arguments Arguments
		if err := decodeArguments(encoded, check, &arguments); err != nil {
			return nil, fmt.Errorf("wrong arguments for %s: %w", name, err)
		}
		return function(ctx, arguments)
	}}
}

func decodeArguments(encoded []byte, check func(any) error, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return err
	}
	var given map[string]any
	decoder = json.NewDecoder(bytes.NewReader(encoded))
	decoder.UseNumber() // an integer may be too large for a float
	if err := decoder.Decode(&given); err != nil {
		return err
	}
	return check(given)
}
