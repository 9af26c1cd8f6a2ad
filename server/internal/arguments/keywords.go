package arguments

import (
	"maps"
	"math"
	"slices"
	"strings"
	"unicode/utf8"
)

var typeNames = map[string]string{
	"string": "a string", "integer": "an integer", "number": "a number", "boolean": "True or False", "null": "None", "array": "a list", "object": "a dict",
}

func hasType(value any, name string) bool {
	switch value := value.(type) {
	case string:
		return name == "string"
	case float64:
		return name == "number" || (name == "integer" && value == math.Trunc(value))
	case bool:
		return name == "boolean"
	case []any:
		return name == "array"
	case map[string]any:
		return name == "object"
	}
	return name == "null"
}

// values has the keywords that apply to every type.
func (n *node) values() {
	types := n.keywords["type"]
	if name, ok := types.(string); ok {
		types = []any{name}
	}
	if names := slices.Compact(slices.Sorted(slices.Values(n.names("type", types)))); len(names) > 0 {
		var wants []string
		for _, name := range names {
			if wants = append(wants, typeNames[name]); typeNames[name] == "" {
				n.fail("the type %.60q is none of string, integer, number, boolean, null, array and object", name)
			}
		}
		want := "be " + strings.Join(wants, " or ")
		n.rules = append(n.rules, func(_ *work, value any) *mismatch {
			return unless(slices.ContainsFunc(names, func(name string) bool { return hasType(value, name) }), want, value)
		})
	}
	if values, ok := keyword[[]any](n, "enum"); ok {
		n.oneOfValues("be one of ", values)
	}
	if value, ok := n.keywords["const"]; ok {
		n.oneOfValues("be ", []any{value})
	}
}

func unless(good bool, want string, value any) *mismatch {
	if good {
		return nil
	}
	return must(want, value)
}

func (n *node) oneOfValues(want string, values []any) {
	allowed := map[string]bool{}
	for _, value := range values {
		key := canonical(value)
		if allowed[key] = true; !n.take(32 + len(key)) {
			return
		}
	}
	want += listed(values)
	n.rules = append(n.rules, func(w *work, value any) *mismatch { return unless(allowed[w.canonical(value)], want, value) })
}

func (w *work) canonical(value any) string {
	text := canonical(value)
	w.spend(8 + len(text))
	return text
}

func (n *node) numbers() {
	bound := func(name, want string, within func(value, limit float64) bool) {
		if limit, ok := keyword[float64](n, name); ok {
			want += canonical(limit)
			add(n, func(_ *work, value float64) *mismatch { return unless(within(value, limit), want, value) })
		}
	}
	bound("minimum", "be at least ", func(value, limit float64) bool { return value >= limit })
	bound("maximum", "be at most ", func(value, limit float64) bool { return value <= limit })
	bound("exclusiveMinimum", "be above ", func(value, limit float64) bool { return value > limit })
	bound("exclusiveMaximum", "be below ", func(value, limit float64) bool { return value < limit })
	bound("multipleOf", "be a multiple of ", func(value, of float64) bool {
		if of == math.Trunc(of) {
			return math.Mod(value, of) == 0
		}
		times := value / of // which for 0.07 and 0.01 is not quite 7
		return math.Abs(times-math.Round(times)) <= 1e-15*math.Abs(times)
	})
}

// sized adds a pair of keywords such as minItems and maxItems.
func sized[T any](n *node, name, unit string, size func(*work, T) int) {
	if least, ok := keyword[float64](n, "min"+name); ok {
		want := "have at least " + canonical(least) + unit
		add(n, func(w *work, value T) *mismatch { return unless(float64(size(w, value)) >= least, want, value) })
	}
	if most, ok := keyword[float64](n, "max"+name); ok {
		want := "have at most " + canonical(most) + unit
		add(n, func(w *work, value T) *mismatch { return unless(float64(size(w, value)) <= most, want, value) })
	}
}

func (n *node) texts() {
	sized(n, "Length", " characters", func(w *work, text string) int {
		w.spend(len(text) / 16)
		return utf8.RuneCountInString(text)
	})
	if text, ok := keyword[string](n, "pattern"); ok {
		if pattern, want := n.pattern(text), "match "+text; pattern != nil {
			add(n, func(w *work, value string) *mismatch { return unless(pattern.matches(w, value), want, value) })
		}
	}
}

func (n *node) lists() {
	sized(n, "Items", " items", func(_ *work, list []any) int { return len(list) })
	firstName, restName := "prefixItems", "items"
	if _, draft7 := n.keywords["items"].([]any); draft7 {
		firstName, restName = "items", "additionalItems"
	}
	if first, rest := n.subs(firstName), n.sub(restName); first != nil || rest != nil {
		add(n, func(w *work, list []any) (found *mismatch) {
			for i := 0; i < len(list) && found == nil && (i < len(first) || rest != nil); i++ {
				schema := rest
				if i < len(first) {
					schema = first[i]
				}
				found = w.check(schema, list[i]).at(i)
			}
			return found
		})
	}
	if unique, _ := keyword[bool](n, "uniqueItems"); unique {
		add(n, func(w *work, list []any) *mismatch {
			seen := map[string]bool{}
			for i := 0; i < len(list) && len(seen) == i && w.steps >= 0; i++ {
				seen[w.canonical(list[i])] = true
			}
			return unless(len(seen) == len(list), "have no item twice", missing{})
		})
	}
	if contains := n.sub("contains"); contains != nil {
		least, hasLeast := keyword[float64](n, "minContains")
		most, hasMost := keyword[float64](n, "maxContains")
		add(n, func(w *work, list []any) *mismatch {
			count := 0.0
			for _, item := range list {
				if w.check(contains, item) == nil {
					count++
				}
			}
			enough := count >= least && (hasLeast || count > 0)
			return unless(enough && (!hasMost || count <= most), `have as many items that fit the schema's "contains" as it asks for`, missing{})
		})
	}
}

