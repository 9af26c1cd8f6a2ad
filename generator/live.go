package generator

import (
	"io"
	"strings"
)

// liveCode passes on the code in a reply while the reply is arriving. It cannot take back what it
// has sent, so it sends only the first block at once: whether a later one runs is known at the end.
// It differs from the program if the model withdraws that block, or reveals that it was thinking.
type liveCode struct {
	out  io.Writer
	doc  document
	line strings.Builder // the line that is arriving
	done int             // how much of that line is dealt with
	sent strings.Builder

	source  *block          // where the last code came from; nil for code with no fence
	margin  int             // the indentation of its first line
	held    strings.Builder // a statement that is rewritten if it turns out to be the last: see withEcho
	holding bool
	started bool
	stopped bool // the rest is left to finish
	breaks  int  // the line ends that are owed before more code
	err     error
}

// add takes the next piece of the reply.
func (l *liveCode) add(piece string) error {
	if l.out == nil {
		return nil
	}
	for {
		text, rest, ended := strings.Cut(piece, "\n")
		l.line.WriteString(text)
		if !ended {
			l.sendPart()
			return l.err
		}
		l.endLine()
		piece = rest
	}
}

// sendPart sends the start of a line of a Python block, once it can be no fence or shell command.
func (l *liveCode) sendPart() {
	line := l.line.String()
	if b := l.doc.open; b == nil || b.language != python || b.fence == "" {
		return
	}
	if l.done == 0 {
		head := strings.TrimSpace(line[:min(len(line), 80)])
		if head == "" || !l.started && head[0] == '#' || strings.ContainsAny(head[:1], "`~!%$<>.") || !strings.ContainsAny(head, "(=#:") || !l.wanted(line[:min(len(line), 80)]) {
			return
		}
	}
	end := len(line)
	if at := strings.IndexAny(line[l.done:], "`\r"); at >= 0 {
		end = l.done + at
	}
	l.send(l.doc.open, line[:end], l.doc.lex.midStatement())
}

// wanted reports whether a line of the open block is the program's.
func (l *liveCode) wanted(line string) bool {
	b := l.doc.open
	if l.stopped || l.doc.lex.midStatement() {
		return !l.stopped && l.started && l.source == b
	}
	if shellLine.MatchString(line) && l.started && len(indentOf(line)) > l.margin {
		l.stopped = true // it may become a pass
	}
	if shellLine.MatchString(line) || prompt.MatchString(line) || b != nil && len(b.lines) > 0 && prompt.MatchString(b.lines[0]) {
		return false
	}
	_, outline := new(lexer).scan(line)
	kind := classify(outline)
	switch {
	case l.started && b == nil && l.source == nil && kind == prose:
		l.stopped = true
		return false
	case l.started:
		return l.source == b && (b != nil || len(l.doc.blocks) == 0)
	case b != nil && kind == blank && isQuoting(head(line, 200)):
		l.stopped = true // its first comment says that it is wrong
		return false
	case b == nil && kind == action && (strings.HasPrefix(l.doc.lead, "#") || strings.HasSuffix(l.doc.lead, `"""`)):
		l.stopped = true // the program began with a comment, which might have been a heading
		return false
	case b == nil:
		return len(l.doc.blocks) == 0 && kind == action && !l.quoting() && !answerEnd.in(line)
	}
	return b.fence != "" && !b.quoted && !b.call && !l.quoting() && (b.language == python || b.language == untagged && kind == action)
}

// quoting reports whether the code that is arriving was introduced as a quotation.
func (l *liveCode) quoting() bool {
	lead := l.doc.lead
	if b := l.doc.open; b != nil {
		lead = b.lead
	}
	return isQuoting(lastSentence(wording([]string{lead})))
}

func (l *liveCode) endLine() {
	line := strings.TrimSuffix(l.line.String(), "\r")
	b, wanted := l.doc.open, l.done > 0 || l.wanted(line)
	lines := &l.doc.loose
	if b != nil {
		lines = &b.lines
	}
	before, inside := len(*lines), l.doc.lex.midStatement()
	l.doc.add(line)
	if wanted && len(*lines) > before {
		l.send(b, (*lines)[before], inside)
		l.breaks++
	} else if !l.started && l.doc.hasCodeFrom(line) {
		l.stopped = true
	}
	l.line.Reset()
	l.done = 0
}

// hasCodeFrom reports whether the line just read ended in code, after a fence or a mark.
func (d *document) hasCodeFrom(line string) bool {
	lines := d.loose
	if d.open != nil {
		lines = d.open.lines
	}
	if len(lines) == 0 {
		return false
	}
	last := lines[len(lines)-1]
	return last != line && strings.HasSuffix(line, last) && parse([]string{last}, false)[0].kind == action
}

// send writes what is new of a line, which may be inside a statement that began earlier.
func (l *liveCode) send(from *block, line string, inside bool) {
	if len(line) <= l.done {
		return
	}
	text := line[l.done:]
	if l.done == 0 {
		if !l.started {
			l.started, l.breaks, l.margin = true, 0, len(indentOf(line))
		}
		text = outdent(line, l.margin)
		if s := parse([]string{text}, false)[0]; !inside && s.kind != blank {
			l.write(l.held.String())
			l.held.Reset()
			l.holding = !binds.MatchString(s.outline) && !prints.MatchString(s.code) && !effect.MatchString(s.outline)
		}
		text = strings.Repeat("\n", l.breaks) + text
	}
	l.source, l.done, l.breaks = from, len(line), 0
	if l.holding {
		l.held.WriteString(text)
	} else {
		l.write(text)
	}
}

func (l *liveCode) write(text string) {
	if l.err == nil && text != "" {
		l.sent.WriteString(text)
		_, l.err = io.WriteString(l.out, text)
	}
}

// finish sends what is missing of the code that was extracted in the end.
func (l *liveCode) finish(code string) error {
	if rest, ok := strings.CutPrefix(code, l.sent.String()); ok && l.out != nil {
		l.write(rest)
	}
	return l.err
}
