package sandbox

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/blast-radius-zero/brz/sandbox/internal/docker"
)

const (
	// selfRemovalWait is how long --rm gets before `docker rm -f` is sent too. Sending it at once
	// would cost a process for each run, and be no faster.
	selfRemovalWait = time.Second
	// cleanupWait is how long a removal may take before it is reported as failed.
	cleanupWait = docker.Patience
)

var errStillThere = errors.New("the engine still lists it")

// remove makes the container go, and tries until the engine confirms it or the fleet gives up.
func (f *fleet) remove(c *container) {
	var once sync.Once
	doubt := func(err error) {
		once.Do(func() {
			f.cleanupFailures.Add(1)
			f.log.Warn("a container's removal is not confirmed; retrying", "container", c.name, "error", err)
			close(c.doubted)
		})
	}
	defer time.AfterFunc(cleanupWait, func() { doubt(errStillThere) }).Stop()

	c.hangUp()
	// The client is killed only as a last resort: while it lives, a slow create may still land.
	if !within(c.exited, selfRemovalWait) {
		_ = f.cli.Remove(f.cleaning, c.name)
		select {
		case <-c.exited:
		case <-c.doubted:
		case <-f.cleaning.Done():
		}
		c.killClient()
	}
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, 3*time.Second) {
		lastTry := f.life.Err() != nil
		exists, err := f.cli.Exists(f.cleaning, c.name)
		if err == nil && !exists {
			f.forget(c)
			return
		}
		if err != nil {
			doubt(err)
		}
		_ = f.cli.Remove(f.cleaning, c.name)
		switch {
		case err != nil && lastTry:
			return
		case exists:
			within(f.cleaning.Done(), pause)
		default:
			within(f.life.Done(), max(pause, time.Second))
		}
	}
}

// awaitCleanup waits for the verdict on a container that was discarded.
func (c *container) awaitCleanup(ctx context.Context) Cleanup {
	select {
	case <-c.removed:
	case <-c.doubted:
	case <-ctx.Done():
	}
	switch {
	case isClosed(c.removed):
		return CleanupConfirmed
	case isClosed(c.doubted):
		return CleanupFailed
	}
	return CleanupUnchecked
}

// sweep removes the containers of dead owners, and any of this one's that it has lost track of,
// as when a create landed after its client was killed.
func (f *fleet) sweep(ctx context.Context) {
	f.mu.Lock()
	before := maps.Clone(f.live) // the listing may have one that is gone by the time it is read
	f.mu.Unlock()
	owners, err := f.cli.Owners(ctx)
	if err != nil {
		return // the engine is down, which every caller is told already
	}
	for name, owner := range owners {
		f.mu.Lock()
		lost := owner == f.owner && f.live[name] == nil && before[name] == nil
		f.mu.Unlock()
		if lost || ownerIsDead(owner) {
			f.log.Info("removing a container that was left behind", "container", name, "owner", owner)
			_ = f.cli.Remove(ctx, name)
		}
	}
}
