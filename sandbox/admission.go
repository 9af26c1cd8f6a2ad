package sandbox

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"
)

const (
	// wholeMachine is the sum of all slots. A program's weight is its part of that, so that profiles
	// with different concurrencies can share one queue. The size only makes rounding harmless.
	wholeMachine = 1 << 28
	// deepQueue is how many calls that set their own MaxWait may wait. Trainers send hundreds of runs
	// at once and would rather wait than be refused, and a waiting call costs little but its input.
	deepQueue = 1024
	// overdueAfter is how long a single run or a session's call waits while batches hold every slot.
	// Then it runs beside them, one past the limit, since a batch's runs may all be long.
	overdueAfter = time.Second
)

// flow is a stream of calls that gets a fair turn. Each caller has two: its batches, and all else.
type flow struct {
	caller string
	batch  bool
}

type waiter struct {
	flow
	weight  int
	deep    bool // it counts against deepQueue, not against the short queue
	overdue bool // it may run one past the limit, if only batches are running
	granted chan struct{}
}

// admission hands out slots. A free one goes to the flow that holds the least, and within it to
// the oldest call.
type admission struct {
	queue int // how many may wait in the short queue

	mu       sync.Mutex
	waiting  []*waiter
	held     map[flow]int // the weight of each flow's running programs
	used     int          // the sum of those
	running  int
	nonBatch int // those running that are not a batch's
}

// acquire waits for a slot. A batch's run waits for as long as it takes.
func (a *admission) acquire(ctx context.Context, who flow, weight int, maxWait time.Duration) (release func(), err error) {
	w := &waiter{flow: who, weight: weight, deep: maxWait > 0, granted: make(chan struct{})}
	release = func() { a.leave(w) }
	if !a.join(w) {
		return nil, busy("every slot is taken and the queue is full; try again shortly")
	}
	if isClosed(w.granted) {
		return release, nil
	}

	var expired, overdue <-chan time.Time
	if !who.batch {
		maxWait = cmp.Or(maxWait, DefaultQueueWait)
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
	w.overdue = !mayWait // with no place to wait, its one chance is now
	a.waiting = append(a.waiting, w)
	a.dispatch()
	if mayWait || isClosed(w.granted) {
		return true
	}
	a.waiting = a.waiting[:len(a.waiting)-1]
	a.dispatch()
	return false
}

// hasPlace reports whether the queue has room. It always has for a caller with nobody waiting,
// so that another cannot shut it out.
func (a *admission) hasPlace(w *waiter) bool {
	limit := a.queue
	if w.deep {
		limit = max(limit, deepQueue)
	}
	all, own := 0, 0
	for _, other := range a.waiting {
		if !other.batch && other.deep == w.deep {
			all++
			if other.flow == w.flow {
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

// dispatch grants slots for as long as the next in line fits. A light call never passes a heavy one.
func (a *admission) dispatch() {
	for len(a.waiting) > 0 {
		next := 0
		for i, w := range a.waiting {
			if a.held[w.flow] < a.held[a.waiting[next].flow] {
				next = i
			}
		}
		if a.used+a.waiting[next].weight > wholeMachine {
			next = slices.IndexFunc(a.waiting, func(w *waiter) bool { return w.overdue })
			if next < 0 || a.nonBatch > 0 {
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
		a.nonBatch += change
	}
	if a.held[w.flow] += change * w.weight; a.held[w.flow] == 0 {
		delete(a.held, w.flow)
	}
}
