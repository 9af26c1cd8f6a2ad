// Package arguments checks a tool's arguments against its JSON Schema, when both may be hostile.
//
// The general libraries have no bound on their work: a few references make it exponential, and in
// the MCP SDK's a loop of them overflows the stack. Here every step is counted, and nothing is fetched.
package arguments

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	// These bound the JSON of one call's arguments, and so the memory that it takes once decoded.
	maxTokens, maxNesting = 2_000_000, 1000
	// A check may take so many steps, and more for each byte of the arguments. A step is some tens of nanoseconds.
	baseSteps, stepsPerByte, maxSteps = 200_000, 50, 50_000_000
	// maxDepth bounds the schemas that apply inside one another.
	maxDepth = 500
)

var errTooComplex = errors.New("checking them against the schema takes too long; send less at a time, or give the tool a simpler schema")

// Schema is ready to check arguments. It is safe for concurrent use.
type Schema struct{ rules []rule }

// rule is one keyword, or a few that belong together. It returns nil for a value that it admits.
type rule func(w *work, value any) *mismatch

// CountTokens counts the tokens of some JSON as far as it is valid, and builds nothing. It refuses too many, and too deep.
func CountTokens(encoded []byte) (tokens int, err error) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(encoded), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for ; tokens <= maxTokens && decoder.StackDepth() <= maxNesting; tokens++ {
		if _, end := decoder.ReadToken(); end != nil {
			return tokens, nil //nolint:nilerr // whoever decodes it says what is wrong
		}
	}
	return tokens, fmt.Errorf("the JSON has more than %d tokens, or is more than %d deep", maxTokens, maxNesting)
}

// Check says what is wrong with the arguments, in words that a model can act on. It also refuses
// a name that is given twice, since the tool might read the other one. A nil schema checks only their JSON.
func (s *Schema) Check(arguments []byte) error {
	var value map[string]any
	var err error
	if s == nil {
		err = jsontext.NewDecoder(bytes.NewBuffer(arguments)).SkipValue()
	} else {
		err = json.Unmarshal(arguments, &value)
	}
	if err != nil || !bytes.HasPrefix(arguments, []byte("{")) {
		return fmt.Errorf("they must be a JSON object (%.300w)", cmp.Or(err, errors.New("they are not")))
	}
	if s == nil {
		return nil
	}
	w := &work{steps: min(baseSteps+stepsPerByte*len(arguments), maxSteps)}
	found := w.check(s, value)
	switch {
	case w.steps < 0:
		return errTooComplex
	case found != nil:
		return errors.New(found.String())
	}
	return nil
}

// work is one check. Once its steps are below zero, what its rules return means nothing.
type work struct{ steps, depth int }

func (w *work) spend(steps int) bool {
	w.steps -= steps
	return w.steps >= 0
}

func (w *work) check(s *Schema, value any) *mismatch {
	if w.depth++; w.depth > maxDepth {
		w.steps = -1
	}
	defer func() { w.depth-- }()
	if !w.spend(1 + len(s.rules)) {
		return &mismatch{}
	}
	for _, rule := range s.rules {
		if found := rule(w, value); found != nil {
			w.spend(4)
			return found
		}
	}
	return nil
}

// mismatch costs little to make, since most are dropped: only String formats anything.
type mismatch struct {
	path  []any    // of names and indexes, the innermost first
	wants []string // what the value must do, any one of them: "be a string"
	value any      // what it is; or missing, if that says nothing
}

type missing struct{}

func must(want string, value any) *mismatch { return &mismatch{wants: []string{want}, value: value} }

// at places a mismatch, which may be nil, inside a list or an object.
func (m *mismatch) at(step any) *mismatch {
	if m != nil {
		m.path = append(m.path, step)
	}
	return m
}

func (m *mismatch) String() string {
	where := "the arguments"
	for i := range m.path {
		switch step := m.path[len(m.path)-1-i]; {
		case i == 0:
			where = strings.Trim(show(step), `"`)
		case i < 20:
			where += "[" + show(step) + "]"
		}
	}
	text := where + " must " + strings.Join(m.wants, " or ")
	if _, none := m.value.(missing); !none {
		text += ", not " + show(m.value)
	}
	return text
}

// show describes a value in a few words.
func show(value any) string {
	switch value := value.(type) {
	case string:
		if len(value) > 60 {
			return fmt.Sprintf("%.60q...", value)
		}
		return fmt.Sprintf("%q", value)
	case []any:
		return fmt.Sprintf("a list of %d", len(value))
	case map[string]any:
		return "a dict"
	case nil:
		return "None"
	case bool:
		return map[bool]string{true: "True", false: "False"}[value]
	}
	return canonical(value)
}

// canonical is the same for values that are equal.
func canonical(value any) string {
	if value == 0.0 { // or minus zero
		return "0"
	}
	encoded, _ := json.Marshal(value, json.Deterministic(true)) // it was decoded from JSON
	return string(encoded)
}

// listed shows the first few of some values.
func listed(values []any) string {
	const most = 20
	var shown []string
	for _, value := range values[:min(len(values), most)] {
		shown = append(shown, show(value))
	}
	if len(values) > most {
		shown = append(shown, "...")
	}
	return strings.Join(shown, ", ")
}
