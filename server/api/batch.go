package api

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/blast-radius-zero/brz/sandbox"
)

// The limits on a batch.
const (
	MaxBatchRuns = 1000
	// MaxBatchAnswerBytes bounds the results that have their output and files. The rest have [BatchResult.Omitted].
	MaxBatchAnswerBytes = 32 << 20
)

// BatchRequest is the body of POST /v1/batch and POST /v1/jobs.
type BatchRequest struct {
	Runs          []BatchRun `json:"runs" schema:"min=1,max=1000,lenient" doc:"A value that /v1/execute would refuse gives its run an error, and the batch is still a 200."`
	Code          string     `json:"code,omitzero" doc:"For the runs that give none."`
	Files         []File     `json:"files,omitempty" schema:"max=1001" doc:"For the runs that give none."`
	Profile       string     `json:"profile,omitzero" doc:"For the runs that give none."`
	MaxWaitMS     *Whole     `json:"max_wait_ms,omitzero" schema:"min=1,max=60000" doc:"The longest wait for a slot, in a deeper queue than the default's."`
	StreamResults bool       `json:"stream_results,omitzero" doc:"With events: send each result whole as a run event, and keep none for the answer."`
}

// BatchRun is one program of a batch.
type BatchRun struct {
	Program
	ExpectedStdout *string `json:"expected_stdout,omitzero" doc:"Compared outside the container."`
}

// Parse decodes the runs, which share one copy of the batch's code and files. Where a run cannot be
// decoded, refusals has the reason at its index. An error refuses the whole batch.
func (r BatchRequest) Parse(maxRuns int) (programs []sandbox.Program, refusals []error, err error) {
	switch {
	case len(r.Runs) == 0:
		return nil, nil, invalid("runs", `give at least one, such as [{"code": "print(1)"}]`)
	case len(r.Runs) > maxRuns:
		return nil, nil, tooLarge("runs", "there are %d, and the limit is %d; send several batches", len(r.Runs), maxRuns)
	case len(r.Code) > sandbox.MaxCodeBytes:
		return nil, nil, tooLarge("code", "is over the limit of %d bytes; send data as files", sandbox.MaxCodeBytes)
	}
	if i := slices.IndexFunc(r.Runs, func(run BatchRun) bool { return len(run.Tools) > 0 }); i >= 0 {
		return nil, nil, invalid(fmt.Sprintf("runs[%d].tools", i), "batches and jobs take no tools; send this run to /v1/execute")
	}
	shared, err := ExecuteRequest{Program{Input: Input{Files: r.Files}}, Waits{MaxWaitMS: r.MaxWaitMS}}.Parse()
	if err != nil {
		return nil, nil, err
	}
	for _, file := range shared.Files {
		if _, err := sandbox.CleanFileName(file.Name); err != nil {
			return nil, nil, invalid("files", "%s", strings.TrimPrefix(err.Error(), "name: "))
		}
	}
	programs, refusals = make([]sandbox.Program, len(r.Runs)), make([]error, len(r.Runs))
	for i, run := range r.Runs {
		program, err := run.Parse()
		own := program.Files
		if len(own) == 0 {
			program.Files = shared.Files
		}
		if program.Command == "" && !slices.ContainsFunc(own, sandbox.File.IsMain) {
			program.Code = cmp.Or(program.Code, r.Code)
		}
		program.Profile, program.MaxWait = cmp.Or(program.Profile, r.Profile), shared.MaxWait
		programs[i], refusals[i] = program, err
	}
	return programs, refusals, nil
}

// BatchResponse answers POST /v1/batch.
type BatchResponse struct {
	Results        []BatchResult `json:"results" doc:"In order. Their output and files come to 32 MiB at most."`
	CleanupSuccess bool          `json:"cleanup_success"`
	HandedOn       bool          `json:"handed_on,omitzero" doc:"Only from a worker to its gateway: another chunk of the job has the containers, and will report on them."`
}

// BatchResult has a Result or, for a run that brz could not make, an Error.
type BatchResult struct {
	*Result
	Passed  *bool  `json:"passed,omitzero" doc:"With expected_stdout: ok, and equal but for whitespace at the ends of lines and of the text."`
	Omitted bool   `json:"omitted,omitzero" doc:"The answer had no room for this run's output and files."`
	Error   *Error `json:"error,omitzero" doc:"In place of all the rest, for a run that brz could not make."`
}

// NewBatchResult encodes an outcome, and judges it if there is an expected output.
func NewBatchResult(outcome sandbox.Outcome, expectedStdout *string) BatchResult {
	if outcome.Err != nil {
		return BatchResult{Error: ErrorOf(outcome.Err)}
	}
	result := BatchResult{Result: new(NewResult(outcome.Result))}
	if expectedStdout != nil {
		result.Passed = new(outcome.Passes(*expectedStdout))
	}
	return result
}

// Parse decodes the outcome as [Result.Parse] does.
func (r BatchResult) Parse() (sandbox.Outcome, error) {
	switch {
	case r.Error != nil:
		return sandbox.Outcome{Err: r.Error}, nil
	case r.Result == nil:
		return sandbox.Outcome{}, errors.New("a run has neither a result nor an error")
	default:
		result, err := r.Result.Parse()
		return sandbox.Outcome{Result: result}, err
	}
}
