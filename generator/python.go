package generator

import (
	"slices"
	"strings"
)

// This file knows just enough Python to tell it from prose, and to know what is inside a string.

// lexer follows strings and brackets from line to line.
type lexer struct {
	quote     string // the delimiter of the string that is open
	depth     int    // of brackets
	continued bool   // the last line ended in a backslash
	// afterSemicolon is the place after the last line's last semicolon, or 0.
	afterSemicolon int
}

func (l *lexer) midStatement() bool { return l.quote != "" || l.depth > 0 || l.continued }

// scan returns the line without its comment and with its strings emptied, and the outline of
// that: its brackets emptied too. A string that is wrongly left open ends in "?".
func (l *lexer) scan(line string) (code, outline string) {
	var all, outer strings.Builder
	emit := func(text string) {
		all.WriteString(text)
		if l.depth == 0 {
			outer.WriteString(text)
		}
	}
	l.continued, l.afterSemicolon = false, 0
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '\\' && (l.quote != "" || i == len(line)-1):
			i++
			l.continued = i == len(line)
		case l.quote != "":
			if strings.HasPrefix(line[i:], l.quote) {
				i += len(l.quote) - 1
				l.quote = ""
			}
		case c == ';':
			l.afterSemicolon = i + 1
			emit(";")
		case c == '#':
			i = len(line)
		case c == '"' || c == '\'':
			l.quote = line[i : i+1]
			if triple := strings.Repeat(l.quote, 3); strings.HasPrefix(line[i:], triple) {
				l.quote, i = triple, i+2
			}
			emit(`""`)
		case c == '(' || c == '[' || c == '{':
			emit(line[i : i+1])
			l.depth++
		case l.depth > 0 && (c == ')' || c == ']' || c == '}'):
			l.depth--
			emit(line[i : i+1])
		default:
			emit(line[i : i+1])
		}
	}
	if len(l.quote) == 1 && !l.continued {
		l.quote, l.depth = "", 0
		emit("?")
	}
	return all.String(), outer.String()
}

// kind is what a statement looks like.
type kind int

const (
	blank  kind = iota // or a comment
	inert              // could be Python, but does nothing: 120, [1, 2], a docstring
	action             // Python that does something
	broken             // meant as Python, and wrong
	prose
)

const (
	identifier = `[\pL_][\pL\pN_]*`
	compound   = `async|class|def|elif|else|except|finally|for|if|try|while|with`
	simple     = `assert|await|del|from|global|import|nonlocal|raise|return|yield`
)

var (
	keyword   = lazy(`\b(` + compound + `|` + simple + `|and|as|in|is|lambda|not|or)\b|^(match|case|type) `)
	prefixed  = lazy(`(?i)\b[rbfut]{1,2}""|""\w+""`)
	notPython = lazy(strings.Join([]string{
		`[^\pL\pN\pM\s_"()\[\]{}.,:;=+*/%@&|^~<>!-]|!([^=]|$)`, // a character that Python has no use for
		`[\pL\pN_")\]}] +[\pL\pN_]|[\pL_] *"`,                  // two words with nothing between them
		`[\pL)]\.( |$)`,                                        // a full stop
		`^([<>=/%|&^,:;]|\*\*|[-*+] |\d+[.)] )`,                // Markdown
		`^` + identifier + `\(\) *=[^=]`,                       // f(5) = 120
	}, "|"))
	opensSuite    = lazy(`^(` + compound + `|match|case)\b.*:`)
	doesWork      = lazy(`^(` + simple + `)\b.|^@|^print \(|[\pL\pN_)\]]\(|(^|[^=!<>])=[^=]`)
	meantAsCode   = lazy(`^(class|def|elif|print)\b|^[a-z_][\w.\[\], ]*(\(|[-+*/]?=)|^(for|if|while|with) .*[(=<>]`)
	comprehension = lazy(`\w\(.*\bfor\b.*\bin\b|\bprint\(`)
	capitalised   = lazy(`^[\p{Lu}\p{Lo}][^\[]*$`)
)

// classify judges a statement by its outline.
func classify(outline string) kind {
	if outline = strings.TrimSpace(outline); outline == "" {
		return blank
	}
	outline = prefixed.ReplaceAllString(outline, `""`)
	suite := opensSuite.MatchString(outline) && (!strings.HasPrefix(outline, "for ") || strings.Contains(outline, " in"))
	wrong := notPython.MatchString(keyword.ReplaceAllString(outline, "~")) || !suite && strings.HasSuffix(outline, ":")
	switch {
	case wrong && meantAsCode.MatchString(outline):
		return broken
	case wrong:
		return prose
	case suite || doesWork.MatchString(outline):
		return action
	case capitalised.MatchString(outline):
		return prose // "Sorry", "Answer: 120"
	}
	return inert
}

// statement is one logical line.
type statement struct {
	text    string
	code    string // see lexer.scan
	outline string
	kind    kind
}

type statements []statement

// parse groups lines into statements. Amid prose, a bracket or a quote opens nothing.
func parse(lines []string, amidProse bool) statements {
	var all statements
	for i := 0; i < len(lines); {
		var lex lexer
		var code, outline strings.Builder
		start := i
		for i < len(lines) && (i == start || lex.midStatement()) {
			inner, outer := lex.scan(lines[i])
			code.WriteString(inner)
			outline.WriteString(outer)
			if i++; i == start+1 && (shellLine.MatchString(lines[start]) && !lex.continued || amidProse && classify(outer) == prose) {
				break
			}
		}
		s := statement{strings.Join(lines[start:i], "\n"), code.String(), outline.String(), classify(outline.String())}
		if s.kind == inert && comprehension.MatchString(s.code) {
			s.kind = action
		}
		all = append(all, s)
	}
	return all
}

func (s statements) count(k kind) (n int) {
	for _, one := range s {
		if one.kind == k {
			n++
		}
	}
	return n
}

// have reports whether the pattern occurs outside strings and comments.
func (s statements) have(pattern lazyRegexp) bool {
	return slices.ContainsFunc(s, func(one statement) bool { return pattern.MatchString(one.code) })
}

// String returns the source, moved to the left margin.
func (s statements) String() string {
	margin := -1
	var lines []string
	for _, one := range s {
		if width := len(indentOf(one.text)); one.kind != blank && (margin < 0 || width < margin) {
			margin = width
		}
		lines = append(lines, strings.Split(one.text, "\n")...)
	}
	for i, line := range lines {
		lines[i] = outdent(line, max(margin, 0))
	}
	return strings.TrimRight(strings.TrimLeft(strings.Join(lines, "\n"), "\n"), " \t\n")
}

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }

func outdent(line string, margin int) string { return line[min(margin, len(indentOf(line))):] }
