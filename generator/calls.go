package generator

import (
	"cmp"
	"encoding/json"
	"html"
	"maps"
	"slices"
	"strings"
)

// This file finds code in tool calls. brz offers none through the API, but a model trained on them calls one anyway.
// A call of one of the program's own tools is never taken for that, whatever its arguments hold.

// codeKeys are the names of the argument that holds the code, the likeliest first.
var codeKeys = []string{"code", "python", "python_code", "source_code", "script", "program", "source", "cell", "input", "command", "content"}

const (
	codeTags   = `(?:code|python|py|python[_-]code|run[_-](?:code|python)|execute(?:[_-](?:i?python|code))?|tool_code|code_interpreter|program)`
	answerTags = `(?:answer|final_answer|response|solution)`
	// maxJSON bounds the places in a reply that are tried as JSON, since each try may read to its end.
	maxJSON = 32
)

var (
	codeKey = `(?:` + strings.Join(codeKeys, "|") + `)`
	// codeStart is a tag that code follows. The plain ones do not count in mid-sentence.
	codeStart = newMarks(
		`(?:^|[>:])\s*(?:<`+codeTags+`(?: [^<>]*)?>|\[PYTHON\])`,
		`<[^<>\s]*param(?:eter)?(?: +name)?=["']?`+codeKey+`\b[^<>]*>`, // Claude, Qwen, DeepSeek, MiniMax
		`<arg_key>`+codeKey+`</arg_key>(?:\s*<arg_value>)?`,            // GLM
		`<\|open\|>argument key="`+codeKey+`"[^<>]*<\|sep\|>`,          // Kimi
		`\b`+codeKey+`:<\|"\|>`,                                        // Gemma
		`<\|python_tag\|>`,                                             // Llama
		`\bto=python\b.{0,60}?<\|message\|>`,                           // harmony
	)
	// innerStart may stand between that tag and the code.
	innerStart = lazy(`^\s*(?:<arg_value>|<code(?: [^<>]*)?>|<!\[CDATA\[)`)
	// codeEnd is any closing tag or special token. Outside a string none of them is Python.
	codeEnd = newMarks(`(?:\]\]>\s*)?</[^<>\s]+>|^\s*\]\]>\s*$|<[|｜][^<>\s]+[|｜]>|\[/PYTHON\]`)
	// A reply's answer may have marks of its own around it, which say nothing of what it is.
	answerStart = lazy(`(?i)^\s*(?:<` + answerTags + `>|<\|open\|>response<\|sep\|>|<\|(?:(?:start|begin_of|content)_(?:text|box|` + answerTags + `)|message_model)\|>)`)
	answerEnd   = newMarks(`(?:</` + answerTags + `>|<\|close\|>\w+|<[|｜][^<>\s]+[|｜]>|<end_of_turn>|<turn\|>|</s>|\[END FINAL RESPONSE\])+\s*$`)

	entity     = lazy(`&(lt|gt|quot|amp|apos|#\d+|#x\w+);`)
	jsonStart  = lazy(`\{\s*("|$)`)
	jsonString = lazy(`(?s)"(?:[^"\\]|\\.)*"`)
	namesPy    = lazy(`(?i)python|\bpy\b`)
	otherTool  = lazy(`(?i)bash|shell|terminal|javascript|sql|search`)
	// pythonCall is a call that is written as Python: its tool, the argument's name, a raw mark and the string.
	pythonCall = lazy(`(?m)(?:^|[>\[,]) *(?:print\()?([\w.]*(?:run|exec|python|code|interpreter)\w*)\(\s*(?:\w+ *= *(?:\w+|"\w*"|'\w*'),\s*)*(` + codeKey + `) *= *(r?)` +
		`(?s:"""((?:[^\\]|\\.)*?)"""|'''((?:[^\\]|\\.)*?)'''|"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)')\s*[,)]`)
	// unescaped undoes a Python string's escapes. Those that it leaves mean the same inside the program's own strings.
	unescaped = strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\t`, "\t", `\r`, "\r", `\"`, `"`, `\'`, `'`, "\\\n", "")
	rawInJSON = strings.NewReplacer("\n", `\n`, "\t", `\t`, "\r", `\r`, `\\`, `\\`, `\'`, `'`)
)

// beginTag opens a block that a tag began.
func (d *document) beginTag(tag string) {
	b := &block{lead: d.lead, at: len(d.loose)}
	if namesPy.MatchString(tag) || strings.HasPrefix(d.lead, "<") && namesPy.MatchString(d.lead) {
		b.language = python
	}
	d.open, d.blocks, d.lead = b, append(d.blocks, b), ""
}

// addTagged reads a line of such a block.
func (d *document) addTagged(line string) (rest string) {
	b := d.open
	if len(b.lines) == 0 {
		if at := innerStart.FindStringIndex(line); at != nil {
			return line[at[1]:]
		}
		if fenceStart.MatchString(line) {
			d.open = nil
			return line
		}
		if strings.TrimSpace(line) == "" {
			return ""
		}
	}
	at := d.findOutsideString(codeEnd, line)
	if at == nil {
		d.lex.scan(line)
		b.lines = append(b.lines, line)
		return ""
	}
	b.lines = append(b.lines, line[:at[0]])
	if parse(b.lines, false).have(entity) {
		b.lines = strings.Split(html.UnescapeString(strings.Join(b.lines, "\n")), "\n")
	}
	d.open, d.lex = nil, lexer{}
	if thinkEnd.in(line[at[0]:at[1]]) {
		d.forget()
	}
	return line[at[1]:]
}

// findOutsideString returns the place of the first match in the line that is in no Python string.
func (d *document) findOutsideString(mark marks, line string) []int {
	lex, from := d.lex, 0
	for _, at := range mark.all(line, -1) {
		lex.scan(line[from:at[0]] + " \\") // the backslash keeps a string of one line open
		if from = at[0]; lex.quote == "" || d.naive {
			return at
		}
	}
	return nil
}

// unpackCalls replaces each JSON value or call that holds code, in a block or outside one, with a block of that code.
func (d *document) unpackCalls(own names) {
	var all []*block
	for _, b := range d.blocks {
		text := strings.TrimSpace(strings.Join(b.lines, "\n"))
		value, length := readJSON(text)
		found := blocksInJSON(value, "", own)
		if length < len(text) {
			found = blocksInCalls(text, own)
		}
		if len(found) == 0 {
			all = append(all, b)
			continue
		}
		for _, inner := range found {
			inner.lead, inner.at, inner.quoted = b.lead, b.at, b.quoted
		}
		all = append(all, found...)
	}

	if d.blocks = all; len(all) == 0 {
		text := strings.Join(d.loose, "\n")
		if d.blocks = blocksInCalls(text, own); len(d.blocks) > 0 {
			before, after := pythonCall.FindStringIndex(text)[0], pythonCall.ReplaceAllString(text, "")
			d.loose = []string{text[:before], after[before:]}
			for _, b := range d.blocks {
				b.at = 1
			}
			return
		}
	}
	if !slices.ContainsFunc(d.loose, jsonStart.MatchString) {
		return
	}
	line, tries := 0, 0
	for _, s := range parse(d.loose, true) {
		first := d.loose[line]
		at := jsonStart.FindStringIndex(first)
		if at == nil && strings.TrimSpace(first) == "[" {
			at = []int{0}
		}
		outsidePython := s.kind == prose || s.kind == inert && strings.Contains(s.code, "{")
		if at != nil && outsidePython && tries < maxJSON {
			tries++
			d.blocks = append(d.blocks, d.takeJSON(line, at[0], own)...)
		}
		line += strings.Count(s.text, "\n") + 1
	}
	slices.SortStableFunc(d.blocks, func(a, b *block) int { return cmp.Compare(a.at, b.at) })
}

// blocksInCalls finds the code in calls such as [run(code="...")], unless they are part of a program.
func blocksInCalls(text string, own names) (found []*block) {
	first := pythonCall.FindStringIndex(text)
	if first == nil || parse(strings.Split(text[:first[0]], "\n"), true).count(action) > 0 {
		return nil
	}
	for _, m := range pythonCall.FindAllStringSubmatch(text, maxBlocks+1) {
		if own[m[1]] {
			return nil
		}
		code := strings.Join(m[4:], "")
		if m[3] == "" {
			code = unescaped.Replace(code)
		}
		tool := m[1]
		if m[2] == "code" && !otherTool.MatchString(tool) {
			tool = "python"
		}
		found = append(found, blocksInArgument(code, tool, own)...)
	}
	return found
}

// takeJSON returns the code in the JSON that starts at a place in the loose lines, and blanks those lines if it has any.
func (d *document) takeJSON(line, column int, own names) []*block {
	text := strings.Join(d.loose[line:], "\n")[column:]
	if strings.HasSuffix(strings.TrimSpace(d.loose[line][:column]), "[") {
		text = "[" + text
	}
	value, length := readJSON(text)
	found := blocksInJSON(value, d.loose[line][:column], own)
	for _, b := range found {
		b.at = line
	}
	if len(found) > 0 {
		clear(d.loose[line : line+strings.Count(text[:length], "\n")+1])
	}
	return found
}

// readJSON returns the object or list that a text starts with, or nil, and its length in bytes.
// It forgives what models get wrong in strings: line breaks as they are, and \'.
func readJSON(text string) (value any, length int) {
	if !strings.HasPrefix(text, "{") && !strings.HasPrefix(text, "[") {
		return nil, 0
	}
	for depth := 0; length < len(text); {
		switch text[length] {
		case '"':
			at := jsonString.FindStringIndex(text[length:])
			if at == nil || at[0] > 0 {
				return nil, 0
			}
			length += at[1] - 1
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		}
		if length++; depth == 0 {
			break
		}
	}
	if json.Unmarshal([]byte(jsonString.ReplaceAllStringFunc(text[:length], rawInJSON.Replace)), &value) != nil {
		return nil, 0
	}
	return value, length
}

// blocksInJSON finds the code in a call of the named tool, however deep its arguments lie.
func blocksInJSON(value any, tool string, own names) (found []*block) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			found = append(found, blocksInJSON(item, tool, own)...)
		}
	case map[string]any:
		text := func(key string) string { s, _ := value[key].(string); return s }
		stated := cmp.Or(text("language"), text("lang"))
		if stated != "" && !namesPy.MatchString(stated) || thinkLabel.MatchString(cmp.Or(text("type"), text("name"))) {
			return nil
		}
		named := cmp.Or(text("name"), text("tool_name"), text("tool"), text("action"))
		if own[named] {
			return nil
		}
		tool = cmp.Or(stated, named, tool)
		for _, key := range slices.Concat(codeKeys, []string{"arguments", "action_input"}) {
			if found = blocksInArgument(text(key), tool+" "+key, own); len(found) > 0 {
				return found
			}
		}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if !thinkLabel.MatchString(key) {
				found = append(found, blocksInJSON(value[key], tool, own)...)
			}
		}
	}
	return found
}

// blocksInArgument finds the code in a string that is JSON once more, or Markdown, or the code itself.
func blocksInArgument(text, tool string, own names) []*block {
	text = strings.TrimSpace(text)
	if value, length := readJSON(text); length == len(text) || strings.HasPrefix(text, `{"`) {
		return blocksInJSON(value, tool, own)
	}
	if fenceStart.MatchString(strings.SplitN(text, "\n", 2)[0]) {
		found := readDocument(text, false).blocks
		for _, b := range found {
			b.at = 0
		}
		return found
	}
	b := &block{lines: strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")}
	switch {
	case namesPy.MatchString(tool):
		b.language = python
	case otherTool.MatchString(tool) || !parse(b.lines, false).have(calls):
		return nil
	}
	return []*block{b}
}
