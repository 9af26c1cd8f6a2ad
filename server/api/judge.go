package api

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/blast-radius-zero/brz/sandbox"
)

// The limits on one request to judge.
const (
	MaxJudgePrograms  = 1000
	MaxJudgeTests     = 5000     // in one problem
	MaxJudgeRuns      = 100_000  // programs times tests
	MaxJudgeCodeBytes = 16 << 20 // of all the programs and checkers
)

// JudgeRequest is the body of POST /v1/judge.
type JudgeRequest struct {
	Problem
	Problems      []Problem `json:"problems,omitempty" schema:"max=1000" doc:"Several problems, in place of the fields of one. They share containers."`
	Profile       string    `json:"profile,omitzero" doc:"One of those in /v1/info; the first if not given."`
	MaxWaitMS     *Whole    `json:"max_wait_ms,omitzero" schema:"min=1,max=60000" doc:"The longest wait for the first slot, in a deeper queue than the default's."`
	StreamResults bool      `json:"stream_results,omitzero" doc:"With events: send each result only as a judgement event, and keep none for the answer."`
}

// Problem is a [sandbox.Problem] as JSON.
type Problem struct {
	Programs         []string `json:"programs,omitempty" schema:"min=1,max=1000" doc:"The code of each, up to 1 MiB."`
	Tests            []Test   `json:"tests,omitempty" schema:"min=1,max=5000"`
	Compare          string   `json:"compare,omitzero" schema:"enum=lines|tokens|exact" doc:"lines, the default, ignores whitespace at the ends of lines and of the text; tokens ignores all of it between words."`
	Tolerance        float64  `json:"tolerance,omitzero" doc:"With tokens: a number may differ from the expected one by this much, absolutely or relatively."`
	Checker          string   `json:"checker,omitzero" doc:"Python that decides in place of compare. It gets input.txt, expected.txt and output.txt, and accepts by exiting 0."`
	StopOnFailure    *bool    `json:"stop_on_failure,omitzero" schema:"default=true" doc:"After a program's first failure, its later tests are skipped."`
	TimeoutMS        *Whole   `json:"timeout_ms,omitzero" schema:"min=1" doc:"For each run, as in /v1/execute."`
	CPULimitMS       *Whole   `json:"cpu_limit_ms,omitzero" schema:"min=1" doc:"For each run, as in /v1/execute."`
	MemoryLimitBytes *Whole   `json:"memory_limit_bytes,omitzero" schema:"min=1" doc:"For each run, as in /v1/execute."`
	Buffered         *bool    `json:"buffered,omitzero" schema:"default=true" doc:"Output is buffered as under plain python3 main.py."`
}

// Test is a [sandbox.Test] as JSON.
type Test struct {
	Stdin          string  `json:"stdin,omitzero"`
	ExpectedStdout *string `json:"expected_stdout,omitzero" doc:"It never enters a judged program's container. With a checker it may be left out."`
	Code           string  `json:"code,omitzero" doc:"In place of expected_stdout. It runs after the program, in its globals, and must reach its end."`
}

// NewProblem encodes a problem but for its tests, which may be too large to have at once: see [NewTest].
func NewProblem(p sandbox.Problem) Problem {
	problem := Problem{
		Programs: p.Programs, Compare: string(p.Compare), Tolerance: p.Tolerance, Checker: p.Checker,
		TimeoutMS: wholeMS(p.Timeout), CPULimitMS: wholeMS(p.CPULimit), MemoryLimitBytes: optional(Whole(p.MemoryLimit)),
	}
	if p.RunAllTests {
		problem.StopOnFailure = new(false)
	}
	if p.Unbuffered {
		problem.Buffered = new(false)
	}
	return problem
}

// NewTest encodes a test that has been loaded.
func NewTest(t sandbox.Test) Test {
	test := Test{Stdin: t.Stdin, Code: t.Code}
	if t.Code == "" || t.ExpectedStdout != "" {
		test.ExpectedStdout = &t.ExpectedStdout
	}
	return test
}

