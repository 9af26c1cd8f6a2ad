package jobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/batches"
	"github.com/blast-radius-zero/brz/server/internal/budget"
	"github.com/blast-radius-zero/brz/server/internal/bug"
)

// Results wait in memory for saveInterval at most, or until they come to segmentBytes.
// That bounds the work that a crash repeats, while a fast chunk takes only a few writes.
const (
	saveInterval = time.Second
	segmentBytes = 256 << 10
)

// retryable reports whether brz failed to make the run for a reason other than its input.
func retryable(result api.BatchResult) bool {
	return result.Error != nil && result.Error.Code != api.CodeInvalidRequest && result.Error.Code != api.CodeTooLarge
}

// errRunBusy ends an attempt in which a run found no room on its worker. It is not [sandbox.ErrBusy], which says that nothing ran.
var errRunBusy = errors.New("the worker was too busy for one of its runs")

// accept returns an error for a result that is not to be recorded, so that its run is tried again.
func (a *attempt) accept(result api.BatchResult) error {
	switch {
	case !retryable(result):
		a.last = false // the runs after it have all their tries ahead of them
	case errors.Is(result.Error, sandbox.ErrBusy):
		return errRunBusy
	case !a.last:
		return errors.New(result.Error.Error()) // as text, so that settle does not take it for the whole chunk's
	}
	return nil
}

// runRemaining sends the runs that have no result to a worker, and saves results as they come. It leaves
// the chunk's last one unsaved, so that a job is not done before its containers are gone.
func (a *attempt) runRemaining(ctx, saving context.Context) error {
	account, recorded := budget.Of(ctx), a.chunk.recorded()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	results, taken := make(chan api.BatchResult), make(chan struct{})
	defer close(taken)
	var runErr, saveErr error
	go func() {
		defer close(results)
		defer bug.Recover(ctx, a.config.Logger, &runErr)
		request, err := a.readRequest(ctx, recorded)
		if err != nil {
			runErr = err
			return
		}
		last := len(request.Runs) - 1
		runErr = batches.Each(ctx, a.config.Backend, request, func(i int, result api.BatchResult) error {
			if err := cmp.Or(ctx.Err(), a.accept(result)); err != nil {
				return err
			}
			if i == last {
				account.KeepAnswer()
			}
			results <- result
			<-taken // a large result has its room in the budget only until this returns
			return nil
		})
	}()
	ticker := time.NewTicker(saveInterval)
	defer ticker.Stop()
	save := func() {
		if saveErr == nil && len(a.unsaved) > 0 && a.results() < a.chunk.runs {
			if saveErr = a.save(saving); saveErr != nil {
				cancel()
			}
		}
	}
	for {
		select {
		case result, more := <-results:
			if !more {
				return cmp.Or(saveErr, runErr)
			}
			if a.buffer(result); a.unsavedBytes >= segmentBytes {
				save()
			}
			taken <- struct{}{}
		case <-ticker.C:
			save()
		}
	}
}

// readRequest takes room for the chunk's input, and returns the runs from that one on.
func (a *attempt) readRequest(ctx context.Context, first int) (api.BatchRequest, error) {
	var request api.BatchRequest
	account := budget.Of(ctx)
	if err := account.HoldBody(ctx, int64(a.job.Shared.Bytes+a.ticket.Runs.Bytes)); err != nil {
		return request, err
	}
	if err := a.store.getBlob(ctx, a.job.jobKey, a.job.Shared, &request); err != nil {
		return request, err
	}
	if err := a.store.getBlob(ctx, a.job.jobKey, a.ticket.Runs, &request.Runs); err != nil {
		return request, err
	}
	request.Runs = request.Runs[first:]
	return request, account.HoldBody(ctx, budget.TokenBytes*countEntries(request.Runs))
}

// countEntries counts the small values that take more room decoded than stored.
func countEntries(runs []api.BatchRun) (count int64) {
	for _, run := range runs {
		count += int64(len(run.Args) + 2*len(run.Env) + 2*len(run.Files))
	}
	return count
}

// buffer holds a result until the next save, without its output if the chunk has used up its part of Config.ResultBytes.
func (a *attempt) buffer(result api.BatchResult) {
	room := a.job.ResultBytes/int64(a.job.Total)*int64(a.chunk.runs) - int64(a.unsavedBytes)
	for _, s := range a.chunk.Segments {
		room -= int64(s.Results.Bytes)
	}
	size := encodedSize(result)
	if int64(size) > room {
		result = batches.Omit(result, fmt.Sprintf("this run's part of the job had no room left for its output and files; "+
			"send it in a smaller job, or raise BRZ_JOB_RESULT_BYTES from %s", sandbox.FormatSize(a.job.ResultBytes)))
		size = encodedSize(result)
	}
	a.unsaved, a.unsavedBytes = append(a.unsaved, result), a.unsavedBytes+size
}

// save writes the chunk's record, with the results that are waiting.
func (a *attempt) save(ctx context.Context) error {
	next := a.chunk
	if len(a.unsaved) > 0 {
		if err := a.chargeUnsaved(ctx); err != nil {
			return err
		}
		stored, err := a.store.putBlob(ctx, a.job.jobKey, a.unsaved)
		if err != nil {
			return err
		}
		next.Segments = append(next.Segments, segment{len(a.unsaved), stored})
		next.Attempts, next.Failed = 0, next.Failed || slices.ContainsFunc(a.unsaved, retryable)
	}
	if err := a.store.writeChunk(ctx, &next); err != nil {
		return err
	}
	a.chunk, a.unsaved, a.unsavedBytes = next, nil, 0
	return nil
}

// chargeUnsaved takes room from the key for what the waiting results need beyond their verdicts.
// If the key has none, the large ones lose their output and files.
func (a *attempt) chargeUnsaved(ctx context.Context) error {
	extra := int64(a.unsavedBytes - len(a.unsaved)*verdictBytes)
	if extra <= 0 || !a.job.Charged {
		return nil
	}
	_, err := a.store.charge(ctx, a.job.jobKey, roundUp(extra), a.config.KeyBytes)
	if !errors.Is(err, errNoRoom) {
		return err
	}
	hint := fmt.Sprintf("this key's jobs had no room left for this run's output and files; "+
		"purge the jobs that you have read, or raise BRZ_JOB_BYTES_PER_KEY from %s", sandbox.FormatSize(a.config.KeyBytes))
	for i, result := range a.unsaved {
		if encodedSize(result) > verdictBytes {
			a.unsaved[i] = batches.Omit(result, hint)
		}
	}
	return nil
}
