package generator

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// shellLine is a notebook's escape or magic, or a command that installs or starts the program.
	shellLine = regexp.MustCompile(`^\s*(![^=]|%%?[a-z]|\$ |(sudo |uv |python[\d.]* -m )?(pip[\d.]*|conda|apt|apt-get) +(-\S+ +)*install\b|python[\d.]* +\S+\.py\b)`)
	timeMagic = regexp.MustCompile(`^(\s*)%time +`)
	prompt    = regexp.MustCompile(`^\s*(>>>|In \[\d*\]:)( |$)`)
	promptOn  = regexp.MustCompile(`^\s*\.\.\.:?( |$)`)
	ornament  = regexp.MustCompile(`^(-{3,}|\(\pL+ \pL.*\)) *$`) // a rule, or an aside in brackets
	wrapped   = regexp.MustCompile("(?s)^(?:`([^`]+)`|(?:<pre>)?<code>(.*)</code>(?:</pre>)?)$")

	prints  = regexp.MustCompile(`\bp?print *\(|\bstdout\b|\.(show|savefig|displayhook)\(`)
	defines = regexp.MustCompile(`^\s*(import|from|def|class) `)
	calls   = regexp.MustCompile(`[\w)\]]\(|^\s*(import|from|while|raise) `)
	binds   = regexp.MustCompile(`(^|[^=!<>])=[^=]|;|^\s|^(` + compound + `|` + simple + `|print)\b`)

	outputLabel = regexp.MustCompile(`(?i)^\W*((the|this|it|which|expected|sample|example|program|console) )*(outputs?|prints|result)( (is|(will|would|should) be))?\W*$|\b(will|would|should) (output|print|see|get)\W*$`)
	outputHint  = regexp.MustCompile(`(?i)\b(outputs?|prints|printed|gives|returns|shows|see|get)\b`)
	wholeLabel  = regexp.MustCompile(`(?i)\b(complete|full|whole|entire|final|together|combined)\b`)
)

// extract returns the program in a model's reply, or "" if there is none.
func extract(reply string) string {
	doc := readDocument(strings.TrimPrefix(reply, "\ufeff"), false)
	if code := fromBlocks(doc.blocks); code != "" {
		return code
	}
	if code := fromLoose(doc.loose); code != "" {
		return code
	}
	// What is left is a reply wrapped whole in a Markdown block, or a Python block that
	// is none: Python's own complaint about that one gives the model something to mend.
	for _, b := range doc.blocks {
		if b.language == markdown {
			return fromBlocks(readDocument(strings.Join(b.lines, "\n"), false).blocks)
		}
		if body := withoutShell(parse(b.lines, false)); b.language == python && body.count(blank) < len(body) {
			return body.String()
		}
	}
	return ""
}

// The ranks of a block, by how surely it is meant to be run.
const (
	rankTagged = iota
	rankUntagged
	rankTranscript
)

type candidate struct {
	statements
	rank int
	lead string
}

// judge returns a block's Python, if it is not sample output or another language.
func judge(b *block, first bool) (candidate, bool) {
	c := candidate{rank: rankUntagged, lead: b.lead}
	if b.language != python && b.language != untagged {
		return c, false
	}
	lines := b.lines
	if isTranscript(lines) {
		c.rank, lines = rankTranscript, fromTranscript(lines)
	} else if b.language == python {
		c.rank = rankTagged
	}
	c.statements = withoutShell(parse(lines, false))
	if strings.HasPrefix(c.String(), "Traceback (") {
		return c, false
	}
	output := !first && outputLabel.MatchString(b.lead)
	if c.rank == rankTagged {
		return c, c.count(action)+c.count(broken) > 0 && (!output || c.have(prints))
	}
	plain := c.have(prints) || c.have(defines)
	output = output || !plain && (outputLabel.MatchString(b.lead) || !first && outputHint.MatchString(b.lead))
	return c, !output && (c.count(action) > c.count(prose) || plain && c.count(action)+c.count(broken) > c.count(prose))
}

