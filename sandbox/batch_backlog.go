package sandbox

import (
	"context"
	"slices"
	"sync"
)

// batchRun is a valid program of a batch.
type batchRun struct {
	pendingRun
	number  int64 // how many programs come before it
	alone   bool  // it joins no group
	outcome chan<- Outcome
}

func (run *batchRun) mayFollow(leader *batchRun) bool {
	return !run.alone && !leader.alone && run.profile == leader.profile
}

// backlog holds a batch's runs that wait for a slot, in their order.
type backlog struct {
	grew, shrank chan struct{}

	mu   sync.Mutex
	runs []*batchRun
}

func (l *backlog) add(runs ...*batchRun) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.runs = append(l.runs, runs...)
	slices.SortFunc(l.runs, func(a, b *batchRun) int { return int(a.number - b.number) })
	notify(l.grew)
}

// first returns nil if no run waits.
func (l *backlog) first() *batchRun {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.runs) == 0 {
		return nil
	}
	return l.runs[0]
}

// take removes and returns the profile's first run, of which there must be one, with those after it that can join it in a group.
func (l *backlog) take(profile *servedProfile, followers int) []*batchRun {
	l.mu.Lock()
	defer l.mu.Unlock()
	from := slices.IndexFunc(l.runs, func(run *batchRun) bool { return run.profile == profile })
	to := from + 1
	for to < len(l.runs) && to <= from+followers && l.runs[to].mayFollow(l.runs[from]) {
		to++
	}
	group := slices.Clone(l.runs[from:to])
	l.runs = slices.Delete(l.runs, from, to)
	notify(l.shrank)
	return group
}

// awaitRoom waits until another run could join a group. So no program is read while a large one waits.
func (l *backlog) awaitRoom(ctx context.Context) {
	hasRoom := func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		return len(l.runs) < maxGroupSize && !slices.ContainsFunc(l.runs, func(run *batchRun) bool { return run.alone })
	}
	for !hasRoom() && ctx.Err() == nil {
		select {
		case <-l.shrank:
		case <-ctx.Done():
		}
	}
}
