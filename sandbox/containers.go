package sandbox

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/blast-radius-zero/brz/sandbox/internal/docker"
)

// A container that serves several runs is replaced after these, so that what no wipe can see does not build up.
const (
	maxSharedAge  = time.Minute
	maxReusedRuns = 1000 // by a caller in Config.Reuse
)

// tenant names the runs that may follow each other in one container: those of a caller in
// Config.Reuse, of a series of batches or of a session. The zero tenant means a single use.
type tenant struct {
	caller  string
	reuse   bool // tells the caller "" from the zero tenant
	series  *series
	checker bool // a judge's checkers, which see the expected output, are a tenant of their own
	session *session
}

// env returns the variables that the tenant's container must have from its start.
func (t tenant) env() map[string]string {
	if t.session == nil {
		return nil
	}
	return t.session.options.Env
}

// containers owns every container from its start until the engine confirms that it is gone,
// and keeps the sum of their memory limits within one budget.
type containers struct {
	cli    docker.Client
	engine docker.Engine
	owner  string // the label on them all
	log    *slog.Logger
	budget int64

	withhold func(memory int64) // see [admission.withhold]

	life        context.Context // ends when the sandbox begins to close
	engineCalls context.Context // ends when the closing sandbox stops waiting for the engine
	removals    sync.WaitGroup
	wake        chan struct{} // tells the pool to see whether it can grow

	cleanupFailures atomic.Int64

	mu      sync.Mutex
	live    map[string]*container
	idle    []*container  // in the pool, ready or not, or between a tenant's runs; the oldest first
	used    int64         // of the budget
	freeing int64         // the part of used that is being removed, and is expected to go
	waiting []*memoryWait // the oldest first
	changed chan struct{} // closed and replaced when those waiting should look again
}

// take returns a container for the caller alone, which may still be starting. It prefers one that
// the tenant has used, then one from the pool, then a new one, for which it evicts idle ones if it must.
// The caller's claim to the memory has been granted, so it waits for nothing but removals.
func (all *containers) take(ctx context.Context, profile *servedProfile, image string, user tenant, preload bool) (*container, error) {
	all.mu.Lock()
	defer all.mu.Unlock()
	var place *memoryWait
	for ctx.Err() == nil && all.life.Err() == nil {
		c, promised := all.takeIdle(profile, image, user), all.wantedBefore(place)
		if c == nil && all.fits(profile, all.used+promised) {
			var err error
			if c, err = all.start(profile, image, preload, user.env()); err != nil {
				return nil, err
			}
		}
		if c != nil {
			if c.runs == 0 {
				c.tenant, c.taken = user, time.Now()
				c.preload.Store(preload) // one from the pool may not have come to them yet
				profile.inUse = true
				time.AfterFunc(refillDelay, func() { notify(all.wake) })
			}
			return c, nil
		}
		if place == nil {
			place = &memoryWait{profile.Memory, time.After(all.cli.Patience)}
			all.waiting = append(all.waiting, place)
			defer all.stopWaiting(place)
		}
		all.makeRoom(profile, promised)
		if err := all.awaitChange(ctx, place.deadline); err != nil {
			return nil, err
		}
	}
	return nil, cmp.Or(context.Cause(ctx), errClosed)
}

// memoryWait is a call that waits for removals to make room for its container.
type memoryWait struct {
	memory   int64
	deadline <-chan time.Time
}

func (all *containers) stopWaiting(place *memoryWait) {
	all.waiting = without(all.waiting, place)
	all.announceChange()
}

// wantedBefore sums the memory that earlier calls wait for, which a later one must leave them.
func (all *containers) wantedBefore(place *memoryWait) (memory int64) {
	for _, other := range all.waiting {
		if other == place {
			break
		}
		memory += other.memory
	}
	return memory
}

