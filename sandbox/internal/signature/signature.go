// Package signature describes a tool's parameters: as Python from a JSON Schema, and as a JSON Schema from a Go type.
// A schema may be hostile, so the work on one is bounded, and what cannot be described is Any.
package signature

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	identifier = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	keywords   = strings.Fields(`False None True and as assert async await break class continue def del elif else except
		finally for from global if import in is lambda nonlocal not or pass raise return try while with yield`)
)

// IsName reports whether a function or a parameter may have that name.
func IsName(name string) bool {
	return identifier.MatchString(name) && !slices.Contains(keywords, name) && !strings.HasPrefix(name, "__")
}

// Function is a tool as Python sees it. guest/tools.py reads its JSON.
type Function struct {
	Name     string   `json:"name"`
	Async    bool     `json:"async"`
	Source   string   `json:"source"`   // a def whose body is the docstring
	Order    []string `json:"order"`    // the names of the parameters
	Required []string `json:"required"` // those of them that must be given
	// DictFirst says that the first parameter may be a dict, so that one dict need not be all the arguments.
	DictFirst bool `json:"dict_first"`
}

// Of describes a tool.
func Of(name, description string, schema []byte, async bool) Function {
	function := Function{Name: name, Async: async, Order: []string{}, Required: []string{}}
	types := newTypes(schema)
	var head, notes []string
	var optionalSeen, keywordsOnly, unnamed bool
	for i, p := range types.parameters() {
		function.Order = append(function.Order, p.name)
		if p.required {
			function.Required = append(function.Required, p.name)
		}
		if i == 0 {
			function.DictFirst = p.mayBeDict()
		}
		if note := p.note(); note != "" {
			notes = append(notes, indent(note))
		}
		if !IsName(p.name) {
			unnamed = true
			continue
		}
		// A def has no way to show this parameter at its position, though a call may give it there.
		if !keywordsOnly && (unnamed || (p.required && optionalSeen)) {
			head, keywordsOnly = append(head, "*"), true
		}
		head, optionalSeen = append(head, p.declaration()), optionalSeen || !p.required
	}
	if unnamed {
		rest := "more"
		for slices.Contains(function.Order, rest) {
			rest += "_"
		}
		head = append(head, "**"+rest)
	}

	doc := strings.TrimSpace(description)
	if len(notes) > 0 {
		doc = strings.TrimSpace(doc + "\n\nArgs:\n" + strings.Join(notes, "\n"))
	}
	function.Source = fmt.Sprintf("def %s(%s):\n%s", name, strings.Join(head, ", "), indent(docstring(doc)))
	if async {
		function.Source = "async " + function.Source
	}
	return function
}

// parameter is one property of an object.
type parameter struct {
	name, description string
	alternatives      []string // its Python types
	required          bool
	fallback          string   // its default as Python, or ""
	keys              []string // a line for each key of the dicts in it
}

func (p parameter) annotation() string { return strings.Join(p.alternatives, " | ") }

func (p parameter) mayBeDict() bool {
	return slices.ContainsFunc(p.alternatives, func(t string) bool { return t == anyType || strings.HasPrefix(t, "dict") })
}

func (p parameter) declaration() string {
	if p.required {
		return p.name + ": " + p.annotation()
	}
	return p.name + ": " + p.annotation() + " = " + cmp.Or(p.fallback, "...")
}

// note is the parameter's part of the docstring, or "" if the def says all.
func (p parameter) note() string {
	switch {
	case !IsName(p.name):
		return p.asKey()
	case p.description == "" && len(p.keys) == 0:
		return ""
	}
	return p.describe(p.name + ":")
}

func (p parameter) asKey() string {
	label := strconv.Quote(p.name) + " (" + p.annotation()
	if !p.required {
		label += ", optional"
	}
	if p.description == "" {
		return p.describe(label + ")")
	}
	return p.describe(label + "):")
}

func (p parameter) describe(label string) string {
	lines := []string{strings.TrimSpace(label + " " + strings.Join(strings.Fields(p.description), " "))}
	for _, key := range p.keys {
		lines = append(lines, indent(key))
	}
	return strings.Join(lines, "\n")
}

// docstring quotes a text so that nothing in it can end the string.
func docstring(text string) string {
	if text == "" {
		return "..."
	}
	var quoted strings.Builder
	text = strings.ReplaceAll(text, "\r\n", "\n")
	for i, r := range text {
		switch {
		case r == '"' && (i == len(text)-1 || text[i+1] == '"'), r == '\\':
			quoted.WriteString(`\` + string(r))
		case r == '\n' || r == '\t' || strconv.IsGraphic(r):
			quoted.WriteRune(r)
		default:
			quoted.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	if strings.Contains(text, "\n") {
		quoted.WriteByte('\n')
	}
	return `"""` + quoted.String() + `"""`
}

func indent(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if line != "" {
			lines[i] = "    " + line
		}
	}
	return strings.Join(lines, "\n")
}