// Parse decodes the judging. The sandbox checks it against its profile when it runs.
func (r JudgeRequest) Parse() (judging sandbox.Judging, err error) {
	problems := []Problem{r.Problem}
	if len(r.Problems) > 0 {
		if problems = r.Problems; !reflect.ValueOf(r.Problem).IsZero() {
			return judging, invalid("problems", "with these, give programs, tests, limits and the rest in each problem, and not beside them")
		}
	}
	waits, err := ExecuteRequest{Waits: Waits{MaxWaitMS: r.MaxWaitMS}}.Parse()
	if err != nil {
		return judging, err
	}
	judging = sandbox.Judging{Profile: r.Profile, MaxWait: waits.MaxWait}
	var programs, runs, codeBytes int
	for i, p := range problems {
		problem, err := p.Parse()
		if len(p.Programs) == 0 {
			err = invalid("programs", `give at least one, such as ["print(input())"]`)
		}
		if input, ok := errors.AsType[*sandbox.InputError](err); ok && len(r.Problems) > 0 {
			input.Field = fmt.Sprintf("problems[%d].%s", i, input.Field)
		}
		if err != nil {
			return judging, err
		}
		judging.Problems = append(judging.Problems, problem)
		programs, runs, codeBytes = programs+len(p.Programs), runs+len(p.Programs)*len(p.Tests), codeBytes+len(p.Checker)
		for _, code := range p.Programs {
			codeBytes += len(code)
		}
	}
	const advice = "; send fewer programs in each request"
	switch {
	case programs > MaxJudgePrograms:
		err = tooLarge("programs", "there are %d, and the limit is %d"+advice, programs, MaxJudgePrograms)
	case runs > MaxJudgeRuns:
		err = tooLarge("programs", "times their tests they make %d runs, and the limit is %d"+advice, runs, MaxJudgeRuns)
	case codeBytes > MaxJudgeCodeBytes:
		err = tooLarge("programs", "with the checkers they have %d bytes, and the limit is %d"+advice, codeBytes, MaxJudgeCodeBytes)
	}
	return judging, err
}

// Parse decodes the problem.
func (p Problem) Parse() (sandbox.Problem, error) {
	limits, err := Program{Input: Input{TimeoutMS: p.TimeoutMS, CPULimitMS: p.CPULimitMS, MemoryLimitBytes: p.MemoryLimitBytes}}.Parse()
	problem := sandbox.Problem{
		Programs: p.Programs, Compare: sandbox.Comparison(p.Compare), Tolerance: p.Tolerance, Checker: p.Checker,
		RunAllTests: p.StopOnFailure != nil && !*p.StopOnFailure, Unbuffered: p.Buffered != nil && !*p.Buffered,
		Timeout: limits.Timeout, CPULimit: limits.CPULimit, MemoryLimit: limits.MemoryLimit,
	}
	if len(p.Tests) > MaxJudgeTests {
		return problem, tooLarge("tests", "there are %d, and the limit is %d; judge them in parts", len(p.Tests), MaxJudgeTests)
	}
	for i, test := range p.Tests {
		switch hasCode, hasOutput := test.Code != "", test.ExpectedStdout != nil; {
		case hasCode && hasOutput:
			return problem, invalid(fmt.Sprintf("tests[%d].code", i), "give code or expected_stdout, not both")
		case !hasCode && !hasOutput && p.Checker == "":
			return problem, invalid(fmt.Sprintf("tests[%d]", i), "give stdin and expected_stdout, or code")
		}
		problem.Tests = append(problem.Tests, sandbox.Test{Stdin: test.Stdin, ExpectedStdout: orZero(test.ExpectedStdout), Code: test.Code})
	}
	return problem, err
}

// JudgeResponse answers POST /v1/judge.
type JudgeResponse struct {
	Results        []Judgement `json:"results" doc:"One for each program, in order, problem after problem."`
	CleanupSuccess bool        `json:"cleanup_success"`
}

// JudgementEvent is sent as soon as a program, and those before it, have been judged.
type JudgementEvent struct {
	Index int `json:"index" doc:"The program's place among the results, from 0."`
	Judgement
}

// Judgement is a [sandbox.Judgement] as JSON.
type Judgement struct {
	Passed  *bool        `json:"passed" doc:"Whether it passed every test. It is null if there is an error."`
	Tests   []TestResult `json:"tests"`
	Failure *Result      `json:"failure,omitzero" doc:"The run of the first test that it failed, with no files and about 1 KiB of each text."`
	Error   *Error       `json:"error,omitzero" doc:"Why a test is not_judged: the checker or brz failed, and not the program."`
}

