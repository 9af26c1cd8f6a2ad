package sandbox

import (
	"iter"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

// Comparison is a rule for comparing a program's output with the expected text. Empty means [CompareLines].
type Comparison string

// The rules.
const (
	CompareLines  Comparison = "lines"  // equal but for whitespace at the ends of lines and at the end of the text
	CompareTokens Comparison = "tokens" // the same words, with any whitespace between them
	CompareExact  Comparison = "exact"  // the same bytes
)

const whitespace = " \t\r\n\v\f"

// Parts yields the lines or the words of a text, or the whole of it. Two texts are equal by the rule if their parts are.
func (c Comparison) Parts(text string) iter.Seq[string] {
	switch c {
	case CompareExact:
		return func(yield func(string) bool) { yield(text) }
	case CompareTokens:
		return strings.FieldsFuncSeq(text, func(r rune) bool { return r == ' ' || (r >= '\t' && r <= '\r') })
	}
	return func(yield func(string) bool) {
		for line := range strings.SplitSeq(strings.TrimRight(text, whitespace), "\n") {
			if !yield(strings.TrimRight(line, whitespace)) {
				return
			}
		}
	}
}

// matches applies the rule. With a tolerance above zero, parts that are both numbers may differ by that much.
func (c Comparison) matches(output, expected string, tolerance float64) bool {
	if output == expected {
		return true
	}
	next, stop := iter.Pull(c.Parts(output))
	defer stop()
	for want := range c.Parts(expected) {
		if got, found := next(); !found || (got != want && (tolerance == 0 || !isClose(got, want, tolerance))) {
			return false
		}
	}
	_, more := next()
	return !more
}

// decimal matches the words that count as numbers. Go would also read nan, inf, 0x10 and 1_0, which stay words.
var decimal = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?$`)

// maxNumberBytes bounds the work on one number. Python itself prints no integer of more than 4,300 digits unless told to.
const maxNumberBytes = 5000

// isClose reports whether |got - want| <= tolerance * max(1, |want|), for the decimal numbers as they are written.
func isClose(got, want string, tolerance float64) bool {
	if max(len(got), len(want)) > maxNumberBytes || !decimal.MatchString(got) || !decimal.MatchString(want) {
		return false
	}
	// Floats settle nearly every case. Exact fractions settle those at the very edge, or past a float's range.
	a, _ := strconv.ParseFloat(got, 64)
	b, _ := strconv.ParseFloat(want, 64)
	allowed := tolerance * max(1, math.Abs(b))
	if rounding := 1e-14 * (math.Abs(a) + math.Abs(b) + allowed); math.Abs(a-b)+rounding < allowed && !math.IsInf(rounding, 0) {
		return true
	}
	exact := func(text string) *big.Rat {
		number, _ := new(big.Rat).SetString(text) // it has matched decimal, or is a finite float
		return number
	}
	gap, scale := exact(got), exact(want)
	gap.Abs(gap.Sub(gap, scale))
	if one := big.NewRat(1, 1); scale.Abs(scale).Cmp(one) < 0 {
		scale = one
	}
	return gap.Cmp(scale.Mul(scale, exact(strconv.FormatFloat(tolerance, 'g', -1, 64)))) <= 0
}
