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
	for tries := 1; ; tries++ {
		began := time.Now()
		heard, err := c.try(ctx, call)
		delay, again := c.retryDelay(call, tries, time.Since(began), heard, err)
		if again && call.unheard != nil {
			call.request = call.unheard()
			again = call.request != nil
		}
		if !again {
			return err
		}
		if err := pause(ctx, delay); err != nil {
			return err
		}
	}
}

// retryDelay is the one place that decides whether a run that may have begun is sent again.
//
// A program reaches nothing outside its container, so a second run differs from a first only in what the
// caller has been told. So a run is repeated only while its caller has heard nothing of it, and a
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
