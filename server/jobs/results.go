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
	"github.com/blast-radius-zero/brz/server/internal/wire"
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

// runRemaining sends the runs that have no result to a worker, and saves results as they come. It leaves
// the chunk's last one unsaved, so that a job is not done before its containers are gone.
func (a *attempt) runRemaining(ctx, saving context.Context) error {
	var request api.BatchRequest
	if err := a.store.getBlob(ctx, a.job.jobKey, a.job.Shared, &request); err != nil {
		return err
	}
	if err := a.store.getBlob(ctx, a.job.jobKey, a.ticket.Runs, &request.Runs); err != nil {
		return err
	}
	request.Runs = request.Runs[a.chunk.recorded():]

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	results := make(chan api.BatchResult)
	var runErr, saveErr error
	go func() {
		defer close(results)
		runErr = batches.Each(ctx, a.config.Backend, request, func(_ int, result api.BatchResult) error {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			if retryable(result) && !a.last {
				return errors.New(result.Error.Error()) // as text, so that settle does not take it for the whole chunk's
			}
			results <- result
			return nil
		})
	}()
	ticker := time.NewTicker(saveInterval)
	defer ticker.Stop()
	for {
		select {
		case result, more := <-results:
			if !more {
				return cmp.Or(saveErr, runErr)
			}
			if a.buffer(result); a.unsavedBytes < segmentBytes {
				continue
			}
		case <-ticker.C:
		}
		if saveErr == nil && len(a.unsaved) > 0 && a.results() < a.chunk.runs {
			if saveErr = a.save(saving); saveErr != nil {
				cancel()
			}
		}
	}
}

// buffer holds a result until the next save, without its output if the chunk has used up its part of Config.ResultBytes.
func (a *attempt) buffer(result api.BatchResult) {
	room := a.job.ResultBytes/int64(a.job.Total)*int64(a.chunk.runs) - int64(a.unsavedBytes)
	for _, s := range a.chunk.Segments {
		room -= int64(s.Results.Bytes)
	}
	encoded, _ := wire.Encode(result) // saving reports a failure
	if int64(len(encoded)) > room {
		result = batches.Omit(result, fmt.Sprintf("this run's part of the job had no room left for its output and files; "+
			"send it in a smaller job, or raise BRZ_JOB_RESULT_BYTES from %s", sandbox.FormatSize(a.job.ResultBytes)))
		encoded, _ = wire.Encode(result)
	}
	a.unsaved, a.unsavedBytes = append(a.unsaved, result), a.unsavedBytes+len(encoded)
}

// save writes the chunk's record, with the results that are waiting.
func (a *attempt) save(ctx context.Context) error {
	next := a.chunk
	if len(a.unsaved) > 0 {
		stored, err := a.store.putBlob(ctx, a.job.jobKey, a.unsaved)
		if err != nil {
			return err
		}
		next.Segments = append(next.Segments, segment{len(a.unsaved), stored})
		next.Attempts, next.Failed = min(next.Attempts, 1), next.Failed || slices.ContainsFunc(a.unsaved, retryable)
	}
	if err := a.store.writeChunk(ctx, &next); err != nil {
		return err
	}
	a.chunk, a.unsaved, a.unsavedBytes = next, nil, 0
	return nil
}
