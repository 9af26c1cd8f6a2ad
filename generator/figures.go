package generator

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// This file finds the figures in an answer that no step printed. A model that has run some code may still work
// out the rest in its head, or make it up.

const (
	maxFigures = 200 // of an answer, that are checked
	maxNamed   = 3
)

// figure is a number, with or without commas between thousands, that is not part of a word.
var figure = lazy(`\b(\d{1,3}(,\d{3})+|\d+)(\.\d+)?([eE][-+]?\d+)?`)

// scales let 0.125 stand behind "12.5%", and 1250000 behind "1.25 million".
var scales = []float64{1, 100, 1e-3, 1e-6, 1e-9}

// unsupported returns the first few of the answer's figures that are in none of the sources, however rounded.
// It passes over whole numbers up to 20, which count the items of a list or a table's rows.
func unsupported(answer string, sources ...string) (missing []string) {
	var known []float64
	for _, source := range sources {
		// A comma may also part two cells.
		for _, written := range figure.FindAllString(source+"\n"+strings.ReplaceAll(source, ",", " "), -1) {
			known = append(known, valueOf(written))
		}
	}
	for _, at := range figure.FindAllStringIndex(answer, maxFigures) {
		written := answer[at[0]:at[1]]
		found := isAmong(written, known)
		if start := len(strings.TrimRight(answer[:at[0]], "0123456789.,")); !found {
			local := localFigure.FindString(answer[start:])
			found = start+len(local) >= at[1] && isAmong(swapMarks.Replace(local), known)
		}
		if !found && !slices.Contains(missing, written) && len(missing) < maxNamed {
			missing = append(missing, head(written, 30))
		}
	}
	return missing
}

var (
	// localFigure is a number as much of Europe writes it: 1.234,5.
	localFigure = lazy(`^\d+(\.\d{3})*(,\d+)?`)
	swapMarks   = strings.NewReplacer(".", "", ",", ".")
)

func isAmong(written string, known []float64) bool {
	value := valueOf(written)
	_, decimals, _ := strings.Cut(written, ".")
	if decimals == "" && value <= 20 {
		return true
	}
	unit := math.Pow10(-len(decimals)) // of its last digit, which may have been rounded
	for digits := strings.ReplaceAll(written, ",", ""); decimals == "" && strings.HasSuffix(digits, "0") && len(digits) > 2; digits = digits[:len(digits)-1] {
		unit *= 10 // "about 4,200"
	}
	return slices.ContainsFunc(known, func(source float64) bool {
		return slices.ContainsFunc(scales, func(scale float64) bool { return math.Abs(source*scale-value) <= unit*0.5001 })
	})
}

func valueOf(written string) float64 {
	value, _ := strconv.ParseFloat(strings.ReplaceAll(written, ",", ""), 64) // one that is too large is infinite
	return value
}
