package terminal

import (
	"regexp"
	"strings"
)

var plainWord = regexp.MustCompile(`^[A-Za-z0-9_@%+=:,./-]+$`)

// Command writes words so that a shell reads them back, on one line unless a word has a line break.
func Command(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		if quoted[i] = word; !plainWord.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(Escape(word, "\n\t"), "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
