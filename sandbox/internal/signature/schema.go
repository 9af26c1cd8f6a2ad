package signature

import (
	"cmp"
	"encoding"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
)

// schema is the part of JSON Schema that describes a Go type. The zero value admits anything.
type schema struct {
	Type                 any             `json:"type,omitempty"`
	Description          string          `json:"description,omitempty"`
	Items                *schema         `json:"items,omitempty"`
	Properties           json.RawMessage `json:"properties,omitempty"` // not a map, which would lose their order
	Required             []string        `json:"required,omitempty"`
	AdditionalProperties any             `json:"additionalProperties,omitempty"`
}

// SchemaOf returns the schema of what package json decodes into a type, and the names that it requires.
func SchemaOf(t reflect.Type) (encoded json.RawMessage, required []string) {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	s := describe(t, nil)
	return encode(s), s.Required
}

func encode(value any) []byte {
	encoded, _ := json.Marshal(value) // only plain values come here
	return encoded
}

// describe takes the types that t is inside of, since a type may hold itself.
func describe(t reflect.Type, outer []reflect.Type) (s schema) {
	within := append(slices.Clip(outer), t)
	switch kind := t.Kind(); {
	case slices.Contains(outer, t), t == reflect.TypeFor[json.Number](), reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()):
	case kind == reflect.Pointer:
		if s = describe(t.Elem(), within); s.Type != nil && t.Elem().Kind() != reflect.Pointer {
			s.Type = []any{s.Type, "null"}
		}
	case kind == reflect.String, kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8,
		reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		s.Type = "string"
	case kind == reflect.Bool:
		s.Type = "boolean"
	case kind >= reflect.Int && kind <= reflect.Uintptr:
		s.Type = "integer"
	case kind == reflect.Float32, kind == reflect.Float64:
		s.Type = "number"
	case kind == reflect.Slice, kind == reflect.Array:
		s.Type, s.Items = "array", new(describe(t.Elem(), within))
	case kind == reflect.Map:
		s.Type, s.AdditionalProperties = "object", describe(t.Elem(), within)
	case kind == reflect.Struct:
		s = schema{Type: "object", AdditionalProperties: false}
		s.Properties = []byte("{" + strings.Join(s.fields(t, within), ",") + "}")
	}
	return s
}

// fields returns the members of a struct's properties, and notes those that are required.
func (s *schema) fields(t reflect.Type, within []reflect.Type) (members []string) {
	for field := range t.Fields() {
		tag := strings.Split(field.Tag.Get("json"), ",")
		name, options, inner := cmp.Or(tag[0], field.Name), tag[1:], field.Type
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		switch {
		case field.Anonymous && tag[0] == "" && inner.Kind() == reflect.Struct:
			if !slices.Contains(within, inner) {
				members = append(members, s.fields(inner, append(slices.Clip(within), inner))...)
			}
		case field.IsExported() && field.Tag.Get("json") != "-":
			property := describe(field.Type, within)
			if property.Description = field.Tag.Get("doc"); slices.Contains(options, "string") {
				property.Type = "string"
			}
			members = append(members, string(encode(name))+":"+string(encode(property)))
			if inner == field.Type && !slices.Contains(options, "omitempty") && !slices.Contains(options, "omitzero") {
				s.Required = append(s.Required, name)
			}
		}
	}
	return members
}
