// Package schema makes JSON Schemas from Go structs, for the OpenAPI document and for MCP's tools.
//
// One struct needs different schemas in different places, which general libraries do not give: a
// request may have null for a field and no unknown one, while an answer may gain fields later.
//
// A field is required unless its json tag omits it. Its doc tag is its description, and its
// schema tag lists any of these, with commas between:
//
//	min=N, max=N  bounds on a number, or on the length of a string or a list
//	enum=A|B      the strings that it may be
//	default=JSON  what leaving it out means
//	optional      a request may leave it out, though answers always have it
//	notnull       it is never null
//	base64        the string is base64
//	always        answers always have it, though its json tag omits it
//	ignored       a request's is ignored, so a tool does not offer it
//	lenient       a wrong value inside it does not make the request fail
package schema

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"time"
)

// Object is a schema, or any other JSON object.
type Object = map[string]any

// Use is where a type is used.
type Use string

// The uses. A component whose name is taken gets its use before it, so describe requests first.
const (
	Request Use = ""
	Answer  Use = "Returned"
	Tool    Use = "Tool" // a tool's arguments, which a model reads: no null, no reference and no additionalProperties, which Gemini refuses
	lenient Use = "Run"  // only a batch's runs are lenient
)

// Builder makes schemas, and gathers the named structs that they refer to.
type Builder struct {
	Components map[string]Object // by name
	enums      map[reflect.Type]any
	owners     map[string]component
}

type component struct {
	reflect.Type
	Use
}

// NewBuilder takes the values that each named string type may have.
func NewBuilder(enums map[reflect.Type]any) *Builder {
	return &Builder{map[string]Object{}, enums, map[string]component{}}
}

// Of returns the schema of a type.
func (b *Builder) Of(t reflect.Type, use Use) Object {
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[time.Time]():
		return Object{"type": "string", "format": "date-time"}
	case t == reflect.TypeFor[[]byte]():
		return Object{"type": "string", "contentEncoding": "base64"}
	case b.enums[t] != nil:
		return Object{"type": "string", "enum": b.enums[t]}
	case kind == reflect.Interface, t == reflect.TypeFor[json.RawMessage]():
		return Object{}
	case kind == reflect.Pointer:
		return b.Of(t.Elem(), use)
	case kind == reflect.Slice:
		return Object{"type": "array", "items": b.Of(t.Elem(), use)}
	case kind == reflect.Map && t.Elem().Kind() == reflect.Pointer:
		return Object{"type": "object", "additionalProperties": orNull(b.Of(t.Elem(), use))}
	case kind == reflect.Map:
		return Object{"type": "object", "additionalProperties": b.Of(t.Elem(), use)}
	case kind == reflect.Struct && use == Tool:
		return b.object(t, use)
	case kind == reflect.Struct:
		return Object{"$ref": "#/components/schemas/" + b.component(t, use)}
	}
	name, known := map[reflect.Kind]string{
		reflect.String: "string", reflect.Bool: "boolean", reflect.Int: "integer", reflect.Int64: "integer", reflect.Float64: "number",
	}[t.Kind()]
	if !known {
		panic("no schema for the type " + t.String())
	}
	return Object{"type": name}
}

func (b *Builder) component(t reflect.Type, use Use) string {
	name := strings.ToUpper(t.Name()[:1]) + t.Name()[1:]
	if owner, taken := b.owners[name]; taken && owner != (component{t, use}) {
		name = string(use) + name
	}
	if owner, taken := b.owners[name]; taken && owner != (component{t, use}) {
		panic("two schemas would have the name " + name)
	}
	b.owners[name] = component{t, use}
	b.Components[name] = b.object(t, use)
	return name
}

func (b *Builder) object(t reflect.Type, use Use) Object {
	properties, required := Object{}, []string{}
	var together []string // those of an embedded pointer, which are all there or all missing
	for _, field := range reflect.VisibleFields(t) {
		name, omit, _ := strings.Cut(field.Tag.Get("json"), ",")
		options := strings.Split(field.Tag.Get("schema"), ",")
		if name == "" || name == "-" || (use == Tool && slices.Contains(options, "ignored")) {
			continue
		}
		always := omit == "" || (use == Answer && slices.Contains(options, "always"))
		if use == lenient || (use == Request && slices.Contains(options, "optional")) {
			always = false
		}
		properties[name] = b.property(field, options, always, use)
		if _, err := reflect.Zero(t).FieldByIndexErr(field.Index); always && err != nil {
			together = append(together, name)
		} else if always {
			required = append(required, name)
		}
	}
	schema := Object{"type": "object", "properties": properties, "required": required}
	if len(together) > 0 {
		schema["dependentRequired"] = Object{together[0]: together[1:]}
	}
	if use != Answer && use != Tool {
		schema["additionalProperties"] = false
	}
	return schema
}

func (b *Builder) property(field reflect.StructField, options []string, required bool, use Use) Object {
	inner := use
	if slices.Contains(options, "lenient") {
		inner = lenient
	}
	schema := b.Of(field.Type, inner)
	for _, option := range options {
		switch name, value, _ := strings.Cut(option, "="); {
		case use == lenient:
		case name == "min" || name == "max":
			schema[name+map[any]string{"integer": "imum", "string": "Length", "array": "Items"}[schema["type"]]] = json.Number(value)
		case name == "enum":
			schema[name] = strings.Split(value, "|")
		case name == "base64":
			schema["contentEncoding"] = name
		case name == "default":
			schema[name] = json.RawMessage(value)
		}
	}
	if doc := field.Tag.Get("doc"); doc != "" {
		schema["description"] = doc
	}
	nullInRequest := (use == Request || use == lenient) && !required
	nullInAnswer := use == Answer && required && field.Type.Kind() == reflect.Pointer && !slices.Contains(options, "always")
	if (nullInRequest || nullInAnswer) && !slices.Contains(options, "notnull") {
		return orNull(schema)
	}
	return schema
}

func orNull(schema Object) Object {
	if schema["type"] == nil || schema["enum"] != nil {
		return Object{"anyOf": []Object{schema, {"type": "null"}}}
	}
	schema["type"] = []any{schema["type"], "null"}
	return schema
}
