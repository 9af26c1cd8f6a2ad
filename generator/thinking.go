package generator

import (
	"slices"
	"strings"
)

// This file knows the marks that chat templates put around a model's thinking. A server normally
// moves the thinking to a field of its own, and leaves the marks in when it does not know them.

const (
	thinkWords = `(?:think(?:ing)?|thoughts?|thought_process|chain_of_thought|reason(?:ing)?|reflection|analysis|scratch_?pad|(?:inner|internal)_monologue)`
	thinkName  = `(?:\w+:)?` + thinkWords + `(?:[:_]\w+)?` // seed:think, mm:think
	quoteMarks = "`\"'"
)

var (
	thinkStart = newMarks(
		`<`+thinkName+`(?: +\w+="[^"<>]*")* *>`,
		`<\|(?:(?:start|begin|begin_of|content)_)?`+thinkWords+`(?:_start)?\|>`, // Cohere, OpenThinker, Inkling
		`(?-i:\[THINK(?:ING)?\])`,                                               // Mistral
		`◁think▷|<\|open\|>think<\|sep\|>`,                                      // Kimi
		`<\|channel>|<unused94>`,                                                // Gemma
		`<\|channel\|>analysis`,                                                 // harmony
		`to=self<\|message\|>`,                                                  // Muse
		`<summary>\s*`+thinkWords+`[^<>]*</summary>`,                            // chat front ends
		`<\|inner_prefix\|>`,                                                    // Apertus
		`^Here (?:is my thought process|are my reasoning steps):`,               // Granite, Apriel
	)
	thinkEnd = newMarks(
		`</`+thinkName+` *>`,
		`<\|(?:(?:end_|end_of_|/)`+thinkWords+`|`+thinkWords+`_end)\|>`,
		`(?-i:\[/THINK(?:ING)?\])`,
		`◁/think▷|<\|close\|>think<\|sep\|>`,
		`<channel\|>|<unused95>`,
		`<\|channel\|>final(?: *<\|constrain\|>\w+)?<\|message\|>|assistantfinal`, // the second has lost its special tokens
		`(?:assistant )?to=user<\|message\|>`,
		`<\|inner_suffix\|>`,
		`^Here is my response:|\[BEGIN FINAL RESPONSE\]`,
	)
	// messageEnd ends thinking that is a message or a section. It ends others too, so alone it says nothing.
	messageEnd = newMarks(`<\|(?:end|eom|end_message)\|>|</details>`)
	// toolChannel is harmony's call of a tool, which may be on the channel of the thinking.
	toolChannel = lazy(`^ +to=(?:python|functions)\b`)
	thinkLabel  = lazy(`(?i)^` + thinkWords + `$`) // of a fence, or a key in JSON
	goesOn      = lazy("^([\"'.,)]|`([^`]|$)| [a-z])")
	amidWords   = lazy(`([\pL>,] |\()$`)
)

// anyOf matches any of the patterns, in either case.
func anyOf(patterns ...string) lazyRegexp {
	return lazy(`(?i)` + strings.Join(patterns, "|"))
}

// marks is a set of a template's marks. Every line is searched for them, so
// a line that can hold none is passed over without the slow search.
type marks struct{ pattern lazyRegexp }

func newMarks(patterns ...string) marks { return marks{anyOf(patterns...)} }

// all returns the places of the first n marks in the line, or of all if n is -1.
func (m marks) all(line string, n int) [][]int {
	hints := []string{"<", "◁", "THINK", "PYTHON]", "RESPONSE]", "]]>", "Here ", "assistantfinal"}
	if !slices.ContainsFunc(hints, func(hint string) bool { return strings.Contains(line, hint) }) {
		return nil
	}
	return m.pattern.FindAllStringIndex(line, n)
}

// first returns the place of the first mark in the line, or nil.
func (m marks) first(line string) []int {
	if found := m.all(line, 1); found != nil {
		return found[0]
	}
	return nil
}

func (m marks) in(line string) bool { return m.first(line) != nil }

// findMark returns the place of the first mark that is used, and not just spoken of. One that is
// spoken of has more of its sentence after it, and stands in quotes or, in prose, amid words.
func findMark(mark marks, line string, inProse bool) []int {
	for _, at := range mark.all(line, maxPieces) {
		before := line[max(0, at[0]-5):at[0]]
		quoted := before != "" && strings.ContainsAny(before[len(before)-1:], quoteMarks) && !strings.HasSuffix(before, "```")
		if !goesOn.MatchString(line[at[1]:]) || !quoted && (!inProse || !amidWords.MatchString(before)) {
			return at
		}
	}
	return nil
}

// addThought skips a line of thinking, up to its end if it has that.
func (d *document) addThought(line string) (rest string) {
	at := findMark(thinkEnd, line, false)
	if end := findMark(messageEnd, line, false); end != nil && (at == nil || end[0] < at[0]) {
		at = end
	}
	if at == nil {
		return ""
	}
	d.thinking = false
	return line[at[1]:]
}

// addThoughtFence skips a line of a block that is labelled as thinking, and may have blocks in it.
func (d *document) addThoughtFence(line string) {
	m := fenceStart.FindStringSubmatch(line)
	switch {
	case m == nil:
	case strings.TrimSpace(m[3]) != "":
		d.thoughtFences++
	default:
		d.thoughtFences--
	}
}

// forget drops all that was read: an end of thinking came whose start was in the chat template.
func (d *document) forget() { *d = document{naive: d.naive} }
