package generator

import (
	"slices"
	"strings"
)

var (
	// effect is a call that is made for what it does. What it returns, such as a count of bytes or a chart's axes, is no answer.
	effect = lazy(`^(plt|pyplot|matplotlib|sns|fig|ax|axs|axes|shutil|subprocess|logging|logger|unittest|doctest|pytest)\b.*\)$|\.plot\b|` +
		`(^|\.)(p?print\w*|display|show|save\w*|dump|write\w*|to_(csv|excel|parquet|pickle|sql)|hist|boxplot|info|close|flush|commit|execute\w*|fit|` +
		`system|_?exit|kill|abort|sleep|start|append|extend|update|sort|shuffle|seed|set_\w+|exec)\(\)$`)
	noValue = lazy(`^(pass|break|continue|None|\.\.\.)$|^@|:|/ *0$`) // 1 / 0 is a way to raise
	returns = lazy(`\breturn\b(.*)`)
	noData  = lazy(`^\s*(0|1|None|True|False)?\s*$`) // what a function returns to say how it went
)

// withEcho makes a program print its last expression, as the notebook that the model had in mind
// would. It leaves alone a value that the program prints already.
func withEcho(code string) string {
	lines := strings.Split(code, "\n")
	all := parse(lines, false)
	end := len(all)
	for end > 0 && all[end-1].kind == blank {
		end--
	}
	if end == 0 || indentOf(all[end-1].text) != "" || opensSuite.MatchString(all[end-1].outline) {
		return code
	}
	lead, last := cutLastPart(all[end-1].text)
	before := slices.Concat(all[:end-1], parse(strings.Split(lead, "\n"), false))
	if !mayEcho(last) || isOpen(last) || isShown(last, before) {
		return code
	}
	all[end-1].text = lead + "_ = " + last.text + "\nif _ is not None:\n    print(_)"
	texts := make([]string, len(all))
	for i, s := range all {
		texts[i] = s.text
	}
	return strings.Join(texts, "\n")
}

// cutLastPart splits a line of statements after its last semicolon.
func cutLastPart(text string) (lead string, last statement) {
	var lex lexer
	cut, read := 0, 0
	for line := range strings.Lines(text) {
		if lex.scan(strings.TrimSuffix(line, "\n")); lex.afterSemicolon > 0 {
			cut = read + lex.afterSemicolon
		}
		read += len(line)
	}
	cut += len(indentOf(text[cut:]))
	return text[:cut], parse(strings.Split(text[cut:], "\n"), false)[0]
}

// isOpen reports whether a statement lacks its end, which Python should report as the model wrote it.
func isOpen(s statement) bool {
	var lex lexer
	for line := range strings.SplitSeq(s.text, "\n") {
		lex.scan(line)
	}
	return lex.midStatement()
}

// mayEcho reports whether a statement is an expression that may be meant for its value.
func mayEcho(s statement) bool {
	outline := strings.TrimSpace(s.outline)
	return s.kind != blank && s.kind != broken && !notPython.MatchString(keyword.ReplaceAllString(prefixed.ReplaceAllString(outline, `""`), "~")) &&
		!binds.MatchString(s.outline) && !noValue.MatchString(outline) && !effect.MatchString(outline) && !statements{s}.have(prints) &&
		!strings.HasPrefix(s.text, `"""`) && !strings.HasPrefix(s.text, "'''")
}

// isShown reports whether the program has printed the expression's value by the time that it has evaluated it.
func isShown(last statement, before statements) bool {
	used := references(last.code)
	if len(used) == 0 && !formatted.MatchString(last.code) {
		return before.have(prints) // sample output
	}
	text, _, _ := strings.Cut(last.text, " #")
	for _, s := range slices.Backward(before) {
		if s.kind != blank && !prints.MatchString(s.code) {
			break
		}
		for _, around := range [][2]string{{"print(", ")"}, {"print(", ","}, {", ", ")"}, {", ", ","}, {"{", "}"}, {"{", ":"}} {
			if strings.Contains(s.text, around[0]+strings.TrimSpace(text)+around[1]) {
				return true
			}
		}
	}
	if !strings.HasSuffix(strings.TrimSpace(last.outline), ")") {
		return false
	}
	return slices.ContainsFunc(unitsOf(before.String()), func(u unit) bool {
		return u.isDefinition() && len(u.defines) > 0 && slices.Contains(used, u.defines[0]) && keepsNothingBack(u)
	})
}

// keepsNothingBack reports whether a function returns no more than what it prints, and how it went.
func keepsNothingBack(function unit) bool {
	printed := names{}
	for _, s := range function.statements {
		if prints.MatchString(s.code) {
			printed.add(references(s.code + " " + strings.Join(field.FindAllString(s.text, -1), " "))...)
		}
	}
	return !slices.ContainsFunc(function.statements, func(s statement) bool {
		m := returns.FindStringSubmatch(s.code)
		return m != nil && !noData.MatchString(m[1]) && !printed.hasAny(references(m[1]))
	})
}
