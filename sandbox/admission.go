package sandbox

import (
	"context"
	"slices"
	"sync"
	"time"
)

const (
	wholeMachine = 1 << 28 // in the units of a program's weight
	defaultWait  = 10 * time.Second
	deepQueue    = 1024
	// overdueAfter is how long a live call waits while batches hold every slot. Then it runs
	// beside them, one past the limit, since a batch's runs may all be long.
	overdueAfter = time.Second
)

// party is who takes turns: each caller's live calls are one, and its batches another.
type party struct {
	caller string
	batch  bool
}

type waiter struct {
	party
	weight  int
	deep    bool
	overdue bool
	granted chan struct{}
}

// admission is the one queue. A free slot goes to the party that holds the least, and within
// it to the oldest call.
type admission struct {
	queue int // how many may wait in the short one

	mu       sync.Mutex
	waiting  []*waiter
	held     map[party]int
	used     int
	running  int
	liveRuns int
}

// acquire waits for a slot. A batch's run waits for as long as it takes.
func (a *admission) acquire(ctx context.Context, who party, weight int, maxWait time.Duration) (release func(), err error) {
	w := &waiter{party: who, weight: weight, deep: maxWait > 0, granted: make(chan struct{})}
	release = func() { a.leave(w) }
	if !a.join(w) {
		return nil, busy("every slot is taken and the queue is full; try again shortly")
	}
	if isClosed(w.granted) {
		return release, nil
	}

	var expired, overdue <-chan time.Time
	if !who.batch {
		if maxWait == 0 {
			maxWait = defaultWait
		}
		expired, overdue = time.After(maxWait), time.After(overdueAfter)
	}
	for err == nil {
		select {
		case <-w.granted:
			return release, nil
		case <-overdue:
			a.mu.Lock()
			w.overdue = true
			a.dispatch()
			a.mu.Unlock()
		case <-expired:
			err = busy("no slot came free in %s; try again shortly", maxWait)
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
	}
	release()
	return nil, err
}

// join gives the waiter a slot or a place in the queue, or reports that there is neither.
func (a *admission) join(w *waiter) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	mayWait := a.hasPlace(w)
	w.overdue = !mayWait
	a.waiting = append(a.waiting, w)
	a.dispatch()
	if mayWait || isClosed(w.granted) {
		return true
	}
	a.waiting = a.waiting[:len(a.waiting)-1]
	a.dispatch()
	return false
}

// hasPlace always has one for a caller with nobody waiting, so that another cannot shut it out.
func (a *admission) hasPlace(w *waiter) bool {
	limit := a.queue
	if w.deep {
		limit = max(limit, deepQueue)
	}
	all, own := 0, 0
	for _, other := range a.waiting {
		if !other.batch && other.deep == w.deep {
			all++
			if other.party == w.party {
				own++
			}
		}
	}
	return w.batch || all < limit || (own == 0 && limit > 0)
}

// leave gives up a slot or a place in the queue.
func (a *admission) leave(w *waiter) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if isClosed(w.granted) {
		a.count(w, -1)
	} else {
		a.waiting = slices.DeleteFunc(a.waiting, func(other *waiter) bool { return other == w })
	}
	a.dispatch()
}

func (a *admission) dispatch() {
	for len(a.waiting) > 0 {
		next := 0
		for i, w := range a.waiting {
			if a.held[w.party] < a.held[a.waiting[next].party] {
				next = i
			}
		}
		if a.used+a.waiting[next].weight > wholeMachine {
			next = slices.IndexFunc(a.waiting, func(w *waiter) bool { return w.overdue })
			if next < 0 || a.liveRuns > 0 {
				return
			}
		}
		w := a.waiting[next]
		a.waiting = slices.Delete(a.waiting, next, next+1)
		a.count(w, 1)
		close(w.granted)
	}
}

func (a *admission) count(w *waiter, change int) {
	a.used += change * w.weight
	a.running += change
	if !w.batch {
		a.liveRuns += change
	}
	if a.held[w.party] += change * w.weight; a.held[w.party] == 0 {
		delete(a.held, w.party)
	}
}
