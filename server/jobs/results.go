package jobs

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/batches"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

// Results wait in memory for saveInterval at most, or until they come to segmentBytes.
const (
	saveInterval = time.Second
	segmentBytes = 256 << 10
)

// runFailure is a run that brz could not make, and that another attempt may.
type runFailure struct{ error }

func mayPass(result api.BatchResult) bool {
	return result.Error != nil && result.Error.Code != api.CodeInvalidRequest && result.Error.Code != api.CodeTooLarge
}

// runRest sends the runs that have no result to a worker, and saves results as they come. It leaves
// the chunk's last one unsaved, so that a job is not done before its containers are gone.
func (a *attempt) runRest(ctx, saving context.Context) error {
	var request api.BatchRequest
	if err := a.store.getBlob(ctx, a.job.name, a.job.Shared, &request); err != nil {
		return err
	}
	if err := a.store.getBlob(ctx, a.job.name, a.ticket.Runs, &request.Runs); err != nil {
		return err
	}
	request.Runs = request.Runs[a.chunk.recorded():]

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	results := make(chan api.BatchResult)
	var ended, failure error
	go func() {
		defer close(results)
		ended = batches.Each(ctx, a.config.Backend, request, func(_ int, result api.BatchResult) error {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			if mayPass(result) && !a.last {
				return runFailure{result.Error}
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
				return cmp.Or(failure, ended)
			}
			if a.keep(result); a.unsavedBytes < segmentBytes {
				continue
			}
		case <-ticker.C:
		}
		if failure == nil && len(a.unsaved) > 0 && a.chunk.recorded()+len(a.unsaved) < a.chunk.runs {
			if failure = a.save(saving); failure != nil {
				cancel()
			}
		}
	}
}

// keep holds a result until the next save, without its output if the chunk's share of the job's room is used up.
func (a *attempt) keep(result api.BatchResult) {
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
		stored, err := a.store.putBlob(ctx, a.job.name, a.unsaved)
		if err != nil {
			return err
		}
		next.Segments = append(next.Segments, segment{len(a.unsaved), stored})
		next.Attempts, next.Failed = min(next.Attempts, 1), next.Failed || slices.ContainsFunc(a.unsaved, mayPass)
	}
	if err := a.store.writeChunk(ctx, &next); err != nil {
		return err
	}
	a.chunk, a.unsaved, a.unsavedBytes = next, nil, 0
	return nil
}
