package generator

import (
	"slices"
	"strings"
)

var (
	// shellLine is a notebook's escape or magic, or a command that installs or starts the program.
	shellLine  = lazy(`^\s*(![^=]|%%?[a-z]|\$ |(sudo |uv |python[\d.]* -m )?(pip[\d.]*|conda|apt|apt-get) +(-\S+ +)*install\b|python[\d.]* +\S+\.py\b)`)
	timeMagic  = lazy(`^(\s*)%time +`)
	prompt     = lazy(`^\s*(>>>|In \[\d*\]:)( |$)`)
	promptOn   = lazy(`^\s*\.\.\.:?( |$)`)
	ornament   = lazy(`^(-{3,}|\(\pL+ \pL.*\)) *$`) // a rule, or an aside in brackets
	inlineCode = lazy("^`([^`]+)`$")

	prints  = lazy(`\bp?print *\(|\bstdout\b|\.(show|savefig|displayhook)\(`)
	defines = lazy(`^\s*(import|from|def|class) `)
	calls   = lazy(`[\w)\]]\(|^\s*(import|from|while|raise) `)
	binds   = lazy(`(^|[^=!<>])=[^=]|;|^\s|^(` + compound + `|` + simple + `|print)\b`)

	outputLabel = lazy(`(?i)^\W*((the|this|it|which|expected|sample|example|program|console) )*(outputs?|prints|result)( (is|(will|would|should) be))?\W*$|\b(will|would|should) (output|print|see|get)\W*$`)
	outputHint  = lazy(`(?i)\b(outputs?|prints|printed|gives|returns|shows|see|get)\b`)
)

// extract returns the program in a model's reply, or "" if there is none. The code in tool calls,
// if any is given, is what the model asked to run. The only error is errUnclear.
func extract(reply string, tools names, called ...*block) (string, error) {
	if code, err := fromBlocks(&document{blocks: called}); code != "" || err != nil {
		return code, err
	}
	doc := readDocument(strings.TrimPrefix(reply, "\ufeff"), false)
	doc.unpackCalls(tools)
	if code, err := fromBlocks(doc); code != "" || err != nil {
		return code, err
	}
	if code, err := fromLoose(doc.loose); code != "" || err != nil {
		return code, err
	}
	// What is left is a reply wrapped whole in a Markdown block, a lone expression, or a Python
	// block that is none: Python's own complaint about that one gives the model something to mend.
	var rest []candidate
	for _, b := range slices.Concat(called, doc.blocks) {
		if b.language == markdown {
			return fromBlocks(readDocument(strings.Join(b.lines, "\n"), false))
		}
		body := withoutShell(parse(b.lines, false))
		if b.language == python && body.count(blank) < len(body) && (len(rest) == 0 || !outputLabel.MatchString(b.lead)) {
			rest = append(rest, newCandidate(body.String(), wording([]string{b.lead})))
		}
	}
	return choose(rest, "")
}

// The ranks of a block, by how surely it is meant to be run.
const (
	rankTagged = iota
	rankUntagged
	rankTranscript
)

// judge returns a block's Python and its rank, if it is not sample output or another language.
func judge(b *block, earlier []candidate) (code statements, rank int, ok bool) {
	if b.language != python && b.language != untagged {
		return nil, 0, false
	}
	lines, rank := b.lines, rankUntagged
	if isTranscript(lines) {
		rank, lines = rankTranscript, fromTranscript(lines)
	} else if b.language == python {
		rank = rankTagged
	}
	code = withoutShell(parse(lines, false))
	if strings.HasPrefix(code.String(), "Traceback (") {
		return nil, 0, false
	}
	first := len(earlier) == 0
	output := !first && outputLabel.MatchString(b.lead)
	if rank == rankTagged && code.count(action)+code.count(broken) == 0 { // a bare name is a last step
		return code, rank, code.count(prose) == 0 && !anyShows(earlier) && newCandidate(code.String(), "").buildsOn(earlier...)
	}
	if rank == rankTagged {
		return code, rank, !output || code.have(prints)
	}
	plain := code.have(prints) || code.have(defines)
	output = output || !plain && (outputLabel.MatchString(b.lead) || !first && outputHint.MatchString(b.lead))
	return code, rank, !output && (code.count(action) > code.count(prose) || plain && code.count(action)+code.count(broken) > code.count(prose))
}

// fromBlocks chooses among the blocks of the best rank. Lesser ones count only if they supply
// what those lack, which is definitions or any output at all, or if they correct them.
func fromBlocks(doc *document) (string, error) {
	var found []candidate
	best, read := rankTranscript, 0
	if len(doc.blocks) > maxBlocks {
		return "", errUnclear
	}
	for _, b := range doc.blocks {
		if code, rank, ok := judge(b, found); ok {
			c := newCandidate(code.String(), wording(doc.loose[read:b.at]))
			c.rank, c.quoted = rank, b.quoted
			found, read = append(found, c), b.at
		}
	}
	for _, c := range found {
		if !isQuotation(c, found) {
			best = min(best, c.rank)
		}
	}
	printed := slices.ContainsFunc(found, func(c candidate) bool { return c.rank == best && c.have(prints) })
	found = slices.DeleteFunc(found, func(c candidate) bool {
		return c.rank > best && printed && (!c.have(defines) || c.have(prints)) && !c.isCorrection()
	})
	return choose(found, wording(doc.loose[read:]))
}

// fromLoose finds code that has no fence, and may have prose around it and between its parts.
func fromLoose(lines []string) (string, error) {
	if m := inlineCode.FindStringSubmatch(strings.TrimSpace(strings.Join(lines, "\n"))); m != nil {
		lines = strings.Split(m[1], "\n")
	}
	all := parse(lines, true)
	if at := slices.IndexFunc(all, func(s statement) bool { return s.kind == action || prompt.MatchString(s.text) }); at >= 0 && prompt.MatchString(all[at].text) {
		all = parse(fromTranscript(lines), false)
	}
	var found []candidate
	var kept statements
	var before, after []string // the prose around the part that starts at kept[start]
	start, margin, amidProse, inOutput := 0, -1, false, false
	for _, s := range withoutShell(all) {
		indent := len(indentOf(s.text))
		switch {
		case s.kind == prose && (margin < 0 || indent <= margin):
			amidProse, after = true, append(after, s.text)
			inOutput = outputLabel.MatchString(s.text) || inOutput && !strings.HasSuffix(s.text, ":")
			if margin < 0 {
				kept = nil
			}
		case inOutput && margin >= 0:
		case s.kind == inert && (margin < 0 && !strings.Contains(s.outline, `""`) || ornament.MatchString(s.text)):
		default:
			if margin < 0 && (s.kind == action || s.kind == broken) {
				margin, inOutput, before, after = indent, false, after, nil
			}
			if len(after) > 0 && s.kind != blank && indent == margin && len(found) < maxBlocks {
				found = append(found, newCandidate(kept[start:].String(), wording(before)))
				start, before, after = len(kept), after, nil
			}
			kept = append(kept, s)
		}
	}
	// Prose has its formulas, so amid prose an assignment alone makes no program.
	if kept.count(action) == 0 && !kept.have(prints) || amidProse && !kept.have(calls) {
		return "", nil
	}
	return choose(append(found, newCandidate(kept[start:].String(), wording(before))), wording(after))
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
