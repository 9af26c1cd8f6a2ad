package mcptools

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"
)

// maxReturnsBytes bounds what a docstring says of a result, since a model reads it in every conversation.
const maxReturnsBytes = 1500

// declared is a tool as its server lists it.
type declared struct {
	Name, Description string
	InputSchema       json.RawMessage
	OutputSchema      map[string]any
}

// wrapped returns the schema of the value, if the tool returns an object with only "result" in it.
// The Python SDK and FastMCP wrap any other type so, because MCP wants an object.
func (d declared) wrapped() map[string]any {
	properties, _ := d.OutputSchema["properties"].(map[string]any)
	required, _ := d.OutputSchema["required"].([]any)
	if len(properties) != 1 || len(required) != 1 {
		return nil
	}
	inner, _ := properties["result"].(map[string]any)
	return inner
}

// docstring adds what the tool returns to its description.
func (d declared) docstring() string {
	schema := withoutTitles(d.OutputSchema)
	if inner := d.wrapped(); inner != nil {
		definitions := schema["$defs"]
		if schema = withoutTitles(inner); definitions != nil {
			schema["$defs"] = definitions
		}
	}
	returns := "Returns a dict."
	if encoded, _ := json.Marshal(schema); d.OutputSchema == nil { // it came as JSON
		returns = "Returns text, or a dict or a list if the answer is one in JSON. A list of one may come as its item, and an empty one as None."
	} else if len(encoded) <= maxReturnsBytes {
		returns = "Returns, as a JSON Schema: " + string(encoded)
	} else if d.wrapped() != nil {
		returns = ""
	}
	return strings.TrimSpace(strings.TrimSpace(d.Description) + "\n" + returns)
}

// withoutTitles leaves out what generators add: a title made of every name, and the dialect.
func withoutTitles(schema map[string]any) map[string]any {
	short := map[string]any{}
	for key, value := range schema {
		if inner, ok := value.(map[string]any); ok {
			short[key] = withoutTitles(inner)
		} else if key != "title" && key != "$schema" {
			short[key] = value
		}
	}
	return short
}

// value turns a tool's result into what the program gets.
func (d declared) value(raw json.RawMessage) (any, error) {
	var result struct {
		Content           []json.RawMessage
		StructuredContent json.RawMessage
		IsError           bool
	}
	if err := json.Unmarshal(raw, &result); err != nil {
		return nil, err
	}
	var texts []string
	var values []any
	for _, block := range result.Content {
		var part struct{ Type, Text string }
		if json.Unmarshal(block, &part) != nil || part.Type != "text" {
			values = append(values, block)
			continue
		}
		texts, values = append(texts, part.Text), append(values, fromText(part.Text))
	}
	var wrapper struct{ Result json.RawMessage }
	switch structured := result.StructuredContent; {
	case result.IsError:
		return nil, errors.New(cmp.Or(strings.Join(texts, "\n"), string(structured)))
	case d.wrapped() != nil && json.Unmarshal(structured, &wrapper) == nil && wrapper.Result != nil:
		return wrapper.Result, nil
	case structured != nil && string(structured) != "null":
		return structured, nil
	case len(values) == 1:
		return values[0], nil
	}
	return values, nil // None for no content
}

// fromText leaves "12" and "true" as text, since only an object or a list is sure to be meant as JSON.
func fromText(text string) any {
	if start := strings.TrimSpace(text); (strings.HasPrefix(start, "{") || strings.HasPrefix(start, "[")) && json.Valid([]byte(text)) {
		return json.RawMessage(text)
	}
	return text
}
