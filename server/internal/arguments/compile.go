package arguments

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	// MaxBytes bounds the memory of one request's schemas together.
	MaxBytes = 32 << 20
	// What a JSON token and an instruction of a regular expression count for, once compiled.
	tokenBytes, instructionBytes = 192, 128
	maxPatternBytes              = 2048
)

// ErrTooLarge means that the schemas are past [MaxBytes].
var ErrTooLarge = errors.New("the schemas are too large together; offer fewer tools, or simpler ones")

// Compiler compiles the schemas of one request.
type Compiler struct {
	Bytes int64 // the memory that they take so far

	root    any
	targets map[string]*Schema // by reference
	depth   int
	err     error
}

// Compile reads a schema of draft 7 or later. An empty one admits no arguments at all.
func (c *Compiler) Compile(schema []byte) (*Schema, error) {
	if len(schema) == 0 {
		schema = []byte(`{"additionalProperties": false}`)
	}
	tokens, err := CountTokens(schema)
	if !c.take(len(schema)+tokenBytes*tokens) || err != nil {
		return nil, cmp.Or(c.err, err)
	}
	c.root, c.targets = nil, map[string]*Schema{}
	if err := json.Unmarshal(schema, &c.root); err != nil {
		return nil, fmt.Errorf("is not valid JSON: %.300w", err)
	}
	compiled := c.target("#")
	return compiled, c.err
}

func (c *Compiler) take(bytes int) bool {
	if c.Bytes += int64(bytes); c.Bytes > MaxBytes {
		c.err = cmp.Or(c.err, ErrTooLarge)
	}
	return c.err == nil
}

func (c *Compiler) fail(format string, args ...any) {
	c.err = cmp.Or(c.err, fmt.Errorf(format, args...))
}

// target compiles what a reference points at, once.
func (c *Compiler) target(ref string) *Schema {
	if known := c.targets[ref]; known != nil {
		return known
	}
	target := &Schema{}
	c.targets[ref] = target
	fragment, err := url.PathUnescape(strings.TrimPrefix(ref, "#"))
	pointer := jsontext.Pointer(fragment)
	if err != nil || !strings.HasPrefix(ref, "#") || !pointer.IsValid() {
		c.fail("the $ref %.100q must point into this schema, as #/$defs/NAME does; nothing is fetched", ref)
		return target
	}
	found := c.root
	for token := range pointer.Tokens() {
		object, _ := found.(map[string]any)
		list, _ := found.([]any)
		found = object[token]
		if i, err := strconv.Atoi(token); err == nil && i >= 0 && i < len(list) {
			found = list[i]
		}
	}
	if found == nil {
		c.fail("the $ref %.100q points at nothing", ref)
		return target
	}
	*target = *c.schema(found)
	return target
}

func (c *Compiler) schema(value any) *Schema {
	compiled := &Schema{}
	if c.depth++; c.depth > maxDepth {
		c.fail("has schemas more than %d deep", maxDepth)
	}
	defer func() { c.depth-- }()
	object, isObject := value.(map[string]any)
	switch {
	case !c.take(tokenBytes), value == true:
	case value == false:
		compiled.rules = []rule{func(*work, any) *mismatch { return must("be left out", missing{}) }}
	case !isObject:
		c.fail("has %s where a schema belongs", show(value))
	default:
		n := &node{Compiler: c, keywords: object}
		for _, keyword := range []string{"$dynamicRef", "$recursiveRef", "unevaluatedProperties", "unevaluatedItems"} {
			if object[keyword] != nil {
				c.fail("has %s, which is not supported; use $ref, additionalProperties or items", keyword)
			}
		}
		n.values()
		n.numbers()
		n.texts()
		n.lists()
		n.objects()
		n.combinations()
		compiled.rules = n.rules
	}
	return compiled
}

// node is one schema while it is compiled.
type node struct {
	*Compiler
	keywords map[string]any
	rules    []rule
}

// keyword returns a keyword's value, if the schema has it. Null counts as leaving it out.
func keyword[T any](n *node, name string) (T, bool) {
	value, ok := n.keywords[name].(T)
	if !ok && n.keywords[name] != nil {
		n.fail("%s cannot be %s", name, show(n.keywords[name]))
	}
	return value, ok
}

// add adds a rule for the values of one type, which admits all others.
func add[T any](n *node, check func(w *work, value T) *mismatch) {
	n.rules = append(n.rules, func(w *work, value any) *mismatch {
		if value, ok := value.(T); ok {
			return check(w, value)
		}
		return nil
	})
}

// sub returns nil if the schema lacks the keyword.
func (n *node) sub(name string) *Schema {
	if n.keywords[name] == nil {
		return nil
	}
	return n.schema(n.keywords[name])
}

func (n *node) subs(name string) (all []*Schema) {
	list, _ := keyword[[]any](n, name)
	for _, item := range list {
		all = append(all, n.schema(item))
	}
	return all
}

func (n *node) names(keyword string, value any) (names []string) {
	list, ok := value.([]any)
	for _, item := range list {
		name, isName := item.(string)
		names, ok = append(names, name), ok && isName
	}
	if !n.take(16*len(names)) || (!ok && value != nil) {
		n.fail("%s must be a list of names", keyword)
	}
	return names
}

// pattern is a regular expression, with the size of its program.
type pattern struct {
	*regexp.Regexp
	size int
}

// pattern returns nil for one that Go cannot compile, such as a lookahead. Common libraries write those, so it is no error.
func (c *Compiler) pattern(text string) *pattern {
	if len(text) > maxPatternBytes {
		c.fail("has a pattern of more than %d bytes", maxPatternBytes)
	}
	if c.err != nil {
		return nil
	}
	parsed, err := syntax.Parse(text, syntax.Perl)
	if err != nil {
		return nil
	}
	size := instructions(parsed)
	if !c.take(size * instructionBytes) {
		return nil
	}
	return &pattern{regexp.MustCompile(text), size}
}

// instructions is roughly how many the expression compiles to. It is known before they take any memory.
func instructions(parsed *syntax.Regexp) int {
	size := 2 + len(parsed.Rune)/2
	for _, sub := range parsed.Sub {
		size += instructions(sub)
	}
	return size * max(1, parsed.Min, parsed.Max)
}

func (p *pattern) matches(w *work, text string) bool {
	return w.spend(1+len(text)*p.size/16) && p.MatchString(text)
}
