package jobs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/batches"
)

// submitTimeout bounds the storing of a job, with time to spare for the largest.
// A job that is twice as old and not accepted was abandoned by a gateway that died.
const submitTimeout = time.Minute

// submit stores a job whole, or so that none of it runs.
func (s *Service) submit(ctx context.Context, request api.BatchRequest) (*job, error) {
	if err := s.validate(ctx, request); err != nil {
		return nil, err
	}
	size, limit := storedSize(request), s.config.KeyBytes
	if size > limit {
		return nil, &sandbox.InputError{Field: "body", TooLarge: true, Reason: fmt.Sprintf(
			"takes %d bytes as a job, and all of a key's jobs may take %s; send a smaller one, or raise BRZ_JOB_BYTES_PER_KEY", size, sandbox.FormatSize(limit))}
	}
	now, caller := time.Now().UTC(), sandbox.Caller(ctx)
	j := &job{
		jobKey{ownerOf(caller), newID(now.Add(s.config.Lifetime + time.Second - 1))},
		jobRecord{Caller: caller, CreatedAt: now.Truncate(time.Second), Total: len(request.Runs), ResultBytes: s.config.ResultBytes, Charged: true},
	}
	ctx, cancel := context.WithTimeout(ctx, submitTimeout)
	defer cancel()
	version, err := s.store.put(ctx, j.record(), j.jobRecord, 0)
	if err != nil {
		return nil, err
	}
	if err = s.checkRoom(ctx, j.owner); err == nil {
		err = s.takeBytes(ctx, j.jobKey, size)
	}
	if err != nil {
		_ = s.store.remove(context.WithoutCancel(ctx), j.jobKey) // or else it expires
		return nil, err
	}
	if err = s.storeParts(ctx, j, request); err == nil {
		j.Accepted = true
		_, err = s.store.put(ctx, j.record(), j.jobRecord, version)
	}
	if err != nil {
		go s.withdraw(j.jobKey)
		return nil, err
	}
	select {
	case s.wake <- struct{}{}:
	default:
	}
	return j, nil
}

// validate refuses what /v1/batch would refuse whole. While no worker answers, any profile is taken on trust.
func (s *Service) validate(ctx context.Context, request api.BatchRequest) error {
	if request.StreamResults {
		return &sandbox.InputError{Field: "stream_results", Reason: "is not for jobs; read GET /v1/jobs/{id}/results"}
	}
	if _, _, err := request.Parse(api.MaxJobRuns); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second) // a worker that is up answers well within this
	defer cancel()
	err := batches.CheckProfile(ctx, s.config.Backend, request)
	if _, refused := errors.AsType[*sandbox.InputError](err); refused {
		return err
	}
	return nil
}

// checkRoom counts the new job too, so that submits at the same moment cannot all pass.
func (s *Service) checkRoom(ctx context.Context, owner string) error {
	ids, err := s.store.list(ctx, jobKey{owner, "*"}.record())
	ids = slices.DeleteFunc(ids, expired)
	if err != nil || len(ids) <= s.config.PerKey {
		return err
	}
	refusal := api.Errorf(api.CodeBusy, "this key has %d stored jobs, which is the limit (BRZ_MAX_JOBS_PER_KEY); "+
		"remove one with DELETE /v1/jobs/{id}?purge=true, or wait until one expires", s.config.PerKey)
	refusal.RetryAfter = min(time.Until(expiryOf(slices.Min(ids))), time.Minute)
	return refusal
}

func (s *Service) takeBytes(ctx context.Context, job jobKey, size int64) error {
	held, err := s.store.charge(ctx, job, size, s.config.KeyBytes)
	if !errors.Is(err, errNoRoom) {
		return err
	}
	refusal := api.Errorf(api.CodeBusy, "this job takes %d bytes, and this key's stored jobs take %d of its %s (BRZ_JOB_BYTES_PER_KEY); "+
		"remove some with DELETE /v1/jobs/{id}?purge=true, or wait until they expire", size, held, sandbox.FormatSize(s.config.KeyBytes))
	refusal.RetryAfter = time.Minute
	return refusal
}

// storedSize is what a job is charged when it is accepted: its input, and room for its verdicts.
func storedSize(request api.BatchRequest) int64 {
	runs := request.Runs
	request.Runs = nil
	size := int64(encodedSize(request))
	for _, run := range runs {
		size += int64(encodedSize(run) + verdictBytes)
	}
	return size
}

// storeParts stores the shared code and files once, then each chunk's runs, then the tickets.
func (s *Service) storeParts(ctx context.Context, j *job, request api.BatchRequest) (err error) {
	shared := request
	shared.Runs = nil
	if j.Shared, err = s.store.putBlob(ctx, j.jobKey, shared); err != nil {
		return err
	}
	var tickets []ticket
	for runs := range slices.Chunk(request.Runs, chunkRuns) {
		stored, err := s.store.putBlob(ctx, j.jobKey, runs)
		if err != nil {
			return err
		}
		tickets = append(tickets, ticket{j.id, len(tickets), stored})
	}
	for _, t := range tickets {
		if err := s.store.enqueue(ctx, j.owner, t); err != nil {
			return err
		}
	}
	return nil
}

// withdraw removes a job whose caller got an error. It waits for NATS, because the write
// that accepts the job may have been stored and only its receipt lost.
func (s *Service) withdraw(job jobKey) {
	if err := (store{s.store.connection, backgroundRetryTime}).remove(context.Background(), job); err != nil {
		s.config.Logger.Warn("a refused job stays in NATS until it expires", "job", job.id, "error", err.Error())
	}
}
