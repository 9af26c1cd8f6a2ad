package client

import (
	"context"
	"iter"
	"strconv"
	"time"

	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

const jobPoll = 500 * time.Millisecond

// SubmitJob stores a batch of up to [api.MaxJobRuns] runs in the gateway's queue.
func (c *Client) SubmitJob(ctx context.Context, batch api.BatchRequest) (job api.Job, err error) {
	err = c.do(ctx, call{route: wire.SubmitJob, request: batch, answer: &job, small: true})
	return job, err
}

// Job returns a job's progress.
func (c *Client) Job(ctx context.Context, id string) (job api.Job, err error) {
	err = c.callJob(ctx, wire.GetJob, id, "", &job)
	return job, err
}

// CancelJob stops a job's runs, and keeps the results that it has.
func (c *Client) CancelJob(ctx context.Context, id string) (job api.Job, err error) {
	err = c.callJob(ctx, wire.CancelJob, id, "", &job)
	return job, err
}

// PurgeJob stops a job's runs, and deletes it with its results.
func (c *Client) PurgeJob(ctx context.Context, id string) error {
	return c.callJob(ctx, wire.CancelJob, id, "?purge=true", &api.Job{})
}

// JobResults returns a page of a job's results, in order from the offset. It is empty past those that are known.
func (c *Client) JobResults(ctx context.Context, id string, offset int) (page api.JobResults, err error) {
	err = c.callJob(ctx, wire.JobResults, id, "?offset="+strconv.Itoa(offset), &page)
	return page, err
}

// FollowJob yields a job's results in order from the offset, as they come, until the job has ended.
// An error is the last thing yielded. The job goes on meanwhile, so follow it again from where you were.
func (c *Client) FollowJob(ctx context.Context, id string, offset int) iter.Seq2[api.BatchResult, error] {
	return func(yield func(api.BatchResult, error) bool) {
		for next := offset; ; {
			page, err := c.JobResults(ctx, id, next)
			if err != nil {
				yield(api.BatchResult{}, err)
				return
			}
			for _, result := range page.Results {
				if !yield(result, nil) {
					return
				}
			}
			if next += len(page.Results); len(page.Results) > 0 {
				continue
			}
			if page.State.Ended() {
				return
			}
			select {
			case <-time.After(jobPoll):
			case <-ctx.Done(): // the next call says so
			}
		}
	}
}

func (c *Client) callJob(ctx context.Context, route wire.Route, id, query string, answer any) error {
	if !validID().MatchString(id) {
		return api.Errorf(api.CodeNotFound, "%.60q is not a job's id", id)
	}
	return c.do(ctx, call{route: route, id: id, query: query, answer: answer})
}
