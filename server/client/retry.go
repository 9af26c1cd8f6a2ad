package client

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/blast-radius-zero/brz/sandbox"
)

const (
	maxTries = 3
	// quickRefusal tells a worker with no room in its queue from one in whose queue the call has already waited.
	quickRefusal = 500 * time.Millisecond
	// slowFailure tells a worker that waited in vain for its engine. Its caller should not wait that long three times.
	slowFailure = 10 * time.Second
)

// retry repeats a call to a worker that was busy or lost, while the call says that it may be repeated.
func (c *Client) retry(ctx context.Context, try func() (repeatable bool, err error)) error {
	for tries := 1; ; tries++ {
		began := time.Now()
		repeatable, err := try()
		_, final := errors.AsType[permanent](err)
		if err == nil || final || !repeatable || !c.config.Worker || tries == maxTries {
			return err
		}
		var wait time.Duration
		switch {
		case errors.Is(err, sandbox.ErrBusy) && time.Since(began) < quickRefusal:
			wait = 10 * time.Millisecond
		case errors.Is(err, sandbox.ErrUnavailable):
			wait = time.Duration(tries) * 100 * time.Millisecond
		default:
			return err
		}
		if err := pause(ctx, wait); err != nil {
			return err
		}
	}
}

// pause waits that long or up to twice as long, so that callers who failed together do not return together.
func pause(ctx context.Context, least time.Duration) error {
	select {
	case <-time.After(least + rand.N(least)):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
