package main

import (
	"fmt"
	"strconv"
	"strings"
)

// number gives about three significant digits.
func number(value float64) string {
	decimals := 0
	if value < 10 {
		decimals = 2
	} else if value < 100 {
		decimals = 1
	}
	return strconv.FormatFloat(value, 'f', decimals, 64)
}

func (b *bench) table(title string, heading []string, rows [][]string) {
	if !b.ok() || len(rows) == 0 {
		return
	}
	fmt.Printf("\n### %s\n\n| %s |\n|%s\n", title, strings.Join(heading, " | "), strings.Repeat("---|", len(heading)))
	for _, row := range rows {
		fmt.Printf("| %s |\n", strings.Join(row, " | "))
	}
}

func (b *bench) latencyTable(title string, ways []way, samples []sample) {
	var rows [][]string
	for i, w := range ways {
		rows = append(rows, []string{w.name, number(samples[i].median()), number(samples[i].percentile(99))})
	}
	b.table(fmt.Sprintf("%s (%d samples)", title, len(samples[0])), []string{"Way", "p50, ms", "p99, ms"}, rows)
}

func (b *bench) rateTable(title string, names []string, samples []sample) {
	var rows [][]string
	for i, name := range names {
		rows = append(rows, []string{name, number(samples[i].median()), number(samples[i].percentile(1)) + " to " + number(samples[i].percentile(100))})
	}
	b.table(title, []string{"Way", "Programs a second", "Range"}, rows)
}

func (b *bench) atMost(figure string, measured, must, aim float64) {
	b.target(figure, "≤ ", measured, must, aim, func(bound float64) bool { return measured <= bound })
}

func (b *bench) atLeast(figure string, measured, must, aim float64) {
	b.target(figure, "≥ ", measured, must, aim, func(bound float64) bool { return measured >= bound })
}

// target adds a row to the last table. An aim of zero is none.
func (b *bench) target(figure, sign string, measured, must, aim float64, reaches func(float64) bool) {
	verdict, aimText := "MISSED", ""
	if reaches(must) {
		verdict = "met"
	}
	if aim != 0 {
		aimText = fmt.Sprint(sign, aim)
		if reaches(aim) {
			verdict = "aim met"
		}
	}
	b.targets = append(b.targets, []string{figure, number(measured), fmt.Sprint(sign, must), aimText, verdict})
}
