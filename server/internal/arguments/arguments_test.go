package arguments

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

func TestArguments(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "A tool's arguments")
}

func check(schema, arguments string) error {
	GinkgoHelper()
	compiled, err := new(Compiler).Compile([]byte(schema))
	Expect(err).NotTo(HaveOccurred())
	return compiled.Check([]byte(arguments))
}

func ofX(schema string) string { return `{"properties": {"x": ` + schema + `}}` }

type object = map[string]any

// maker makes small schemas and values from few parts, so that the two often meet.
type maker struct{ *rand.Rand }

func pick[T any](m maker, from ...T) T { return from[m.IntN(len(from))] }

func (m maker) name() string { return pick(m, "a", "b", "ab", "é") }

func (m maker) several(one func() any) []any {
	all := []any{}
	for range 1 + m.IntN(3) {
		all = append(all, one())
	}
	return all
}

func (m maker) members(one func() any) object {
	all := object{}
	for range m.IntN(4) {
		all[m.name()] = one()
	}
	return all
}

func (m maker) value(depth int) any {
	inner := func() any { return m.value(depth - 1) }
	switch kind := m.IntN(4); {
	case depth > 0 && kind == 0:
		return m.several(inner)[m.IntN(2):]
	case depth > 0 && kind == 1:
		return m.members(inner)
	}
	return pick[any](m, nil, true, false, 0, 1, 2, 3, -1, 1.5, "", "a", "ab", "éé")
}

