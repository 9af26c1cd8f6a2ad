package api

// MaxJobRuns is the most runs that one job may have.
const MaxJobRuns = 10_000

// Job answers POST /v1/jobs, and GET and DELETE /v1/jobs/{id}.
type Job struct {
	ID    string `json:"id"`
	State string `json:"state"`
	Done  int    `json:"done"`
	Total int    `json:"total"`
}

// JobResults answers GET /v1/jobs/{id}/results: the next results in order, and none past the end.
type JobResults struct {
	Results []BatchResult `json:"results"`
}
