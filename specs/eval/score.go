package main

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// question is one of those that questions.py writes. Its answer is the Word, or else the Number.
type question struct {
	Name, File, Prompt string
	Number             float64
	Word               string
	Rivals             []string // the wrong answers that a Word has
}

func (q question) expected() string {
	if q.Word != "" {
		return q.Word
	}
	return strconv.FormatFloat(q.Number, 'f', -1, 64)
}

// numeral finds numbers, with or without commas between thousands, and not the digits in a word such as "float64" or "5xx".
var numeral = regexp.MustCompile(`-?\b(\d{1,3}(,\d{3})+|\d+)(\.\d+)?\b`)

// accepts reports whether the text gives the right answer and no other, so that printing a whole table earns nothing.
func (q question) accepts(text string) bool {
	if q.Word != "" {
		names := func(word string) bool {
			return regexp.MustCompile(`(?i)\b` + regexp.QuoteMeta(word) + `\b`).MatchString(text)
		}
		return names(q.Word) && !slices.ContainsFunc(q.Rivals, names)
	}
	found := numeral.FindAllString(text, -1)
	return len(found) > 0 && !slices.ContainsFunc(found, func(written string) bool {
		value, err := strconv.ParseFloat(strings.ReplaceAll(written, ",", ""), 64)
		return err != nil || math.Abs(value-q.Number) >= 0.005
	})
}
