package api

import "time"

// MaxJobRuns is the most runs that one job may have.
const MaxJobRuns = 10_000

// CodeCancelled is the error of a run whose job was cancelled first. No request is refused with it.
const CodeCancelled Code = "cancelled"

// JobState is how far a job has come.
type JobState string

// The states of a job.
const (
	JobQueued    JobState = "queued"    // no gateway has started on it
	JobRunning   JobState = "running"   // some runs have no result yet
	JobDone      JobState = "done"      // every run has a verdict, or was refused for its own input
	JobFailed    JobState = "failed"    // every run has a result, but brz gave up on some
	JobCancelled JobState = "cancelled" // it keeps the results that it had
)

// Ended reports whether a job in this state will get no more results.
func (s JobState) Ended() bool { return s == JobDone || s == JobFailed || s == JobCancelled }

// Job answers POST /v1/jobs, and GET and DELETE /v1/jobs/{id}.
type Job struct {
	ID             string    `json:"id"`
	State          JobState  `json:"state" doc:"done, failed and cancelled are final. In a failed job brz gave up on some runs."`
	Done           int       `json:"done" doc:"The runs that have a result, in any order."`
	Total          int       `json:"total"`
	CleanupSuccess *bool     `json:"cleanup_success" doc:"Null unless the job is done or failed. False if an attempt was cut short, so that no worker confirmed its containers gone."`
	CreatedAt      time.Time `json:"created_at"`
	ExpiresAt      time.Time `json:"expires_at" doc:"When the job goes, finished or not."`
}

// JobResults answers GET /v1/jobs/{id}/results.
type JobResults struct {
	Job
	Results    []BatchResult `json:"results" doc:"In order from the offset, and never past a run that has not ended. Empty past the end."`
	NextOffset int           `json:"next_offset"`
}
