package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"
	"time"
)

// Judge runs programs on tests. [Sandbox] and the HTTP client are Judges; [JudgeOf] finds one behind an interface.
type Judge interface {
	// Judge yields a judgement for each program of each problem, in order. An error is the last thing that it yields.
	Judge(ctx context.Context, judging Judging) iter.Seq2[Judgement, error]
}

// Judging is one call of a [Judge]. Its problems share containers, so many in one call are faster than a call for each.
type Judging struct {
	Problems []Problem
	Profile  string        // empty means the first on offer
	MaxWait  time.Duration // for the first run: see [Program.MaxWait]
}

// Problem is some programs, and the tests that each of them must pass.
type Problem struct {
	Programs []string // the text of each main.py
	Tests    []Test

	Compare Comparison
	// Tolerance, with [CompareTokens], lets a number differ from the expected one by this much, absolutely or relatively.
	Tolerance float64
	// Checker is Python that decides in place of Compare. It finds input.txt, expected.txt and output.txt in /work, and
	// accepts by exiting 0. It has the profile's own limits, and never shares a container with a judged program.
	Checker string
	// RunAllTests goes on after a program's first failure, where its later tests would be [VerdictSkipped].
	RunAllTests bool

	// These are the limits of each run, as in a [Program].
	Timeout, CPULimit time.Duration
	MemoryLimit       int64
	// Unbuffered runs the programs as `python3 -u main.py`, which makes printing slower.
	Unbuffered bool
}

// Test has Stdin and ExpectedStdout, or else Code.
type Test struct {
	Stdin          string
	ExpectedStdout string // it never enters a judged program's container
	// Code runs after the program, in its globals, and must reach its end.
	// It shares the program's process, so it stops accidents and not a program that sets out to cheat.
	Code string

	// Load, if set, is called for the test each time that it is needed, perhaps from several goroutines.
	// So large tests can wait on disk.
	Load func() (Test, error)
}

// Loaded returns the test itself, or what its Load gives.
func (t Test) Loaded() (Test, error) {
	if t.Load != nil {
		return t.Load()
	}
	return t, nil
}

// Verdict is how a program did on one test: one of those below, or the [Status] of a run that failed.
type Verdict string

// The verdicts that are not a run's status.
const (
	VerdictPassed      Verdict = "passed"
	VerdictWrongAnswer Verdict = "wrong_answer"
	VerdictIncomplete  Verdict = "incomplete" // it exited with 0 before the end of the test's code
	VerdictSkipped     Verdict = "skipped"    // the test was not run, since an earlier one did not pass
	VerdictNotJudged   Verdict = "not_judged" // the checker or brz failed: see [Judgement.Err]
)

// Judgement is how one program did.
type Judgement struct {
	Passed bool // every test has [VerdictPassed]
	Tests  []TestResult
	// Failure is the run of the first test that the program failed, or nil. It has no files, and about
	// 1 KiB each of stdout, stderr, message and traceback. Its Hint has what a checker printed.
	Failure *Result
	// Err says why a test has [VerdictNotJudged]. That is no failure of the program's, so do not score it as one.
	// For a broken checker it is an [InputError].
	Err error
}

// TestResult is how one program did on one test.
type TestResult struct {
	Verdict     Verdict
	Run         RunSummary   // zero if the test was skipped, or brz could not make the run
	CheckerRuns []RunSummary // a second one tried a checker that crashed on the expected output
}

// RunSummary is the part of a [Result] that is kept for every run of a judging.
type RunSummary struct {
	Status                Status
	Duration, Queued, CPU time.Duration
	PeakMemory            int64
	Container, Image      string
}

// JudgeOf returns the backend as a [Judge]. If it is none, the judge yields [errors.ErrUnsupported].
func JudgeOf(backend any) Judge {
	if judge, ok := backend.(Judge); ok {
		return judge
	}
	return noJudge{}
}

type noJudge struct{}

func (noJudge) Judge(context.Context, Judging) iter.Seq2[Judgement, error] {
	return func(yield func(Judgement, error) bool) {
		yield(Judgement{}, fmt.Errorf("%w: this backend does not judge", errors.ErrUnsupported))
	}
}

// Validate returns an [*InputError] for the first thing in the judging that the profile refuses. [Sandbox.Judge] calls it.
func (j Judging) Validate(profile Profile) error {
	for i, problem := range j.Problems {
		if err := problem.validate(profile); err != nil && len(j.Problems) > 1 {
			return within(fmt.Sprintf("problems[%d]", i), err)
		} else if err != nil {
			return err
		}
	}
	return Program{Code: emptyProgram, MaxWait: j.MaxWait}.Validate(profile)
}

func (p Problem) validate(profile Profile) error {
	switch {
	case len(p.Tests) == 0:
		return invalid("tests", "give at least one, since with none every program would pass")
	case !slices.Contains([]Comparison{"", CompareLines, CompareTokens, CompareExact}, p.Compare):
		return invalid("compare", "must be lines, tokens or exact, and not %.40q", p.Compare)
	case p.Tolerance < 0 || math.IsNaN(p.Tolerance) || math.IsInf(p.Tolerance, 0):
		return invalid("tolerance", "must be 0 or more, such as 1e-6")
	case p.Checker != "" && p.Tolerance > 0:
		return invalid("tolerance", "a checker does the comparing; give one or the other")
	case p.Tolerance > 0 && p.Compare != CompareTokens:
		return invalid("tolerance", `needs compare to be "tokens"`)
	case p.Checker != "" && strings.TrimSpace(p.Checker) == "":
		return invalid("checker", "is blank, and would accept every output")
	case len(p.Checker) > MaxCodeBytes:
		return tooLarge("checker", "%d bytes is over the limit of %s", len(p.Checker), FormatSize(MaxCodeBytes))
	}
	for i, code := range p.Programs {
		if len(code) > MaxCodeBytes {
			return tooLarge(fmt.Sprintf("programs[%d]", i), "%d bytes is over the limit of %s", len(code), FormatSize(MaxCodeBytes))
		}
	}
	for i, test := range p.Tests {
		test, err := test.Loaded()
		if err = cmp.Or(err, test.validate(profile, p.Checker != "")); err != nil {
			return within(fmt.Sprintf("tests[%d]", i), err)
		}
	}
	return cmp.Or(refuseIdle("checker", p.Checker), p.program("", Test{}).Validate(profile))
}

func (t Test) validate(profile Profile, hasChecker bool) error {
	switch {
	case t.Code != "" && t.ExpectedStdout != "":
		return invalid("code", "give code or expected_stdout, not both")
	case t.Code != "" && strings.TrimSpace(t.Code) == "":
		return invalid("code", "is blank, and would test nothing")
	case int64(len(t.Code)) > profile.Files:
		return tooLarge("code", "%d bytes is over the limit of %s in the profile %q", len(t.Code), FormatSize(profile.Files), profile.Name)
	case int64(len(t.ExpectedStdout)) > profile.Output && !hasChecker:
		return tooLarge("expected_stdout", "has %d bytes, and a program may print only %s in the profile %q; choose a larger profile",
			len(t.ExpectedStdout), FormatSize(profile.Output), profile.Name)
	}
	return cmp.Or(refuseIdle("code", t.Code), Program{Code: emptyProgram, Stdin: t.Stdin}.Validate(profile))
}

// within puts the name of the part that has the field before an [InputError]'s.
func within(part string, err error) error {
	if input, ok := errors.AsType[*InputError](err); ok {
		return &InputError{Field: part + "." + input.Field, Reason: input.Reason, TooLarge: input.TooLarge}
	}
	return err
}