// fromBlocks joins the blocks of the best rank. Lesser ones join them only to supply
// what those lack: definitions, or any output at all.
func fromBlocks(blocks []*block) string {
	var found []candidate
	best := rankTranscript
	for _, b := range blocks {
		if c, ok := judge(b, len(found) == 0); ok {
			found, best = append(found, c), min(best, c.rank)
		}
	}
	printed := slices.ContainsFunc(found, func(c candidate) bool { return c.rank == best && c.have(prints) })
	found = slices.DeleteFunc(found, func(c candidate) bool {
		return c.rank != best && printed && (!c.have(defines) || c.have(prints))
	})
	if n := len(found) - 1; n > 0 && wholeLabel.MatchString(found[n].lead) && repeats(found[n], found[:n]) {
		found = found[n:]
	}
	parts := make([]string, len(found))
	for i, c := range found {
		parts[i] = c.String()
	}
	return strings.Join(parts, "\n\n")
}

// repeats reports whether the whole has all that the steps do.
func repeats(whole candidate, steps []candidate) bool {
	has := map[string]bool{}
	for _, s := range whole.statements {
		has[strings.TrimSpace(s.text)] = true
	}
	return !slices.ContainsFunc(steps, func(step candidate) bool {
		return slices.ContainsFunc(step.statements, func(s statement) bool { return s.kind != blank && !has[strings.TrimSpace(s.text)] })
	})
}

// fromLoose finds code that has no fence, and may have prose around it.
func fromLoose(lines []string) string {
	if m := wrapped.FindStringSubmatch(strings.TrimSpace(strings.Join(lines, "\n"))); m != nil {
		lines = strings.Split(m[1]+m[2], "\n")
	}
	all := parse(lines, true)
	if at := slices.IndexFunc(all, func(s statement) bool { return s.kind == action || prompt.MatchString(s.text) }); at >= 0 && prompt.MatchString(all[at].text) {
		all = parse(fromTranscript(lines), false)
	}
	var kept statements
	margin, amidProse, inOutput := -1, false, false
	for _, s := range withoutShell(all) {
		indent := len(indentOf(s.text))
		switch {
		case s.kind == prose && (margin < 0 || indent <= margin):
			amidProse = true
			inOutput = outputLabel.MatchString(s.text) || inOutput && !strings.HasSuffix(s.text, ":")
			if margin < 0 {
				kept = nil
			}
		case inOutput && margin >= 0:
		case s.kind == inert && (margin < 0 && !strings.Contains(s.outline, `""`) || ornament.MatchString(s.text)):
		default:
			if margin < 0 && (s.kind == action || s.kind == broken) {
				margin, inOutput = indent, false
			}
			kept = append(kept, s)
		}
	}
	// Prose has its formulas, so amid prose an assignment alone makes no program.
	if kept.count(action) == 0 && !kept.have(prints) || amidProse && !kept.have(calls) {
		return ""
	}
	return kept.String()
}

// withoutShell drops the lines that only a shell or a notebook understands.
func withoutShell(all statements) statements {
	var kept statements
	previous := ""
	for _, s := range all {
		switch {
		case timeMagic.MatchString(s.text):
			kept = append(kept, parse([]string{timeMagic.ReplaceAllString(s.text, "$1")}, false)...)
		case !shellLine.MatchString(s.text):
			kept = append(kept, s)
		case opensSuite.MatchString(previous) && strings.HasSuffix(previous, ":"):
			kept = append(kept, statement{text: indentOf(s.text) + "pass", kind: inert})
		}
		if s.kind != blank {
			previous = strings.TrimSpace(s.outline)
		}
	}
	return kept
}

func isTranscript(lines []string) bool {
	at := slices.IndexFunc(lines, func(line string) bool {
		line = strings.TrimSpace(line)
		return line != "" && line[0] != '#' && line[0] != '$'
	})
	return at >= 0 && prompt.MatchString(lines[at])
}

// fromTranscript returns what was typed at an interactive prompt. An expression whose value
// the transcript shows is made to show it.
func fromTranscript(lines []string) []string {
	var code, entry []string
	flush := func(shown bool) {
		if s := parse(entry, false); shown && len(s) == 1 && s[0].kind != blank && !binds.MatchString(s[0].outline) {
			if strings.Contains(s[0].text, "#") {
				entry = append(entry, "")
			}
			entry = []string{`__import__("sys").displayhook(` + strings.Join(entry, "\n") + ")"}
		}
		code, entry = append(code, entry...), nil
	}
	for _, line := range lines {
		if mark := prompt.FindString(line); mark != "" {
			flush(false)
			entry = []string{line[len(mark):]}
		} else if mark := promptOn.FindString(line); mark != "" && entry != nil {
			entry = append(entry, line[len(mark):])
		} else if strings.TrimSpace(line) != "" {
			flush(true)
		}
	}
	flush(false)
	return code
}
