package client

import (
	"context"
	"net/http"
	"strconv"

	"github.com/blast-radius-zero/brz/server/api"
)

// SubmitJob stores a batch in the gateway's queue.
func (c *Client) SubmitJob(ctx context.Context, batch api.BatchRequest) (job api.Job, err error) {
	err = c.do(ctx, call{method: http.MethodPost, path: "/v1/jobs", request: batch, answer: &job, small: true})
	return job, err
}

// Job returns a job's progress.
func (c *Client) Job(ctx context.Context, id string) (job api.Job, err error) {
	err = c.callJob(ctx, http.MethodGet, id, "", &job)
	return job, err
}

// CancelJob stops a job.
func (c *Client) CancelJob(ctx context.Context, id string) (job api.Job, err error) {
	err = c.callJob(ctx, http.MethodDelete, id, "", &job)
	return job, err
}

// JobResults returns a page of a job's results, in order from the offset. It is empty past those that are known.
func (c *Client) JobResults(ctx context.Context, id string, offset int) (page api.JobResults, err error) {
	err = c.callJob(ctx, http.MethodGet, id, "/results?offset="+strconv.Itoa(offset), &page)
	return page, err
}

func (c *Client) callJob(ctx context.Context, method, id, rest string, answer any) error {
	if !validID.MatchString(id) {
		return api.Errorf(api.CodeNotFound, "%.60q is not a job's id", id)
	}
	return c.do(ctx, call{method: method, path: "/v1/jobs/" + id + rest, answer: answer})
}
