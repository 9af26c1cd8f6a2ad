package client

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

const (
	// maxTries gets past one bad worker behind a load balancer, and does not multiply an outage's load by much.
	maxTries = 3
	// quickRefusal tells a worker with no room in its queue from one in whose queue the call has already waited.
	quickRefusal = 500 * time.Millisecond
)

// do makes the call, and repeats it for as long as retryDelay allows.
func (c *Client) do(ctx context.Context, call call) error {
	_, err := c.doRuns(ctx, call)
	return err
}

// doRuns is do for a call that starts containers. An answer speaks only for those of its own try,
// so it also reports whether a try was lost: one that failed, and may have started some.
func (c *Client) doRuns(ctx context.Context, call call) (lost bool, err error) {
	for tries := 1; ; tries++ {
		began := time.Now()
		heard, err := c.try(ctx, call)
		lost = lost || (err != nil && (heard || !startedNothing(err)))
		delay, again := c.retryDelay(call, tries, time.Since(began), heard, err)
		if again && call.unheard != nil {
			call.request = call.unheard()
			again = call.request != nil
		}
		if !again {
			return lost, err
		}
		if err := pause(ctx, delay); err != nil {
			return lost, err
		}
		if call.waited += time.Since(began); heard { // the rest of a batch that has begun waits anew
			call.waited = 0
		}
	}
}

// startedNothing is true only where that is certain. A load balancer's own error does not say how far a request got.
func startedNothing(err error) bool {
	_, invalid := errors.AsType[*sandbox.InputError](err)
	return invalid || errors.Is(err, sandbox.ErrBusy) || errors.Is(err, sandbox.ErrNoSession) || errors.Is(err, wire.ErrUnreached)
}

// afterLoss keeps the last try's error from passing for "nothing ran" when an earlier try was lost.
func afterLoss(lost bool, err error) error {
	if lost && startedNothing(err) {
		return marked{err, wire.ErrLostTry}
	}
	return err
}

// retryDelay is the one place that decides whether a run that may have begun is sent again.
//
// A program reaches nothing outside its container but its tools, whose calls are events. So a second run differs from a
// first only in what the caller has been told. So a run is repeated only while its caller has heard nothing of it, and a
// session's call never is. Only a gateway repeats: another worker may stand behind the same address.
func (c *Client) retryDelay(call call, tries int, took time.Duration, heard bool, err error) (delay time.Duration, again bool) {
	_, isPermanent := errors.AsType[permanent](err)
	_, isDropped := errors.AsType[dropped](err)
	isBatch := call.unheard != nil
	switch {
	case !c.config.Worker, !call.repeatable, heard && !isBatch, isPermanent, tries == maxTries:
		return 0, false
	case errors.Is(err, sandbox.ErrBusy):
		return 10 * time.Millisecond, took < quickRefusal
	case errors.Is(err, sandbox.ErrUnavailable): // how long a batch took says nothing of its failure
		return time.Duration(tries) * 100 * time.Millisecond, isDropped || isBatch || took < wire.SlowFailure
	}
	return 0, false
}

// pause waits that long or up to twice as long, so that callers who failed together do not return together.
func pause(ctx context.Context, least time.Duration) error {
	select {
	case <-time.After(least + rand.N(least)):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