func (n *node) objects() {
	n.members()
	sized(n, "Properties", " keys", func(_ *work, object map[string]any) int { return len(object) })
	if rule := required(n.names("required", n.keywords["required"])); rule != nil {
		add(n, rule)
	}
	for _, name := range []string{"dependentRequired", "dependentSchemas", "dependencies"} {
		dependents, _ := keyword[map[string]any](n, name)
		for _, key := range slices.Sorted(maps.Keys(dependents)) {
			dependent := dependents[key]
			if _, isNames := dependent.([]any); isNames {
				dependent = map[string]any{"required": dependent}
			}
			schema := n.schema(dependent)
			add(n, func(w *work, object map[string]any) *mismatch {
				if !w.has(object, key) {
					return nil
				}
				return w.check(schema, object)
			})
		}
	}
}

func (w *work) has(object map[string]any, name string) bool {
	w.spend(1 + len(name)/64)
	_, has := object[name]
	return has
}

func required(names []string) func(*work, map[string]any) *mismatch {
	if len(names) == 0 {
		return nil
	}
	return func(w *work, object map[string]any) *mismatch {
		for _, name := range names {
			if !w.has(object, name) {
				return must("be given", missing{}).at(name)
			}
		}
		return nil
	}
}

// members has the keywords that apply to each member of an object.
func (n *node) members() {
	named, patterned := map[string]*Schema{}, map[*pattern]*Schema{}
	var known []any
	properties, _ := keyword[map[string]any](n, "properties")
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		named[name], known = n.schema(properties[name]), append(known, name)
	}
	patterns, _ := keyword[map[string]any](n, "patternProperties")
	for text, schema := range patterns {
		if pattern := n.pattern(text); pattern != nil {
			patterned[pattern] = n.schema(schema)
		} else {
			n.fail("patternProperties has %.100q, which is not a regular expression of RE2's", text)
		}
	}
	names, others := n.sub("propertyNames"), n.sub("additionalProperties")
	if n.keywords["additionalProperties"] == false && len(known) > 0 && len(patterns) == 0 {
		want := "be left out; the names here are " + listed(known)
		others.rules = []rule{func(*work, any) *mismatch { return must(want, missing{}) }}
	}
	if len(named)+len(patterned) == 0 && names == nil && others == nil {
		return
	}
	member := func(w *work, name string, value any) *mismatch {
		var schemas []*Schema
		if schema := named[name]; w.spend(len(name)/64) && schema != nil {
			schemas = append(schemas, schema)
		}
		for pattern, schema := range patterned {
			if pattern.matches(w, name) {
				schemas = append(schemas, schema)
			}
		}
		if schemas == nil && others != nil {
			schemas = append(schemas, others)
		}
		if w.steps < 0 || (names != nil && w.check(names, name) != nil) {
			return must("have another name", missing{})
		}
		return w.all(schemas, value)
	}
	add(n, func(w *work, object map[string]any) *mismatch {
		w.spend(8 * len(object))
		for _, name := range slices.Sorted(maps.Keys(object)) {
			if found := member(w, name, object[name]); found != nil {
				return found.at(name)
			}
		}
		return nil
	})
}

func (w *work) all(schemas []*Schema, value any) *mismatch {
	for _, schema := range schemas {
		if found := w.check(schema, value); found != nil {
			return found
		}
	}
	return nil
}

// combinations has the keywords that apply other schemas to the same value.
func (n *node) combinations() {
	all := n.subs("allOf")
	if ref, ok := keyword[string](n, "$ref"); ok {
		all = append(all, n.target(ref))
	}
	if all != nil {
		n.rules = append(n.rules, func(w *work, value any) *mismatch { return w.all(all, value) })
	}
	for _, name := range []string{"anyOf", "oneOf"} {
		if choices := n.subs(name); choices != nil {
			n.rules = append(n.rules, func(w *work, value any) *mismatch { return w.choose(choices, name == "oneOf", value) })
		}
	}
	if not := n.sub("not"); not != nil {
		n.rules = append(n.rules, func(w *work, value any) *mismatch {
			return unless(w.check(not, value) != nil, `be something that the schema's "not" does not describe`, value)
		})
	}
	if condition := n.sub("if"); condition != nil {
		branches := map[bool]*Schema{true: n.sub("then"), false: n.sub("else")}
		n.rules = append(n.rules, func(w *work, value any) *mismatch {
			if branch := branches[w.check(condition, value) == nil]; branch != nil {
				return w.check(branch, value)
			}
			return nil
		})
	}
}

// choose reports the choice that the value fits furthest into or, if it fits into none, what the first few want.
func (w *work) choose(choices []*Schema, onlyOne bool, value any) (best *mismatch) {
	fits := 0
	for _, choice := range choices {
		switch found := w.check(choice, value); {
		case w.steps < 0, found == nil && !onlyOne:
			return found
		case found == nil:
			fits++
		case best == nil || len(found.path) > len(best.path):
			best = found
		case len(best.path) == 0 && len(best.wants) < 5:
			best.wants = slices.Compact(append(best.wants, found.wants[0]))
		}
	}
	if fits > 0 {
		return unless(fits == 1, `fit only one of the schema's "oneOf"`, value)
	}
	return best
}
