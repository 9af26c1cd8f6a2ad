package generator

import (
	"strings"
)

// language is what a fence's tag says of its block.
type language int

const (
	untagged language = iota
	python
	markdown
	foreign
)

// block is the lines between two fences or tags, or those of a string in JSON.
type block struct {
	language language
	lead     string // the line of prose before it
	at       int    // how many of the document's loose lines come before it
	fence    string // empty if it has none
	tag      string // the language that its fence names
	quoted   bool   // it stands in a block quote
	call     bool   // its tag says that it may be a tool call, with the code in a string
	lines    []string
}

// document splits a reply into blocks and the rest, a line at a time, and drops the thinking.
type document struct {
	blocks []*block
	loose  []string // the lines outside blocks

	open     *block
	lead     string
	lex      lexer
	thinking bool
	// thoughtFences counts the open blocks, from one that is labelled as thinking inwards.
	thoughtFences int
	// naive lets a fence end a string: the second reading of a reply that left one open.
	naive bool
}

const (
	pythonTags = `i?python[\d.]*(?:-repl|-console)?|py[23]?|pycon|python_?code|tool_code`
)

var (
	fenceStart = lazy("^([ \t>]*(?:[-*+] +|\\d+[.)] +)?)(`{3,}|~{3,})(.*)$")
	lateFence  = lazy("(?i)^(.*?)(`{3,})( *(?:" + pythonTags + ")(?: *| .*```.*))$|^(.*: *)(`{3,})(\\w* *)$")
	pythonTag  = lazy(`(?i)^[{. ]*(?:language-)?(?:` + pythonTags + `|[\w/-]+\.py)(?:$|[\s:,{}])`)
	fenceTag   = lazy(`^ ?([a-z][a-z0-9]*|Python3?)$`)
	attribute  = lazy(`^\s*(title|file|filename|name|linenums|hl_lines)=`)
	blockQuote = lazy(`^[ \t]*> ?`)
)

func readDocument(text string, naive bool) *document {
	doc := &document{naive: naive}
	for line := range strings.SplitSeq(text, "\n") {
		doc.add(strings.TrimSuffix(line, "\r"))
	}
	if doc.lex.quote != "" && !naive {
		return readDocument(text, true)
	}
	return doc
}

// maxPieces bounds the fences and tags that one line is searched for.
const maxPieces = 32

// add reads one line. A fence or a tag may end in mid-line, and leave a rest to read.
func (d *document) add(line string) {
	for range maxPieces {
		switch {
		case d.thinking:
			line = d.addThought(line)
		case d.thoughtFences > 0:
			d.addThoughtFence(line)
			return
		case d.open != nil && d.open.fence == "":
			line = d.addTagged(line)
		case d.open != nil:
			line = d.addFenced(line)
		default:
			line = d.addLoose(line)
		}
		if line = strings.TrimLeft(line, " \t"); line == "" {
			return
		}
	}
}

func (d *document) addLoose(line string) (rest string) {
	inString := d.lex.quote != "" && !d.naive
	inBrackets := d.lex.depth > 0
	if at := d.findOutsideString(answerEnd, line); at != nil && !thinkStart.in(line) && !thinkEnd.in(line) && !codeStart.in(line) {
		line = line[:at[0]]
	}
	code, outline := d.lex.scan(line)
	marked := strings.Contains(code, "```") || thinkStart.in(code) || thinkEnd.in(code) || strings.HasPrefix(code, "[PYTHON]")
	if inString || !marked && !strings.HasPrefix(strings.TrimSpace(line), "~~~") && (inBrackets || classify(outline) != prose) {
		d.keep(line)
		return ""
	}
	d.lex = lexer{}

	start, end, tag := findMark(thinkStart, line, true), findMark(thinkEnd, line, true), codeStart.first(line)
	switch {
	case start != nil && (end == nil || start[0] < end[0]) && (tag == nil || start[0] <= tag[0]) && !toolChannel.MatchString(line[start[1]:]):
		d.thinking = true
		return line[start[1]:]
	case end != nil && (tag == nil || end[0] <= tag[0]):
		d.forget()
		return line[end[1]:]
	case tag != nil && !fenceStart.MatchString(line):
		d.keep(line[:tag[0]])
		d.beginTag(line[:tag[1]])
		return line[tag[1]:]
	}
	if at := answerStart.FindStringIndex(line); at != nil {
		return line[at[1]:]
	}
	if m := fenceStart.FindStringSubmatch(line); m != nil {
		return d.begin(m[1], m[2], m[3])
	}
	if m := lateFence.FindStringSubmatch(line); m != nil {
		d.keep(m[1] + m[4])
		return d.begin("", m[2]+m[5], m[3]+m[6])
	}
	d.keep(line)
	return ""
}

