package judgefile

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
)

// Score counts results.
type Score struct {
	Samples  int
	problems int // in their file, with samples or without
	tasks    map[string]tally
	verdicts map[sandbox.Verdict]int
	hints    map[string]int // brz's advice on failures that may be the profile's fault
}

type tally struct{ samples, passed, notJudged int }

func (s *Score) add(task string, r *result) {
	if s.Samples++; s.tasks == nil {
		s.tasks, s.verdicts, s.hints = map[string]tally{}, map[sandbox.Verdict]int{}, map[string]int{}
	}
	t := s.tasks[task]
	switch t.samples++; r.Verdict {
	case sandbox.VerdictPassed:
		t.passed++
	case sandbox.VerdictNotJudged:
		t.notJudged++
	}
	s.tasks[task] = t
	s.verdicts[r.Verdict]++
	f := r.Failure
	if f == nil || f.Hint == "" {
		return
	}
	isCheckers := f.Status == sandbox.StatusOK && slices.ContainsFunc(r.Tests, func(t api.TestResult) bool { return len(t.CheckerRuns) > 0 })
	if !isCheckers && (s.hints[f.Hint] > 0 || len(s.hints) < maxWarnings) {
		s.hints[f.Hint]++
	}
}

// NotJudged returns how many samples have no verdict, because a checker or brz failed.
func (s Score) NotJudged() int { return s.verdicts[sandbox.VerdictNotJudged] }

// String reads like "5 samples of 2 problems: 1 error, 4 passed".
func (s Score) String() string {
	var counts []string
	for _, verdict := range slices.Sorted(maps.Keys(s.verdicts)) {
		counts = append(counts, fmt.Sprint(s.verdicts[verdict], " ", verdict))
	}
	return fmt.Sprintf("%s of %s: %s", plural(s.Samples, "sample"), plural(len(s.tasks), "problem"), strings.Join(counts, ", "))
}

func plural(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprint(count, " ", noun)
}

// Report returns a line for each k, after anything that a reader of those should know.
// With no ks, it has the usual ones for which every problem has enough samples.
func (s Score) Report(ks []int) (lines []string) {
	for _, hint := range slices.Sorted(maps.Keys(s.hints)) {
		lines = append(lines, fmt.Sprintf("%s failed with this hint: %s", plural(s.hints[hint], "sample"), hint))
	}
	if len(s.tasks) < s.problems {
		lines = append(lines, fmt.Sprintf("only %d of the %d problems have samples, and the score is of those", len(s.tasks), s.problems))
	}
	fewest := s.Samples
	for _, t := range s.tasks {
		fewest = min(fewest, t.samples)
	}
	if len(ks) == 0 {
		ks = slices.DeleteFunc([]int{1, 5, 10, 100}, func(k int) bool { return k > fewest })
	}
	for _, k := range ks {
		var least, most float64
		for _, t := range s.tasks {
			least, most = least+passAtK(t.samples, t.passed, k), most+passAtK(t.samples, t.passed+t.notJudged, k)
		}
		switch tasks := float64(len(s.tasks)); {
		case k > fewest:
			lines = append(lines, fmt.Sprintf("there is no score for k = %d, since a problem has only %s", k, plural(fewest, "sample")))
		case s.NotJudged() > 0:
			lines = append(lines, fmt.Sprintf("pass@%d: between %.6f and %.6f, with %d not judged", k, least/tasks, most/tasks, s.NotJudged()))
		default:
			lines = append(lines, fmt.Sprintf("pass@%d: %.6f", k, least/tasks))
		}
	}
	return lines
}

// passAtK is the chance that k of the samples, drawn at random, include one that passed: 1 - C(samples-passed, k) / C(samples, k).
func passAtK(samples, passed, k int) float64 {
	allFail := 1.0
	for drawn := range min(k, samples) {
		allFail *= float64(max(0, samples-passed-drawn)) / float64(samples-drawn)
	}
	return 1 - allFail
}
