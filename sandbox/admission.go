package sandbox

import (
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
	// patienceCheck is how often a patient claim that is past its deadline looks whether sessions shut it out.
	patienceCheck = time.Second
)

// capacity is what an [admission] shares out, beside the slots.
type capacity struct {
	budget      int64 // for the memory of all containers
	runReserve  int64 // the part of it that sessions must leave, so that a run in the default profile always fits
	queue       int   // how many may wait in the short queue
	maxBatches  int
	maxSessions int
}

// admission decides who may use the machine, and when. It grants claims: turns.go has their order,
// and shares.go what a caller may take from the others.
//
// It counts only the memory of programs that run and of sessions. Other containers, in the pool or
// between two runs, can be removed at any time, so [containers] can always find room for a granted claim.
type admission struct {
	capacity

	mu         sync.Mutex
	lines      []*line  // the flows that wait or hold a slot
	passedOver []*claim // the waiting claims whose turn came when there was no memory for them; the oldest first
	clock      uint64   // orders the lines' turns
	held       []*claim // granted, and not yet released
	weight     int      // the sum of their slots
	memory     int64    // and of their memory
	live       int      // how many of the slots are not a batch's
	withheld   int64    // the memory of containers that the engine has failed to remove
}

// acquire waits until the claim is granted. After an error the claim holds nothing.
func (a *admission) acquire(ctx context.Context, c *claim) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err := a.join(c); err != nil || isClosed(c.granted) {
		return err
	}
	var overdue <-chan time.Time
	if c.kind == liveCalls {
		overdue = time.After(overdueAfter)
	}
	expired := time.NewTimer(time.Until(c.deadline))
	defer expired.Stop()
	for {
		select {
		case <-c.granted:
			return nil
		case <-overdue:
			a.change(func() { c.overdue = true })
		case <-expired.C:
			if err := a.expire(c); err != nil {
				return err
			}
			expired.Reset(patienceCheck)
		case <-ctx.Done():
			a.release(c)
			return context.Cause(ctx)
		}
	}
}

// change makes a change under the lock, and then grants what has become possible.
func (a *admission) change(apply func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	apply()
	a.dispatch()
}

// join grants the claim, gives it a place in the queue, or says why there is neither.
func (a *admission) join(c *claim) (err error) {
	a.change(func() {
		c.granted = make(chan struct{})
		a.enqueue(c)
		if a.dispatch(); isClosed(c.granted) {
			return
		}
		if err = a.mayWait(c); err == nil {
			return
		}
		c.overdue = c.kind == liveCalls // with no place to wait, its one chance is now
		if a.dispatch(); isClosed(c.granted) {
			err = nil
		} else {
			a.dequeue(c)
		}
	})
	return err
}

// mayWait returns the refusal for a claim that is not to wait at all.
func (a *admission) mayWait(c *claim) error {
	switch {
	case c.isSession() && a.shutOut(c), c.startsBatch && !c.deep && !a.hasBatchPlace(c.caller):
		return a.refusal(c)
	case c.kind == liveCalls && !c.resumes && !a.hasQueuePlace(c):
		return busy("there is no free slot or memory, and the queue is full; try again shortly")
	}
	return nil
}

// expire refuses a claim whose deadline has passed, unless it was granted meanwhile or may go on waiting.
func (a *admission) expire(c *claim) (err error) {
	a.change(func() {
		if a.dispatch(); !isClosed(c.granted) && (!c.patient || a.shutOut(c)) {
			err = a.refusal(c)
			a.dequeue(c)
		}
	})
	return err
}

// refusal names what the claim lacks.
func (a *admission) refusal(c *claim) error {
	limit, shutOut := c.limit.Round(time.Millisecond), a.shutOut(c)
	switch {
	case c.startsBatch && !a.hasBatchPlace(c.caller):
		return busy("you have your share of the %d batches that may run at once; try again when one has ended", a.maxBatches)
	case c.hasTools && !a.hasToolPlace(c):
		return busy("runs with tools held your share of the memory for %s; answer their calls, or try again when one has ended", limit)
	case c.isSession() && shutOut && len(a.sessions()) >= a.maxSessions:
		return busy("%d sessions are open, which is the limit; try again later", a.maxSessions)
	case c.isSession() && shutOut:
		return busy("one more session in this profile would leave no memory for runs; close one, or choose a smaller profile")
	case shutOut:
		return busy("no memory came free in %s; close some sessions, choose a smaller profile, or try again later", limit)
	case c.isSession() || !a.roomFor(c).ready():
		return busy("running programs held the memory for %s; try again shortly", limit)
	}
	return busy("no slot came free in %s; try again shortly", limit)
}

// freeSlot gives back a granted claim's slot, and leaves it the rest. A session is idle from then on.
func (a *admission) freeSlot(c *claim) { a.change(func() { a.setActive(c, false) }) }

// release gives back all that the claim holds, or its place in the queue. It may be called again.
func (a *admission) release(c *claim) {
	a.change(func() {
		if isClosed(c.granted) {
			a.takeBack(c)
		} else if c.line != nil {
			a.dequeue(c)
		}
	})
}

// withhold takes some memory out of the budget or, if it is negative, puts it back.
func (a *admission) withhold(memory int64) { a.change(func() { a.withheld += memory }) }

// grant gives a waiting claim what it asked for, and ends the sessions that must go for that.
func (a *admission) grant(c *claim, evicted []*claim) {
	for _, session := range evicted {
		a.takeBack(session)
		go session.evict()
	}
	a.held, a.memory = append(a.held, c), a.memory+c.memory
	a.setActive(c, true)
	a.dequeue(c)
	c.line.turn = a.tick()
	close(c.granted)
}

func (a *admission) takeBack(c *claim) {
	if !c.released {
		a.setActive(c, false)
		a.held, a.memory, c.released = without(a.held, c), a.memory-c.memory, true
	}
}

// setActive counts the claim's slot as taken or as free.
func (a *admission) setActive(c *claim, active bool) {
	if c.active == active {
		return
	}
	change := -1
	if c.active = active; active {
		change = 1
	}
	a.weight += change * c.weight
	c.line.weight += change * c.weight
	if c.kind == liveCalls {
		a.live += change
	}
	if c.isSession() {
		c.lastUsed = time.Now()
	} else if c.session != nil && !c.session.released {
		a.setActive(c.session, active)
	}
}

// count returns how many programs run, and how many wait.
func (a *admission) count() (running, waiting int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, c := range a.held {
		if c.active && !c.isSession() {
			running++
		}
	}
	for _, l := range a.lines {
		if l.kind != newSessions {
			waiting += len(l.waiting)
		}
	}
	return running, waiting
}

// without removes an item from a list, in place.
func without[T comparable](list []T, item T) []T {
	if i := slices.Index(list, item); i >= 0 {
		return slices.Delete(list, i, i+1)
	}
	return list
}