func (d *document) keep(line string) {
	d.loose = append(d.loose, line)
	if strings.TrimSpace(line) != "" {
		d.lead = tail(line, 200)
	}
}

// begin opens a block. Code may follow the fence or its tag on the same line.
func (d *document) begin(prefix, fence, info string) (rest string) {
	if info = strings.TrimSpace(info); thinkLabel.MatchString(info) {
		d.thoughtFences = 1
		return ""
	}
	d.open = &block{language: foreign, lead: d.lead, at: len(d.loose), fence: fence, quoted: strings.Contains(prefix, ">")}
	d.blocks, d.lead = append(d.blocks, d.open), ""
	d.open.tag = fenceTag.FindString(info)
	tag := pythonTag.FindString(info)
	rest = info[len(tag):]
	code, _, closed := strings.Cut(rest, fence)
	_, outline := new(lexer).scan(code)
	switch {
	case tag != "":
		d.open.language, d.open.call = python, strings.Contains(tag, "tool_code")
		if closed || strings.HasSuffix(tag, " ") && classify(outline) == action && !attribute.MatchString(rest) {
			return rest
		}
	case info == "" || strings.EqualFold(info, "code"):
		d.open.language = untagged
	case closed || classify(outline) == action && !strings.Contains(outline, "="):
		d.open.language = untagged
		return rest
	case strings.EqualFold(info, "markdown") || strings.EqualFold(info, "md"):
		d.open.language = markdown
	}
	return ""
}

func (d *document) addFenced(line string) (rest string) {
	b := d.open
	if b.quoted {
		line = blockQuote.ReplaceAllString(line, "")
	}
	trimmed := strings.TrimSpace(line)
	afterFence := strings.TrimLeft(trimmed, b.fence[:1])
	if b.language == foreign || b.language == markdown {
		if strings.HasPrefix(trimmed, b.fence) && afterFence == "" {
			d.open = nil
			return ""
		}
		if b.language == foreign && strings.HasPrefix(trimmed, b.fence) && pythonTag.MatchString(afterFence) {
			d.open = nil
			return line
		}
		b.lines = append(b.lines, line)
		return ""
	}

	// Outside a string no fence is Python, so one of any length ends the block.
	if strings.HasPrefix(trimmed, b.fence[:3]) && (d.lex.quote == "" || d.naive) {
		d.open, d.lex = nil, lexer{}
		if fenceTag.MatchString(afterFence) {
			return line // the next block starts, and this one was never closed
		}
		return afterFence
	}
	code, _ := d.lex.scan(line)
	if at := thinkEnd.first(line); at != nil && b.language == python && thinkEnd.in(code) && strings.ContainsAny(line[at[0]:at[1]], "<[◁") {
		d.forget()
		return line[at[1]:]
	}
	if at := strings.LastIndex(line, "```"); at >= 0 && strings.Contains(code, "```") {
		b.lines = append(b.lines, strings.TrimRight(line[:at], "` "))
		d.open, d.lex = nil, lexer{}
		return line[at+3:]
	}
	b.lines = append(b.lines, line)
	return ""
}
