package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	// emptyProgram stands for a program with no text, which is a model's answer like any other.
	emptyProgram = "\n"

	// A test's code is a file of its own, and main.py gets one more line that runs it. Were the two texts joined,
	// a program that was cut short could swallow the test. The line uses no name that a program is likely to redefine.
	testFile = "brz_test.py"
	testLine = "\n\n__import__('builtins').exec(__loader__.source_to_code(__loader__.get_data('/work/" + testFile + "'), '/work/" + testFile + "'))\n"

	// excerptBytes is how much of each text a [Judgement.Failure] has.
	excerptBytes = 1 << 10
)

// checkerBugs are the exceptions that no output can cause in a sound checker.
var checkerBugs = []string{
	"SyntaxError", "IndentationError", "TabError", "NameError", "ImportError", "ModuleNotFoundError", "FileNotFoundError", "MemoryError",
}

// testOutcome is what one test adds to a [Judgement].
type testOutcome struct {
	TestResult
	failure *Result
	err     error
}

// program returns the run of some code on a test.
func (p Problem) program(code string, test Test) Program {
	program := Program{
		Code: cmp.Or(code, emptyProgram), Stdin: test.Stdin,
		Timeout: p.Timeout, CPULimit: p.CPULimit, MemoryLimit: p.MemoryLimit, Buffered: !p.Unbuffered,
	}
	if test.Code != "" {
		program.Code = string(readableSource([]byte(code), true)) + testLine
		program.Files = []File{{testFile, readableSource([]byte(test.Code), true)}}
		program.TruncateOutput = true // what it prints does not count
	}
	return program
}

// test runs one program on one test. The checker runs on the same slot, so that no output waits in memory for another.
func (j *judge) test(ctx context.Context, e *entry, test Test) (outcome testOutcome) {
	run := pendingRun{profile: j.profile}
	j.admitting.Lock()
	err := j.admit(ctx, &run, !j.admitted)
	j.admitted = true
	j.admitting.Unlock()
	if err == nil {
		defer j.admission.release(run.claim)
		test, err = test.Loaded()
	}
	if err != nil {
		j.fail(err)
		return outcome
	}

	run.Program = e.problem.program(e.code, test)
	if test.Code == "" {
		run.stderrTail = excerptBytes + 1 // one more, so that the excerpt is marked as cut
	}
	result, err := j.runOnce(ctx, run)
	outcome.Run = summarize(result)
	accepted := true
	switch {
	case err != nil:
	case result.Status != StatusOK:
		outcome.Verdict = Verdict(result.Status)
	case test.Code != "" && !result.Completed:
		outcome.Verdict, result.Hint = VerdictIncomplete, incompleteHint(test)
	case test.Code != "":
	case e.problem.Checker != "":
		c := checking{judge: j, run: run, code: e.problem.Checker, test: test}
		accepted, result.Hint, err = c.check(ctx, result.Stdout)
		outcome.CheckerRuns = c.runs
	default:
		accepted = e.problem.Compare.matches(result.Stdout, test.ExpectedStdout, e.problem.Tolerance)
	}
	switch {
	case err != nil:
		outcome.Verdict, outcome.err = VerdictNotJudged, err
	case outcome.Verdict == "" && accepted:
		outcome.Verdict = VerdictPassed
	default:
		outcome.Verdict, outcome.failure = cmp.Or(outcome.Verdict, VerdictWrongAnswer), excerpts(result)
	}
	return outcome
}

// runOnce makes a run whose claim was granted, and keeps the claim.
func (j *judge) runOnce(ctx context.Context, run pendingRun) (Result, error) {
	out := newOutput(nil, nil)
	c, result, err := j.runInContainer(ctx, run, out)
	if result.Status == StatusKilled && c != nil && isClosed(c.exited) && c.exitCode == killedExit {
		err = unavailable("the container %s was killed from outside; try again", c.name) // a program cannot signal PID 1
	}
	result.Hint = "" // so far it is about files to return, and a judged run returns none
	return j.finish(run.profile, result, out, err)
}

// checking is the work of a checker on one test.
type checking struct {
	*judge
	run  pendingRun // the judged program's, whose claim it uses
	code string
	test Test
	runs []RunSummary
}

// check returns the checker's word on an output, or an error if the checker is at fault.
//
// It rejects by an exit code or a failed assertion. Any other exception may come from a bug, or from
// int("oops") on a wrong output. So it counts as a rejection only if the checker accepts the expected output.
func (c *checking) check(ctx context.Context, output string) (accepted bool, said string, err error) {
	result, err := c.try(ctx, output)
	if err != nil || result.Status == StatusOK {
		return err == nil, "", err
	}
	crash, said := result.Exception, "The checker rejected the output."
	if text := strings.TrimSpace(result.Stdout + result.Stderr); text != "" {
		said += " It printed: " + strings.ToValidUTF8(tail(text), "\uFFFD")
	}
	switch {
	case result.Status != StatusError:
		return false, "", invalid("checker", "it ended with the status %s, and gave no verdict", result.Status)
	case crash == nil || crash.Name == "AssertionError":
		return false, said, nil
	case !slices.Contains(checkerBugs, crash.Name):
		if result, err = c.try(ctx, c.test.ExpectedStdout); err != nil || result.Status == StatusOK {
			return false, said, err
		}
	}
	return false, "", invalid("checker", "it crashed; to reject an output, call sys.exit(1) or fail an assertion\n%s", tail(crash.Traceback))
}

func (c *checking) try(ctx context.Context, output string) (Result, error) {
	run := pendingRun{profile: c.profile, claim: c.run.claim, tenant: tenant{series: c.series, checker: true}, arrived: time.Now()}
	run.Program = Program{Code: c.code, Buffered: true, TruncateOutput: true, Files: []File{
		{"input.txt", []byte(c.test.Stdin)}, {"expected.txt", []byte(c.test.ExpectedStdout)}, {"output.txt", []byte(output)},
	}}
	result, err := c.runOnce(ctx, run)
	if refusal, refused := errors.AsType[*InputError](err); refused {
		return result, tooLarge("checker", "its files do not fit in the profile %q: %s", c.profile.Name, refusal.Reason)
	}
	if err != nil {
		return result, fmt.Errorf("running the checker: %w", err)
	}
	c.runs = append(c.runs, summarize(result))
	return result, nil
}

func summarize(r Result) RunSummary {
	return RunSummary{r.Status, r.Duration, r.Queued, r.CPU, r.PeakMemory, r.Container, r.Image}
}

// excerpts returns the result as a [Judgement.Failure]. It copies what it keeps, so that the rest can be freed.
func excerpts(r Result) *Result {
	r.Stdout, r.Stderr, r.Files, r.FilesOmitted = head(r.Stdout), tail(r.Stderr), nil, nil
	if e := r.Exception; e != nil {
		r.Exception = &Exception{Name: head(e.Name), Message: head(e.Message), Traceback: tail(e.Traceback)}
	}
	return &r
}

func head(text string) string {
	if len(text) <= excerptBytes {
		return strings.Clone(text)
	}
	return string(wholeRunes([]byte(text[:excerptBytes]))) + "[...]"
}

func tail(text string) string {
	if len(text) <= excerptBytes {
		return strings.Clone(text)
	}
	return "[...]" + strings.ToValidUTF8(text[len(text)-excerptBytes:], "")
}
