package fusion

import (
	"time"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
)

// verl gives up on a request after compile_timeout + run_timeout + 10 seconds, and scores it as a failed
// test. It retries a 504. So of those 10 seconds, waiting for a slot may take 8, and the answer is sent by the ninth.
const (
	waitAllowance   = 8 * time.Second
	answerAllowance = 9 * time.Second

	defaultTimeout = 10 * time.Second // for both, in the protocol
	longestTimeout = 1e6              // seconds; it keeps the sums from overflowing
)

var errLate = api.Errorf(api.CodeBusy, "busy: the run could not be finished before a trainer gives up on it; try again, or raise compile_timeout")

// maxWait leaves the program all of its run_timeout.
func (r request) maxWait() time.Duration {
	return min(duration(r.CompileTimeout)+waitAllowance, sandbox.MaxQueueWait)
}

// answerWithin also covers what no queue bounds: a slow start, a slow removal, or a second try on another worker.
func (r request) answerWithin() time.Duration {
	return duration(r.CompileTimeout) + duration(r.RunTimeout) + answerAllowance
}

func duration(seconds *float64) time.Duration {
	if seconds == nil {
		return defaultTimeout
	}
	return time.Duration(min(max(*seconds, 0), longestTimeout) * float64(time.Second))
}
