package generator

import (
	"slices"
	"strings"
)

// This file finds the names that a piece of Python defines and those that it needs, which is how
// a step that builds on another is told from a program that stands alone.

type names map[string]bool

func (n names) add(list ...string) {
	for _, name := range list {
		n[name] = true
	}
}

func (n names) hasAny(list []string) bool {
	return slices.ContainsFunc(list, func(name string) bool { return n[name] })
}

var (
	word       = lazy(`[\pL\pN_]+`)
	reference  = lazy(`(\.\s*)?(` + identifier + `)(=[^=])?`) // with what makes it an attribute or a keyword argument
	formatted  = lazy(`(?i)\b(f|fr|rf)""`)
	field      = lazy(`\{[^{}:]+`)
	imports    = lazy(`^\s*(?:from +\S+ +)?import +([^;]*)`)
	definition = lazy(`^\s*(?:async +)?(?:def|class) +(` + identifier + `)`)
	assignment = lazy(`^\s*((?:[\pL\pN_, *()]+=)+)[^=]|^\s*(` + identifier + `) *:[^=]+=[^=]`)
	binder     = lazy(`\bfor +([^:]+?) +in\b|\bas +(` + identifier + `)|\blambda\b([^:]*):|(` + identifier + `) *:=`)
	goesOnWith = lazy(`^(else|elif|except|finally)\b`)
)

// unit is a statement at the margin, with all that is indented under it.
type unit struct {
	statements
	defines []string
	needs   []string // the names that it uses before it has set them
}

// isDefinition reports whether the unit is a function or a class, whose body does not run yet.
func (u unit) isDefinition() bool {
	head := u.statements[0].code
	return definition.MatchString(head) || strings.HasPrefix(head, "@")
}

// unitsOf splits code that starts at the margin. Comments and blank lines are left out.
func unitsOf(code string) []unit {
	var units []unit
	decorated := false
	for _, s := range parse(strings.Split(code, "\n"), false) {
		if s.kind == blank {
			continue
		}
		if len(units) == 0 || indentOf(s.text) == "" && !decorated && !goesOnWith.MatchString(s.code) {
			units = append(units, unit{})
		}
		last := &units[len(units)-1]
		last.statements, decorated = append(last.statements, s), strings.HasPrefix(s.code, "@")
	}
	for i := range units {
		units[i].findNames()
	}
	return units
}

func (u *unit) findNames() {
	set := names{}
	for _, s := range u.statements {
		for part := range strings.SplitSeq(s.code, ";") {
			defined, used := namesIn(part)
			for _, m := range binder.FindAllStringSubmatch(part, -1) {
				bound := word.FindAllString(strings.Join(m[1:], " "), -1)
				set.add(bound...)
				defined = append(defined, bound...)
			}
			if formatted.MatchString(part) {
				used = append(used, references(strings.Join(field.FindAllString(s.text, -1), " "))...)
			}
			u.needs = append(u.needs, slices.DeleteFunc(used, func(name string) bool { return set[name] })...)
			set.add(defined...)
			if !u.isDefinition() {
				u.defines = append(u.defines, defined...)
			}
		}
		if m := definition.FindStringSubmatch(s.code); m != nil && indentOf(s.text) == "" {
			u.defines = append(u.defines, m[1])
		}
	}
}

// namesIn reads one simple statement, or the head of a compound one. A function's parameters count as defined.
func namesIn(code string) (defined, used []string) {
	if m := imports.FindStringSubmatch(code); m != nil {
		for item := range strings.SplitSeq(m[1], ",") {
			if words := word.FindAllString(item, -1); slices.Contains(words, "as") {
				defined = append(defined, words[len(words)-1])
			} else {
				defined = append(defined, words[:min(1, len(words))]...)
			}
		}
		return defined, nil
	}
	if definition.MatchString(code) {
		return word.FindAllString(code, -1), nil
	}
	if m := assignment.FindStringSubmatch(code); m != nil && strings.Count(m[1], "(") == strings.Count(m[1], ")") && !strings.HasSuffix(m[1], "*=") {
		return word.FindAllString(m[1]+m[2], -1), references(code[len(m[0])-1:])
	}
	return nil, references(code)
}

// references returns the variables that an expression names.
func references(code string) (used []string) {
	for _, m := range reference.FindAllStringSubmatch(keyword.ReplaceAllString(code, " "), -1) {
		if m[1] == "" && m[3] == "" {
			used = append(used, m[2])
		}
	}
	return used
}

// namesOf returns what some code defines, and what it needs from elsewhere, built-in names included.
func namesOf(units []unit) (defined names, needed []string) {
	defined = names{}
	var later []string // by the time that a function is called
	for _, u := range units {
		if u.isDefinition() {
			later = append(later, u.needs...)
		} else {
			needed = append(needed, defined.lacking(u.needs)...)
		}
		defined.add(u.defines...)
	}
	return defined, append(needed, defined.lacking(later)...)
}

func (n names) lacking(list []string) []string {
	return slices.DeleteFunc(slices.Clone(list), func(name string) bool { return n[name] })
}
