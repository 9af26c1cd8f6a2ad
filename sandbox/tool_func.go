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
	schema, required := signature.SchemaOf(reflect.TypeFor[Arguments]())
	return Tool{Name: name, Description: description, Parameters: schema, Call: func(ctx context.Context, encoded json.RawMessage) (any, error) {
		var arguments Arguments
		if err := decodeArguments(encoded, required, &arguments); err != nil {
			return nil, fmt.Errorf("wrong arguments for %s: %w", name, err)
		}
		return function(ctx, arguments)
	}}
}

func decodeArguments(encoded []byte, required []string, into any) error {
	var given map[string]json.RawMessage
	if err := json.Unmarshal(encoded, &given); err != nil {
		return err
	}
	for _, name := range required {
		if given[name] == nil {
			return fmt.Errorf("%q is missing", name)
		}
	}
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}