// TestResult is a [sandbox.TestResult] as JSON.
type TestResult struct {
	Verdict sandbox.Verdict `json:"verdict"`
	*RunSummary
	CheckerRuns []RunSummary `json:"checker_runs,omitempty"`
}

// RunSummary is a [sandbox.RunSummary] as JSON.
type RunSummary struct {
	Status          sandbox.Status `json:"status"`
	DurationMS      float64        `json:"duration_ms"`
	QueuedMS        float64        `json:"queued_ms"`
	CPUMS           float64        `json:"cpu_ms"`
	PeakMemoryBytes int64          `json:"peak_memory_bytes"`
	Container       string         `json:"container"`
	Image           string         `json:"image"`
}

// verdicts lists the judge's own, and every status of a run that failed.
func verdicts() []sandbox.Verdict {
	all := []sandbox.Verdict{
		sandbox.VerdictPassed, sandbox.VerdictWrongAnswer, sandbox.VerdictIncomplete, sandbox.VerdictSkipped, sandbox.VerdictNotJudged,
	}
	for _, status := range statuses {
		if status != sandbox.StatusOK {
			all = append(all, sandbox.Verdict(status))
		}
	}
	return all
}

// NewJudgement encodes a judgement.
func NewJudgement(j sandbox.Judgement) Judgement {
	judgement := Judgement{Passed: &j.Passed, Tests: make([]TestResult, len(j.Tests))}
	if j.Err != nil {
		judgement.Passed, judgement.Error = nil, ErrorOf(j.Err)
	}
	if j.Failure != nil {
		judgement.Failure = new(NewResult(*j.Failure))
	}
	summary := func(r sandbox.RunSummary) RunSummary {
		return RunSummary{r.Status, measured(r.Duration), measured(r.Queued), measured(r.CPU), r.PeakMemory, r.Container, r.Image}
	}
	for i, test := range j.Tests {
		if judgement.Tests[i].Verdict = test.Verdict; test.Run.Status != "" {
			judgement.Tests[i].RunSummary = new(summary(test.Run))
		}
		for _, run := range test.CheckerRuns {
			judgement.Tests[i].CheckerRuns = append(judgement.Tests[i].CheckerRuns, summary(run))
		}
	}
	return judgement
}

// Parse decodes a judgement, and refuses one that no sandbox could have given.
func (j Judgement) Parse() (judgement sandbox.Judgement, err error) {
	summary := func(r RunSummary) sandbox.RunSummary {
		err = cmp.Or(err, checkResult(sandbox.Result{Status: r.Status, PeakMemory: r.PeakMemoryBytes, Container: r.Container, Image: r.Image}))
		return sandbox.RunSummary{
			Status: r.Status, Duration: duration(r.DurationMS), Queued: duration(r.QueuedMS), CPU: duration(r.CPUMS),
			PeakMemory: r.PeakMemoryBytes, Container: r.Container, Image: r.Image,
		}
	}
	known, allPassed, someNotJudged := verdicts(), len(j.Tests) > 0, false
	for _, test := range j.Tests {
		if !slices.Contains(known, test.Verdict) {
			return judgement, fmt.Errorf("%.40q is not a verdict", test.Verdict)
		}
		allPassed, someNotJudged = allPassed && test.Verdict == sandbox.VerdictPassed, someNotJudged || test.Verdict == sandbox.VerdictNotJudged
		result := sandbox.TestResult{Verdict: test.Verdict}
		if test.RunSummary != nil {
			result.Run = summary(*test.RunSummary)
		}
		for _, run := range test.CheckerRuns {
			result.CheckerRuns = append(result.CheckerRuns, summary(run))
		}
		judgement.Tests = append(judgement.Tests, result)
	}
	if judgement.Passed = orZero(j.Passed); judgement.Passed != allPassed || someNotJudged != (j.Error != nil) {
		return judgement, errors.New("a judgement does not agree with its tests' verdicts")
	}
	if j.Error != nil {
		judgement.Err = j.Error
	}
	if j.Failure != nil && err == nil {
		judgement.Failure = new(sandbox.Result)
		*judgement.Failure, err = j.Failure.Parse()
	}
	return judgement, err
}
