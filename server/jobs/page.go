package jobs

import (
	"context"

	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/budget"
)

// A page ends at pageRuns results, or before the segment that would take it past pageBytes,
// so that a reader who follows a large job holds little of the gateway's memory.
const (
	pageRuns  = 1000
	pageBytes = 2 << 20
)

// page returns the results from the offset up to the first run that has not ended. A cancelled
// job's results end with the last that it has, so the cancelled runs before that one are errors.
func (s store) page(ctx context.Context, j *job, chunks []chunk, offset int) ([]api.BatchResult, error) {
	end := 0
	for _, c := range chunks {
		if c.done() > 0 {
			end = c.first + c.done()
		}
		if !c.ended() {
			break
		}
	}
	if offset >= end {
		return nil, nil
	}
	end = min(end, offset+pageRuns)
	if err := budget.Of(ctx).CheckBacklog(); err != nil {
		return nil, err
	}

	var results []api.BatchResult
	next := func() int { return offset + len(results) }
	chunks = chunks[offset/chunkRuns : (end-1)/chunkRuns+1]
	size := 0
	for _, c := range chunks {
		first := c.first
		for _, segment := range c.Segments {
			if next() < min(first+segment.Runs, end) {
				if size += segment.Results.Bytes; size > pageBytes && len(results) > 0 {
					return results, nil
				}
				if size == segment.Results.Bytes { // room for the whole page is taken once
					room := max(size, min(storedBytes(chunks), pageBytes))
					if err := budget.Of(ctx).HoldAnswer(ctx, int64(room)); err != nil {
						return nil, err
					}
				}
				var stored []api.BatchResult
				if err := s.getBlob(ctx, j.jobKey, segment.Results, &stored); err != nil {
					return nil, err
				}
				results = append(results, stored[next()-first:min(len(stored), end-first)]...)
			}
			first += segment.Runs
		}
		for next() < min(c.first+c.runs, end) {
			results = append(results, api.BatchResult{Error: c.Rest})
		}
	}
	return results, nil
}

func storedBytes(chunks []chunk) (size int) {
	for _, c := range chunks {
		for _, segment := range c.Segments {
			size += segment.Results.Bytes
		}
	}
	return size
}
