package generator

import (
	"strings"
	"unicode"
)

// head keeps the first bytes of a text, in whole characters.
func head(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}

// tail keeps the last bytes of a text, in whole characters.
func tail(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return "…" + strings.ToValidUTF8(text[len(text)-limit:], "")
}

func headAndTail(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return head(text, limit/2) + "\n" + tail(text, limit/2)
}

func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
}

// fenced puts a text in a Markdown block that nothing in it can close.
func fenced(tag, text string) string {
	longest, run := 2, 0
	for _, r := range text {
		if run++; r != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", longest+1)
	return fence + tag + "\n" + strings.TrimRight(text, "\n") + "\n" + fence
}
