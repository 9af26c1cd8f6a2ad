package signature

import (
	"cmp"
	"encoding"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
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

	named map[string]schema // the properties again
}

// SchemaOf returns the schema of what package json decodes into a type. Check takes JSON
// decoded into an any, and finds the mistakes that decoding into the type lets pass.
func SchemaOf(t reflect.Type) (encoded json.RawMessage, check func(value any) error) {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	s := describe(t, nil)
	return encode(s), func(value any) error { return s.check("", value) }
}

// check refuses what would become a zero value, which is null or nothing at all, and a name in another case.
func (s *schema) check(path string, value any) error {
	switch value := value.(type) {
	case nil:
		if _, oneType := s.Type.(string); oneType {
			return fmt.Errorf("%s cannot be None", path)
		}
	case []any:
		for i := 0; i < len(value) && s.Items != nil; i++ {
			if err := s.Items.check(path+"["+strconv.Itoa(i)+"]", value[i]); err != nil {
				return err
			}
		}
	case map[string]any:
		return s.checkMembers(path, value)
	}
	return nil
}

func (s *schema) checkMembers(path string, object map[string]any) error {
	if path != "" {
		path += "."
	}
	for _, name := range s.Required {
		if _, given := object[name]; !given {
			return fmt.Errorf("%s%s is missing", path, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(object)) {
		member, known := s.named[name]
		if s.named == nil {
			member, _ = s.AdditionalProperties.(schema)
		} else if !known {
			return fmt.Errorf("%s%.60s is unknown", path, name)
		}
		if err := member.check(fmt.Sprintf("%s%.60s", path, name), object[name]); err != nil {
			return err
		}
	}
	return nil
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
		s = schema{Type: "object", AdditionalProperties: false, named: map[string]schema{}}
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
			s.named[name] = property
			members = append(members, string(encode(name))+":"+string(encode(property)))
			if inner == field.Type && !slices.Contains(options, "omitempty") && !slices.Contains(options, "omitzero") {
				s.Required = append(s.Required, name)
			}
		}
	}
	return members
}
