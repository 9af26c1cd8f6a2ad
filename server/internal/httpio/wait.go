package httpio

import (
	"cmp"
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

// maxWaitOf reads [wire.MaxWaitHeader]. It returns 0 if there is none that makes sense.
func maxWaitOf(r *http.Request) time.Duration {
	text := r.Header.Get(wire.MaxWaitHeader)
	if text == "" {
		return 0
	}
	ms, _ := strconv.ParseInt(text, 10, 64)
	return time.Duration(min(max(ms, 0), sandbox.MaxQueueWait.Milliseconds())) * time.Millisecond
}

// WaitLeft returns what is left of a caller's longest wait, after the request's waits here and on its
// way here. It is never less than a millisecond, which is one try. Zero, the default, stays zero.
func (s *State) WaitLeft(maxWait time.Duration) time.Duration {
	if maxWait <= 0 {
		return maxWait
	}
	return max(time.Millisecond, min(maxWait, cmp.Or(s.maxWait, maxWait))-s.Waited)
}

// hold takes room for a body, or for more of it. It is the only wait for room before a run.
func (s *State) hold(ctx context.Context, size int64) error {
	if s.maxWait > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, s.WaitLeft(s.maxWait))
		defer cancel()
	}
	began := time.Now()
	err := s.account.HoldBody(ctx, size)
	s.Waited += time.Since(began).Truncate(time.Millisecond)
	return err
}
