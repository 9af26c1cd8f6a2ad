package sandbox

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"
)

// selfRemovalWait is how long --rm gets before `docker rm -f` is sent too. Sending it at once
// would cost a process for each run, and be no faster.
const selfRemovalWait = time.Second

var errStillThere = errors.New("the engine still lists it")

// remove makes the container go, and tries until the engine confirms it or the sandbox gives up.
func (all *containers) remove(c *container) {
	var once sync.Once
	reportFailure := func(err error) {
		once.Do(func() {
			all.cleanupFailures.Add(1)
			all.log.Warn("a container's removal is not confirmed; retrying", "container", c.name, "error", err)
			all.writeOff(c.profile.Memory)
			close(c.unconfirmed)
		})
	}
	defer time.AfterFunc(all.cli.Patience, func() { reportFailure(errStillThere) }).Stop()

	c.conn.Close()
	// The client is killed only as a last resort: while it lives, a slow create may still land.
	if !closedWithin(c.exited, selfRemovalWait) {
		_ = all.cli.Remove(all.engineCalls, c.name)
		select {
		case <-c.exited:
		case <-c.unconfirmed:
		case <-all.engineCalls.Done():
		}
		c.killClient()
	}
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, 3*time.Second) {
		lastTry := all.life.Err() != nil
		exists, err := all.cli.Exists(all.engineCalls, c.name)
		if err == nil && !exists {
			once.Do(func() {}) // no failure is reported after this
			if isClosed(c.unconfirmed) {
				all.writeOff(-c.profile.Memory)
			}
			all.forget(c)
			return
		}
		if err != nil {
			reportFailure(err)
		}
		_ = all.cli.Remove(all.engineCalls, c.name)
		switch {
		case err != nil && lastTry:
			return
		case exists:
			closedWithin(all.engineCalls.Done(), pause)
		default:
			closedWithin(all.life.Done(), max(pause, time.Second))
		}
	}
}

// awaitCleanup waits for the verdict on a container that was discarded.
func (c *container) awaitCleanup(ctx context.Context) Cleanup {
	select {
	case <-c.removed:
	case <-c.unconfirmed:
	case <-ctx.Done():
	}
	switch {
	case isClosed(c.removed):
		return CleanupConfirmed
	case isClosed(c.unconfirmed):
		return CleanupFailed
	}
	return CleanupUnchecked
}

// sweep removes the containers of dead owners, and any of this one's that it has lost track of,
// as when a create landed after its client was killed.
func (all *containers) sweep(ctx context.Context) {
	all.mu.Lock()
	before := maps.Clone(all.live) // the listing may have one that is gone by the time it is read
	all.mu.Unlock()
	owners, err := all.cli.Owners(ctx)
	if err != nil {
		return // the engine is down, which every caller is told already
	}
	for name, owner := range owners {
		all.mu.Lock()
		lost := owner == all.owner && all.live[name] == nil && before[name] == nil
		all.mu.Unlock()
		if lost || ownerIsDead(owner) {
			all.log.Info("removing a container that was left behind", "container", name, "owner", owner)
			_ = all.cli.Remove(ctx, name)
		}
	}
}
