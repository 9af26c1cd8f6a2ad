package signature

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	anyType = "Any"
	// maxDepth is how far types are followed into one another. References may form a loop.
	maxDepth = 6
	// rereads is how many times its own size may be read of a schema. Each reference reads its target again.
	rereads = 32
	// maxLiteral is the longest value that is shown, as a default or in a Literal. It is too short to nest past Python's limit.
	maxLiteral = 200
)

// node has the keywords of a schema that bear on its Python type.
type node struct {
	Type, Properties, Items, AdditionalProperties, Default, Const json.RawMessage
	Description                                                   string
	Required                                                      []string
	Enum, AnyOf, OneOf, AllOf                                     []json.RawMessage
	Ref                                                           string                     `json:"$ref"`
	Defs                                                          map[string]json.RawMessage `json:"$defs"`
	Definitions                                                   map[string]json.RawMessage
}

// IsObjectSchema reports whether the JSON can be the schema of an object.
func IsObjectSchema(schema []byte) bool {
	var root *struct {
		Type       *string
		Properties map[string]json.RawMessage
		Required   []string
	}
	return utf8.Valid(schema) && json.Unmarshal(schema, &root) == nil && root != nil && (root.Type == nil || *root.Type == "object")
}

// types works out the Python types in one schema.
type types struct {
	root node
	left int // the bytes that it may still read
}

func newTypes(schema []byte) *types {
	t := &types{left: rereads * len(schema)}
	t.root = t.read(schema)
	return t
}

// read takes a keyword of the wrong type, and a schema for which there is no time left, as saying nothing.
func (t *types) read(schema []byte) (n node) {
	if t.left -= len(schema); t.left >= 0 {
		_ = json.Unmarshal(schema, &n)
	}
	return n
}

func (t *types) target(ref string) node {
	if name, ok := strings.CutPrefix(ref, "#/$defs/"); ok {
		return t.read(t.root.Defs[name])
	}
	return t.read(t.root.Definitions[strings.TrimPrefix(ref, "#/definitions/")])
}

func (t *types) parameters() []parameter {
	if t.root.Properties == nil && t.root.Ref != "" {
		return t.properties(t.target(t.root.Ref), 0)
	}
	return t.properties(t.root, 0)
}

// properties keeps the order in which the schema lists them.
func (t *types) properties(object node, depth int) (all []parameter) {
	required, seen := map[string]bool{}, map[string]bool{}
	for _, name := range object.Required {
		required[name] = true
	}
	decoder := json.NewDecoder(bytes.NewReader(object.Properties))
	if open, _ := decoder.Token(); open != json.Delim('{') {
		return nil
	}
	for decoder.More() {
		var schema json.RawMessage
		key, _ := decoder.Token()
		name, _ := key.(string)
		if decoder.Decode(&schema) != nil {
			break
		}
		if seen[name] {
			continue
		}
		seen[name] = true
		property := t.read(schema)
		p := parameter{name: name, description: property.Description, required: required[name], fallback: literal(property.Default)}
		p.alternatives = t.alternatives(property, depth, &p.keys)
		all = append(all, p)
	}
	return all
}

// alternatives returns the Python types that a value may have, and adds to keys those of its dicts.
func (t *types) alternatives(n node, depth int, keys *[]string) (found []string) {
	if n.Const != nil {
		n.Enum = []json.RawMessage{n.Const}
	}
	var values, names []string
	for _, value := range n.Enum {
		values = append(values, literal(value))
	}
	if name := ""; json.Unmarshal(n.Type, &name) == nil {
		names = []string{name}
	} else {
		_ = json.Unmarshal(n.Type, &names)
	}
	switch {
	case depth > maxDepth:
	case len(values) > 0 && !slices.Contains(values, ""):
		return []string{"Literal[" + strings.Join(values, ", ") + "]"}
	case n.Ref != "":
		return t.alternatives(t.target(n.Ref), depth+1, keys)
	case len(names) > 0:
		for _, name := range names[:min(len(names), len(simpleTypes))] {
			found = append(found, t.named(name, n, depth, keys))
		}
	case len(n.AllOf) == 1:
		return t.alternatives(t.read(n.AllOf[0]), depth+1, keys)
	default:
		for _, one := range slices.Concat(n.AnyOf, n.OneOf) {
			found = append(found, t.alternatives(t.read(one), depth+1, keys)...)
		}
	}
	const maxAlternatives = 32 // Python's compiler recurses for each
	if found = slices.Compact(found); len(found) == 0 || len(found) > maxAlternatives || slices.Contains(found, anyType) {
		return []string{anyType}
	}
	return found
}

var simpleTypes = map[string]string{
	"string": "str", "integer": "int", "number": "float", "boolean": "bool", "null": "None", "array": "list", "object": "dict",
}

func (t *types) named(name string, n node, depth int, keys *[]string) string {
	inner := func(schema []byte) string { return strings.Join(t.alternatives(t.read(schema), depth+1, keys), " | ") }
	switch name {
	case "array":
		if item := inner(n.Items); item != anyType {
			return "list[" + item + "]"
		}
	case "object":
		if t.left -= len(n.Properties); t.left >= 0 {
			for _, p := range t.properties(n, depth+1) {
				*keys = append(*keys, p.asKey())
			}
		}
		if value := inner(n.AdditionalProperties); value != anyType && n.Properties == nil {
			return "dict[str, " + value + "]"
		}
	}
	return cmp.Or(simpleTypes[name], anyType)
}

// literal returns a JSON value as Python, or "" if there is none or it is too long.
func literal(value []byte) string {
	decoder := json.NewDecoder(bytes.NewReader(value))
	decoder.UseNumber()
	var decoded any
	if len(value) > maxLiteral || decoder.Decode(&decoded) != nil {
		return ""
	}
	return python(decoded)
}

func python(value any) string {
	var items []string
	switch value := value.(type) {
	case string:
		return strconv.Quote(value) // Go's escapes for valid text are Python's too
	case json.Number:
		return value.String()
	case bool:
		return map[bool]string{true: "True", false: "False"}[value]
	case []any:
		for _, item := range value {
			items = append(items, python(item))
		}
		return "[" + strings.Join(items, ", ") + "]"
	case map[string]any:
		for key, item := range value {
			items = append(items, python(key)+": "+python(item))
		}
		slices.Sort(items)
		return "{" + strings.Join(items, ", ") + "}"
	}
	return "None"
}
