package generator

import (
	"io"
	"strings"
)

// liveCode passes on the code in a reply while the reply is arriving. It cannot take back what
// it has sent, so for an odd reply it may differ from what extract makes of the whole.
type liveCode struct {
	out  io.Writer
	doc  document
	line strings.Builder // the line that is arriving
	done int             // how much of that line is dealt with
	sent strings.Builder

	source *block // where the last code came from; nil for code with no fence
	margin int    // the indentation of its first line
	breaks int    // the line ends that are owed before more code
	err    error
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
	if b := l.doc.open; b == nil || b.language != python || b.quoted {
		return
	}
	if l.done == 0 {
		head := strings.TrimSpace(line[:min(len(line), 80)])
		if head == "" || strings.ContainsAny(head[:1], "`~!%$<>.") || !strings.ContainsAny(head, "(=#:") || !l.wanted(line[:min(len(line), 80)]) {
			return
		}
	}
	end := len(line)
	if at := strings.IndexAny(line[l.done:], "`\r"); at >= 0 {
		end = l.done + at
	}
	l.send(l.doc.open, line[:end])
}

// wanted reports whether a line of the open block is the program's.
func (l *liveCode) wanted(line string) bool {
	b := l.doc.open
	if l.doc.lex.midStatement() {
		return l.source == b
	}
	if shellLine.MatchString(line) || prompt.MatchString(line) || b != nil && len(b.lines) > 0 && prompt.MatchString(b.lines[0]) {
		return false
	}
	_, outline := new(lexer).scan(line)
	started := l.sent.Len() > 0
	switch {
	case b == nil:
		return len(l.doc.blocks) == 0 && (classify(outline) == action || started && classify(outline) != prose)
	case b.language == python:
		return l.source == b || !started || !outputLabel.MatchString(b.lead)
	}
	return l.source == b || b.language == untagged && !started && classify(outline) == action
}

func (l *liveCode) endLine() {
	line := strings.TrimSuffix(l.line.String(), "\r")
	b, wanted := l.doc.open, l.done > 0 || l.wanted(line)
	lines := &l.doc.loose
	if b != nil {
		lines = &b.lines
	}
	before := len(*lines)
	l.doc.add(line)
	if wanted && len(*lines) > before {
		l.send(b, (*lines)[before])
		l.breaks++
	}
	l.line.Reset()
	l.done = 0
}

// send writes what is new of a line.
func (l *liveCode) send(from *block, line string) {
	if len(line) <= l.done {
		return
	}
	text := line[l.done:]
	if l.done == 0 {
		switch {
		case l.sent.Len() == 0:
			l.breaks, l.margin = 0, len(indentOf(line))
		case from != l.source:
			l.breaks, l.margin = 2, len(indentOf(line))
		}
		text = strings.Repeat("\n", l.breaks) + outdent(line, l.margin)
	}
	l.source, l.done, l.breaks = from, len(line), 0
	l.write(text)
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