func (m maker) schema(depth int, mayRefer bool) any {
	if depth == 0 || m.IntN(10) == 0 {
		return pick[any](m, true, false, object{}, object{"type": "integer"}, object{"type": "string"})
	}
	sub := func() any { return m.schema(depth-1, mayRefer) }
	schema := object{}
	set := func(value any, keywords ...string) { schema[pick(m, keywords...)] = value }
	for range 1 + m.IntN(4) {
		pick(m,
			func() {
				set(pick[any](m, "object", "array", "number", "null", "boolean", []any{"string", "integer"}), "type")
			},
			func() { set(m.several(func() any { return m.value(1) }), "enum") },
			func() { set(m.value(1), "const") },
			func() {
				set(pick(m, 0.5, 1, 2), "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
			},
			func() {
				set(m.IntN(3), "minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties")
			},
			func() { schema["contains"] = sub(); set(m.IntN(3), "minContains", "maxContains", "minItems") },
			func() { set(pick(m, "^a", "b$", "^.$"), "pattern") },
			func() { set(true, "uniqueItems") },
			func() { set([]any{m.name()}, "required") },
			func() { set(object{m.name(): []any{m.name()}}, "dependentRequired") },
			func() { set(sub(), "items", "additionalProperties", "propertyNames", "not") },
			func() { schema["if"] = sub(); set(sub(), "then", "else") },
			func() { set(m.several(sub), "allOf", "anyOf", "oneOf", "prefixItems") },
			func() { set(m.members(sub), "properties", "patternProperties", "dependentSchemas") },
			func() {
				if mayRefer {
					set("#/$defs/it", "$ref")
				}
			},
		)()
	}
	return schema
}

func encoded(value any) string {
	text, err := json.Marshal(value)
	Expect(err).NotTo(HaveOccurred())
	return string(text)
}

func decoded(text string) any {
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	Expect(err).NotTo(HaveOccurred())
	return value
}

var _ = Describe("The check", func() {
	It("agrees with a general library on random schemas and values", func() {
		m, verdicts := maker{rand.New(rand.NewPCG(1, 2))}, map[bool]int{}
		for range 1500 {
			schema := encoded(object{"properties": object{"x": m.schema(3, true)}, "$defs": object{"it": m.schema(2, false)}})
			compiler := jsonschema.NewCompiler()
			Expect(compiler.AddResource("urn:it", decoded(schema))).To(Succeed())
			theirs, err := compiler.Compile("urn:it")
			Expect(err).NotTo(HaveOccurred(), schema)
			ours, err := new(Compiler).Compile([]byte(schema))
			Expect(err).NotTo(HaveOccurred(), schema)
			for range 20 {
				arguments := encoded(object{"x": m.value(2)})
				fits := theirs.Validate(decoded(arguments)) == nil
				Expect(ours.Check([]byte(arguments)) == nil).To(Equal(fits), "%s against %s", arguments, schema)
				verdicts[fits]++
			}
		}
		Expect(verdicts).To(And(HaveLen(2), HaveEach(BeNumerically(">", 5000))))
	})

	DescribeTable("says where and what", func(schema, arguments, message string) {
		Expect(check(schema, arguments)).To(MatchError(message))
	},
		EntryDescription("%[3]s"),
		Entry(nil, ofX(`{"type": "string"}`), `{"x": 5}`, "x must be a string, not 5"),
		Entry(nil, `{"required": ["city"]}`, `{}`, "city must be given"),
		Entry(nil, ``, `{"x": 1}`, "x must be left out"),
		Entry(nil, `{"properties": {"a": {}, "b": {}}, "additionalProperties": false}`, `{"c": 1}`, `c must be left out; the names here are "a", "b"`),
		Entry(nil, ofX(`{"items": {"properties": {"unit": {"enum": ["C", "F"]}}}}`), `{"x": [{}, {"unit": "K"}]}`, `x[1]["unit"] must be one of "C", "F", not "K"`),
		Entry(nil, ofX(`{"anyOf": [{"type": "integer"}, {"type": "null"}]}`), `{"x": true}`, "x must be an integer or be None, not True"),
		Entry(nil, ofX(`{"anyOf": [{"type": "null"}, {"required": ["id"]}]}`), `{"x": {}}`, `x["id"] must be given`),
		Entry(nil, ofX(`{"items": [{"maximum": 2}], "additionalItems": false}`), `{"x": [3]}`, "x[0] must be at most 2, not 3"),
		Entry(nil, `{"dependencies": {"a": ["b"]}}`, `{"a": 1}`, "b must be given"),
		Entry(nil, `{"maxProperties": 1, "properties": {"x": {"$ref": "#"}}}`, `{"x": {"a": 1, "b": 2}}`, "x must have at most 1 keys, not a dict"),
	)

	It("takes decimal multiples, and passes over a pattern that needs backtracking", func() {
		Expect(check(ofX(`{"multipleOf": 0.01}`), `{"x": 0.07}`)).To(Succeed())
		Expect(check(ofX(`{"multipleOf": 0.01}`), `{"x": 0.075}`)).NotTo(Succeed())
		Expect(check(ofX(`{"pattern": "^(?!a)"}`), `{"x": "a"}`)).To(Succeed())
	})

	It("refuses a name given twice, half a character and what is not an object, in a short message", func() {
		long := strings.Repeat("x", 1<<20)
		for _, arguments := range []string{`{"x": "a", "x": 1}`, `{"y": "\ud800"}`, `[]`, `null`, `{"x": "` + long + `"}`, `{"` + long + `": 1, "` + long + `": 1}`} {
			Expect(check(ofX(`{"type": "integer"}`), arguments)).To(MatchError(Satisfy(func(text string) bool { return len(text) < 400 })))
		}
	})

	It("has steps enough for the largest honest arguments", func() {
		schema := ofX(`{"items": {"required": ["id"], "additionalProperties": false, "properties": {
			"id": {"type": "integer"}, "unit": {"anyOf": [{"enum": ["C", "F"]}, {"type": "null"}]}}}}`)
		Expect(check(schema, `{"x": [`+strings.Repeat(`{"id":1,"unit":null},`, 330_000)+`{}]}`)).To(MatchError(`x[330000]["id"] must be given`))
	})

	DescribeTable("gives up on", func(schema, arguments string) {
		Expect(check(schema, arguments)).To(MatchError(errTooComplex))
	},
		Entry("a loop of references", `{"$ref": "#"}`, `{}`),
		Entry("a loop inside not", `{"not": {"$ref": "#"}}`, `{}`),
		Entry("references that double", func() string {
			defs := object{"60": true}
			for i := range 60 {
				next := object{"$ref": fmt.Sprint("#/$defs/", i+1)}
				defs[fmt.Sprint(i)] = object{"allOf": []any{next, next}}
			}
			text, _ := json.Marshal(object{"$defs": defs, "$ref": "#/$defs/0"})
			return string(text)
		}(), `{}`),
		Entry("a recursion that doubles with the value", `{"oneOf": [`+ofX(`{"$ref": "#"}`)+`, `+ofX(`{"$ref": "#"}`)+`]}`,
			strings.Repeat(`{"x":`, 60)+"1"+strings.Repeat("}", 60)),
		Entry("a large pattern on a long text", ofX(`{"pattern": "(a?){900}b"}`), `{"x": "`+strings.Repeat("a", 1<<20)+`"}`),
	)
})

var _ = DescribeTable("A schema is refused", func(schema, words string) {
	_, err := new(Compiler).Compile([]byte(schema))
	Expect(err).To(MatchError(ContainSubstring(words)))
},
	EntryDescription("with: %[2]s"),
	Entry(nil, ofX(`{"$ref": "http://127.0.0.1:1/schema"}`), "nothing is fetched"),
	Entry(nil, ofX(`{"$ref": "file:///etc/passwd"}`), "must point into this schema"),
	Entry(nil, ofX(`{"$ref": "#/$defs/none"}`), "points at nothing"),
	Entry(nil, ofX(`{"type": "str"}`), `the type "str" is none of`),
	Entry(nil, ofX(`{"minimum": "1"}`), `minimum cannot be "1"`),
	Entry(nil, ofX(`"string"`), "where a schema belongs"),
	Entry(nil, `{"required": "x"}`, "required must be a list of names"),
	Entry(nil, `{"unevaluatedProperties": false}`, "not supported"),
	Entry(nil, strings.Repeat(`{"not":`, 600)+"{}"+strings.Repeat("}", 600), "500 deep"),
	Entry(nil, `{"allOf": [`+strings.Repeat("{},", 100_000)+`{}]}`, "too large"),
	Entry(nil, ofX(`{"pattern": "`+strings.Repeat("a{999}", 300)+`"}`), "too large"),
)
