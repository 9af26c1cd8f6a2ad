// Package batches runs an [api.BatchRequest] on a backend, for the batch route and for jobs.
package batches

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/budget"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

// runBytes is what stays in memory for each run of a batch once its input has been passed on.
const runBytes = 1 << 10

// Each runs the request and gives every run's result in order. A run that cannot be decoded gets its
// refusal as its result. All the results were given if the error is nil or [sandbox.ErrCleanup].
// It gives back the body's room as soon as it can, so its caller must keep nothing of the request.
func Each(ctx context.Context, backend api.Backend, request api.BatchRequest, give func(int, api.BatchResult) error) error {
	programs, refusals, err := request.Parse(api.MaxBatchRuns)
	if err != nil {
		return err
	}
	if err := CheckProfile(ctx, backend, request); err != nil {
		return err
	}
	if account := budget.Of(ctx); account.Body() > 0 {
		if err := account.Charge(runBytes * int64(len(programs))); err != nil {
			return err
		}
		account.Forward()
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	expected, valid := expectations(request.Runs), (&feed{request: request, programs: programs}).valid(ctx, refusals, fail)
	next := 0
	giveRefusals := func() (err error) {
		for ; err == nil && next < len(refusals) && refusals[next] != nil; next++ {
			err = give(next, api.BatchResult{Error: api.ErrorOf(refusals[next])})
		}
		return err
	}
	for outcome, err := range backend.Batch(ctx, valid) {
		if errors.Is(err, sandbox.ErrCleanup) {
			return cmp.Or(giveRefusals(), err)
		}
		if err == nil {
			err = giveRefusals()
		}
		if err == nil {
			err = give(next, expected[next].judge(outcome))
		}
		if err != nil {
			return err
		}
		next++
	}
	return giveRefusals()
}

// Collected is an [api.BatchResponse] whose results wait in a spool.
type Collected struct {
	Results wire.Part `json:"results"`
	api.BatchResponse
}

// Collect is [Each] for a caller that wants one answer, which it keeps within [api.MaxBatchAnswerBytes].
// An error means that there is no result at all.
func Collect(ctx context.Context, backend api.Backend, request api.BatchRequest, tell func(int, api.BatchResult) error) (Collected, error) {
	results, count, runs := budget.Of(ctx).NewSpool(), 0, len(request.Runs)
	add := func(result api.BatchResult) error {
		separator := ","
		if count++; count == 1 {
			separator = "["
		}
		_, _ = io.WriteString(results, separator) // a spool takes anything
		return wire.Write(results, result)
	}
	room := int64(api.MaxBatchAnswerBytes)
	err := Each(ctx, backend, request, func(i int, result api.BatchResult) error {
		if size, _ := wire.Size(result); size <= room { // add reports a failure
			room -= size
		} else {
			result = Omit(result, fmt.Sprintf("the answer had no room in its %d MiB for this run's output and files; "+
				"send it in a smaller batch, or set stream_results", api.MaxBatchAnswerBytes>>20))
		}
		return errors.Join(add(result), tell(i, result))
	})
	if err != nil && (count == 0 || ctx.Err() != nil) {
		return Collected{}, err
	}
	for count < runs { // the verdicts so far outlive a backend that failed midway
		_ = add(api.BatchResult{Error: api.ErrorOf(err)})
	}
	_, _ = io.WriteString(results, "]")
	return Collected{results.CopyTo, api.BatchResponse{CleanupSuccess: err == nil}}, nil
}

// Omit drops a result's output and files, if it has any, and says so with the hint.
func Omit(r api.BatchResult, hint string) api.BatchResult {
	if r.Result != nil && (len(r.Stdout)+len(r.Stderr)+len(r.Files)+len(r.FilesOmitted) > 0 || r.Exception != nil) {
		r = Verdict(r)
		r.Omitted, r.Hint = true, hint
	}
	return r
}

// Verdict is a result without its output, exception and files.
func Verdict(r api.BatchResult) api.BatchResult {
	if r.Result != nil {
		bare := *r.Result
		bare.Stdout, bare.Stderr, bare.StdoutBase64, bare.StderrBase64, bare.Files, bare.FilesOmitted = "", "", "", "", nil, nil
		bare.Exception, bare.Outputs = nil, nil
		r.Result = &bare
	}
	return r
}

// CheckProfile refuses a whole request whose shared profile is not on offer.
func CheckProfile(ctx context.Context, backend api.Backend, request api.BatchRequest) error {
	if request.Profile == "" {
		return nil
	}
	info, err := backend.Info(ctx)
	if err == nil {
		_, err = info.Profile(request.Profile)
	}
	return err
}