// makeRoom removes as few idle containers as it takes for one more to fit, the oldest first.
// If all of them would not be enough, it removes none.
func (all *containers) makeRoom(profile *servedProfile, promised int64) {
	enough := func(evicted []*container) bool {
		used := all.used + promised - all.freeing
		for _, c := range evicted {
			used -= c.profile.Memory
		}
		return all.fits(profile, used)
	}
	if enough(all.idle) {
		for _, c := range fewest(slices.Clone(all.idle), enough) {
			all.discardLocked(c)
		}
	}
}

// fits always has room for one container, however small the machine.
func (all *containers) fits(profile *servedProfile, used int64) bool {
	return used == 0 || used+profile.Memory <= all.budget
}

func (all *containers) takeIdle(profile *servedProfile, image string, user tenant) *container {
	if len(user.env()) > 0 {
		return nil
	}
	for _, want := range []tenant{user, {}} {
		for i, c := range all.idle {
			if c.tenant == want && c.profile == profile && c.image == image && !c.dead() && !c.expired() {
				all.idle = slices.Delete(all.idle, i, i+1)
				return c
			}
		}
	}
	return nil
}

// awaitChange lets go of the lock until a container is on its way out, has been removed or has become idle.
func (all *containers) awaitChange(ctx context.Context, deadline <-chan time.Time) error {
	changed := all.changed
	all.mu.Unlock()
	defer all.mu.Lock()
	select {
	case <-changed:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-deadline:
		return busy("the Docker engine is slow to remove the containers that hold the memory; try again shortly")
	}
}

func (all *containers) announceChange() {
	if len(all.waiting) > 0 {
		close(all.changed)
		all.changed = make(chan struct{})
	}
}

func (all *containers) start(profile *servedProfile, image string, preload bool, env map[string]string) (*container, error) {
	run := docker.Invocation{
		Profile: docker.Profile(profile.Profile), Engine: all.engine, ImageID: image, Container: "brz-" + randomHex(6), Owner: all.owner,
	}
	c, err := startContainer(all.cli, run, profile, preload, env)
	if err != nil {
		return nil, unavailable("cannot start a container: %w", err)
	}
	all.live[c.name] = c
	all.used += profile.Memory
	return c, nil
}

// keepForReuse keeps a wiped container for the next run of its tenant, unless it has served long enough.
func (all *containers) keepForReuse(c *container) bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	if c.runs++; c.removing || c.expired() {
		return false
	}
	all.idle = append(all.idle, c)
	all.announceChange()
	return true
}

// expired reports whether a shared container has served long enough.
func (c *container) expired() bool {
	return c.runs > 0 && (time.Since(c.taken) > maxSharedAge || (c.tenant.reuse && c.runs >= maxReusedRuns))
}

// discard starts a container's removal, unless that has begun.
func (all *containers) discard(c *container) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.discardLocked(c)
}

func (all *containers) discardLocked(c *container) {
	if c.removing {
		return
	}
	c.removing = true
	all.freeing += c.profile.Memory
	all.idle = slices.DeleteFunc(all.idle, func(other *container) bool { return other == c })
	all.removals.Go(func() { all.remove(c) })
	all.announceChange()
}

// discardAll starts the removal of the containers that match, and returns them.
func (all *containers) discardAll(match func(*container) bool) (discarded []*container) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, c := range all.live {
		if match(c) {
			all.discardLocked(c)
			discarded = append(discarded, c)
		}
	}
	return discarded
}

// writeOff stops counting on memory that a failed removal should have freed. A negative amount undoes that.
func (all *containers) writeOff(memory int64) {
	all.withhold(memory)
	all.mu.Lock()
	defer all.mu.Unlock()
	all.freeing -= memory
	all.announceChange()
}

// forget frees the budget of a container that the engine has confirmed gone.
func (all *containers) forget(c *container) {
	all.mu.Lock()
	defer all.mu.Unlock()
	delete(all.live, c.name)
	all.used -= c.profile.Memory
	all.freeing -= c.profile.Memory
	close(c.removed)
	all.announceChange()
	notify(all.wake)
}
