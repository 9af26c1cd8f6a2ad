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

// How long a container may be shared.
const (
	maxSharedAge  = time.Minute
	maxReusedRuns = 1000 // by a caller in Config.Reuse
)

// share names the runs that may follow each other in one container: those of a caller, of a batch
// or of a session. The zero share is single use.
type share struct {
	caller  string
	reuse   bool // the caller is in Config.Reuse
	batch   *batch
	session *session
}

// fleet owns every container from its start until the engine confirms that it is gone,
// and keeps their memory limits within one budget.
type fleet struct {
	cli    docker.CLI
	engine docker.Engine
	owner  string
	log    *slog.Logger
	budget int64

	life     context.Context // ends when the sandbox begins to close
	cleaning context.Context // ends when it stops waiting for the engine
	removals sync.WaitGroup
	wake     chan struct{} // for the pool's keeper

	cleanupFailures atomic.Int64

	mu      sync.Mutex
	live    map[string]*container
	spare   []*container // ready, starting or between shared runs; the oldest first
	used    int64
	freeing int64         // the part of used that is being removed
	needy   int           // calls that wait for memory
	changed chan struct{} // closed and replaced when they should look again
}

// take returns a container for the caller alone, which may still be starting. It prefers one
// that the share has used, then one from the pool. If none fits the budget by the deadline, it is busy.
func (f *fleet) take(ctx context.Context, offer *offer, image string, owner share, deadline <-chan time.Time) (*container, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for ctx.Err() == nil && f.life.Err() == nil {
		c := f.takeSpare(offer, image, owner)
		if c == nil && f.fits(offer, f.used) {
			var err error
			// Preloads would only delay a program that is waiting, unless others follow it.
			if c, err = f.start(offer, image, owner.reuse || owner.batch != nil); err != nil {
				return nil, err
			}
		}
		if c != nil {
			if c.runs == 0 {
				c.share, c.taken = owner, time.Now()
				f.scheduleRefill(offer)
			}
			return c, nil
		}
		for len(f.spare) > 0 && !f.fits(offer, f.used-f.freeing) {
			f.discardLocked(f.spare[0])
		}
		if err := f.awaitChange(ctx, deadline); err != nil {
			return nil, err
		}
	}
	return nil, cmp.Or(context.Cause(ctx), errClosed)
}

// fits always has room for one container, however small the machine.
func (f *fleet) fits(offer *offer, used int64) bool {
	return used == 0 || used+offer.Memory <= f.budget
}

func (f *fleet) takeSpare(offer *offer, image string, owner share) *container {
	for _, want := range []share{owner, {}} {
		for i, c := range f.spare {
			if c.share == want && c.offer == offer && c.image == image && !c.dead() && !c.worn() {
				f.spare = slices.Delete(f.spare, i, i+1)
				return c
			}
		}
	}
	return nil
}

func (f *fleet) awaitChange(ctx context.Context, deadline <-chan time.Time) error {
	changed := f.changed
	f.needy++
	f.mu.Unlock()
	defer func() {
		f.mu.Lock()
		f.needy--
	}()
	select {
	case <-changed:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-deadline:
		return busy("other containers hold all the memory; try again shortly, or close some sessions")
	}
}

func (f *fleet) announceChange() {
	if f.needy > 0 {
		close(f.changed)
		f.changed = make(chan struct{})
	}
}

func (f *fleet) start(offer *offer, image string, preload bool) (*container, error) {
	run := docker.Invocation{
		Profile: docker.Profile(offer.Profile), Engine: f.engine, ImageID: image, Container: "brz-" + randomHex(6), Owner: f.owner,
	}
	c, err := startContainer(f.cli, run, offer, preload)
	if err != nil {
		return nil, unavailable("cannot start a container: %w", err)
	}
	f.live[c.name] = c
	f.used += offer.Memory
	return c, nil
}

// park keeps a wiped container for the next run of its share, unless it has served long enough.
func (f *fleet) park(c *container) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if c.runs++; c.leaving || c.worn() {
		return false
	}
	f.spare = append(f.spare, c)
	f.announceChange()
	return true
}

// worn reports whether a shared container has served long enough.
func (c *container) worn() bool {
	return c.runs > 0 && (time.Since(c.taken) > maxSharedAge || (c.share.reuse && c.runs >= maxReusedRuns))
}

// discard starts a container's removal, unless that has begun.
func (f *fleet) discard(c *container) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.discardLocked(c)
}

func (f *fleet) discardLocked(c *container) {
	if c.leaving {
		return
	}
	c.leaving = true
	f.freeing += c.offer.Memory
	f.spare = slices.DeleteFunc(f.spare, func(other *container) bool { return other == c })
	f.removals.Go(func() { f.remove(c) })
}

// discardAll starts the removal of the containers that match, and returns them.
func (f *fleet) discardAll(match func(*container) bool) (leaving []*container) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, c := range f.live {
		if match(c) {
			f.discardLocked(c)
			leaving = append(leaving, c)
		}
	}
	return leaving
}

// forget frees the budget of a container that the engine has confirmed gone.
func (f *fleet) forget(c *container) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.live, c.name)
	f.used -= c.offer.Memory
	f.freeing -= c.offer.Memory
	close(c.removed)
	f.announceChange()
	signal(f.wake)
}
