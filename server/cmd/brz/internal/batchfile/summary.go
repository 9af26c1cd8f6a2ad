package batchfile

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
)

// Summary counts results.
type Summary struct {
	Lines, NotRun  int
	judged, passed int
	statuses       map[sandbox.Status]int
}

func (s *Summary) add(result api.BatchResult) {
	s.Lines++
	if result.Result == nil {
		s.NotRun++
		return
	}
	if s.statuses == nil {
		s.statuses = map[sandbox.Status]int{}
	}
	s.statuses[result.Status]++
	if result.Passed != nil {
		s.judged++
		if *result.Passed {
			s.passed++
		}
	}
}

// String reads like "5 lines: 1 error, 3 ok, 1 not run; 2 of 4 passed".
func (s Summary) String() string {
	if s.Lines == 0 {
		return "0 lines"
	}
	var counts []string
	for _, status := range slices.Sorted(maps.Keys(s.statuses)) {
		counts = append(counts, fmt.Sprint(s.statuses[status], " ", status))
	}
	if s.NotRun > 0 {
		counts = append(counts, fmt.Sprint(s.NotRun, " not run"))
	}
	lines := "1 line"
	if s.Lines > 1 {
		lines = fmt.Sprint(s.Lines, " lines")
	}
	text := lines + ": " + strings.Join(counts, ", ")
	if s.judged > 0 {
		text += fmt.Sprintf("; %d of %d passed", s.passed, s.judged)
	}
	return text
}
