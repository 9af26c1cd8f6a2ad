package sandbox

import (
	"context"
	"sync"
	"time"
)

// successorWait is how long the last batch of a series keeps the containers that another has just
// left it. Batches that run side by side tend to end together, a moment before the next ones begin.
const successorWait = 100 * time.Millisecond

type seriesNameKey struct{}

// WithSeries names the work that the context's batches are parts of. A caller's batches with one
// name share their containers while they overlap, so a short one need not start its own. One that
// ends before the others yields [ErrHandedOn]; the last removes all the containers, and reports on them.
func WithSeries(ctx context.Context, name string) context.Context {
	return context.WithValue(ctx, seriesNameKey{}, name)
}

// Series returns the name given to [WithSeries], or "".
func Series(ctx context.Context) string {
	name, _ := ctx.Value(seriesNameKey{}).(string)
	return name
}

// series is the tenant of a batch's containers. A batch with no series name has one to itself.
type series struct {
	batches  map[*batch]bool
	lastLeft time.Time
}

type seriesKey struct{ caller, name string }

// allSeries holds those that have a name and a running batch.
type allSeries struct {
	mu    sync.Mutex
	named map[seriesKey]*series
}

func (b *batch) seriesKey() seriesKey { return seriesKey{b.place.caller, b.seriesName} }

// join is for a batch that is about to make a run, so that one which is refused inherits nothing.
func (all *allSeries) join(ctx context.Context, b *batch) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if ctx.Err() != nil { // it may have tried to leave already
		return
	}
	if all.named[b.seriesKey()] == nil {
		all.named[b.seriesKey()] = &series{batches: map[*batch]bool{}}
	}
	b.series = all.named[b.seriesKey()]
	b.series.batches[b] = true
}

// leave reports whether another batch goes on with the containers. The batch's context must have ended.
func (all *allSeries) leave(b *batch) (handedOn bool) {
	all.mu.Lock()
	defer all.mu.Unlock()
	s := b.series
	if !s.batches[b] {
		return false
	}
	if wait := successorWait - time.Since(s.lastLeft); len(s.batches) == 1 && wait > 0 {
		all.mu.Unlock()
		time.Sleep(wait)
		all.mu.Lock()
	}
	delete(s.batches, b)
	if s.lastLeft = time.Now(); len(s.batches) == 0 {
		delete(all.named, b.seriesKey())
	}
	return len(s.batches) > 0
}
