package jobs

import (
	"context"
	"errors"
	"time"

	"github.com/blast-radius-zero/brz/server/api"
)

var (
	errNoJob     = api.Errorf(api.CodeNotFound, "no such job: it has expired, was purged or is another key's")
	errCancelled = api.Errorf(api.CodeCancelled, "the job was cancelled before this run ended")
)

type job struct {
	jobKey
	jobRecord
}

// chunk is a chunk's record as it was last read or written.
type chunk struct {
	chunkRecord
	at          address
	version     uint64 // 0 until a gateway takes it
	first, runs int
}

func expired(id string) bool { return !time.Now().Before(expiryOf(id)) }

// findJob also returns a job that is not accepted yet.
func (s store) findJob(ctx context.Context, key jobKey) (*job, error) {
	if expired(key.id) {
		return nil, errNoJob
	}
	j := &job{jobKey: key}
	_, err := s.get(ctx, key.record(), &j.jobRecord)
	if errors.Is(err, errMissing) {
		return nil, errNoJob
	}
	return j, err
}

func (j *job) chunkCount() int { return (j.Total + chunkRuns - 1) / chunkRuns }

func (s store) readChunk(ctx context.Context, j *job, index int) (c chunk, err error) {
	c = chunk{at: j.chunk(index), first: index * chunkRuns, runs: min(chunkRuns, j.Total-index*chunkRuns)}
	if c.version, err = s.get(ctx, c.at, &c.chunkRecord); errors.Is(err, errMissing) {
		err = nil
	}
	return c, err
}

func (s store) writeChunk(ctx context.Context, c *chunk) error {
	version, err := s.put(ctx, c.at, c.chunkRecord, c.version)
	if err == nil {
		c.version = version
	}
	return err
}

// cancelChunk stores the chunk as cancelled. That makes a new version, so the attempt that holds
// the chunk can record nothing more, and stops at its next heartbeat.
func (s store) cancelChunk(ctx context.Context, j *job, index int) (chunk, error) {
	for {
		c, err := s.readChunk(ctx, j, index)
		if err != nil || c.ended() {
			return c, err
		}
		c.cancel()
		if err := s.writeChunk(ctx, &c); !errors.Is(err, errChanged) {
			return c, err
		}
	}
}

// recorded counts the runs in the segments.
func (c chunk) recorded() (runs int) {
	for _, s := range c.Segments {
		runs += s.Runs
	}
	return runs
}

func (c chunk) ended() bool     { return c.Rest != nil || c.recorded() == c.runs }
func (c chunk) cancelled() bool { return c.Rest != nil && c.Rest.Code == api.CodeCancelled }

// cancel ends the chunk where it stands, unless it has ended.
func (c *chunk) cancel() {
	if !c.ended() {
		c.Holder, c.Rest = "", errCancelled
	}
}

// done counts the runs that have a verdict or were given up.
func (c chunk) done() int {
	if c.ended() && !c.cancelled() {
		return c.runs
	}
	return c.recorded()
}

func (j *job) describe(chunks []chunk) api.Job {
	status := api.Job{ID: j.id, State: api.JobQueued, Total: j.Total, CreatedAt: j.CreatedAt, ExpiresAt: expiryOf(j.id)}
	ended, clean, failed, cancelled := len(chunks) > 0, true, false, false
	for _, c := range chunks {
		if status.Done += c.done(); c.version > 0 {
			status.State = api.JobRunning
		}
		ended, clean = ended && c.ended(), clean && c.Unconfirmed == 0
		failed, cancelled = failed || c.Failed, cancelled || c.cancelled()
	}
	switch {
	case !ended:
	case cancelled:
		status.State = api.JobCancelled
	case failed:
		status.State, status.CleanupSuccess = api.JobFailed, &clean
	default:
		status.State, status.CleanupSuccess = api.JobDone, &clean
	}
	return status
}
