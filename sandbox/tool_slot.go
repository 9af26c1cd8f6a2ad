package sandbox

import (
	"context"
	"sync"
	"time"
)

// lendAfter is how long a run waits for a tool before it gives up its slot. Without it a
// program with many quick calls would go to the queue for each.
const lendAfter = 10 * time.Millisecond

// lentSlot lets others use a run's slot while it waits for a tool, which may be waiting for a run of its own.
// The run keeps its memory.
type lentSlot struct {
	admission *admission
	run       *claim

	mu      sync.Mutex
	waiting int // calls
	timer   *time.Timer
	back    chan struct{}      // of the last claim to a slot; closed once that is granted or withdrawn
	giveUp  context.CancelFunc // releases that claim; nil until the run has made one
	lent    bool
	ended   bool
}

// lend counts one more call that the run waits for.
func (l *lentSlot) lend() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.waiting++; l.waiting > 1 {
		return
	}
	var timer *time.Timer
	timer = time.AfterFunc(lendAfter, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.timer == timer && !l.ended {
			l.lent = true
			l.free()
		}
	})
	l.timer = timer
}

func (l *lentSlot) free() {
	if l.giveUp != nil {
		l.giveUp()
	} else {
		l.admission.freeSlot(l.run)
	}
}

// reclaim undoes one lend. The channel is closed when the run may go on: it has its slot, or it waits for another call.
func (l *lentSlot) reclaim() <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	back := make(chan struct{})
	if l.waiting--; l.waiting == 0 {
		l.timer.Stop()
		l.timer = nil
	}
	switch {
	case l.waiting == 0 && l.lent && !l.ended:
		l.lent, l.back = false, back
		l.claim(back)
	case l.waiting == 0 && l.back != nil:
		return l.back
	default:
		close(back)
	}
	return back
}

// claim waits for a slot in the background, for as long as that takes: a run that has begun cannot be refused.
func (l *lentSlot) claim(back chan struct{}) {
	slot := &claim{flow: l.run.flow, wait: wait{patient: true}, weight: l.run.weight, session: l.run.session, resumes: true}
	ctx, cancel := context.WithCancel(context.Background())
	l.giveUp = func() {
		cancel()
		<-back
		l.admission.release(slot)
	}
	go func() {
		defer close(back)
		_ = l.admission.acquire(ctx, slot) // it fails only if it is withdrawn
	}()
}

// end gives back a slot that the run took again. Its first claim is for its caller to release.
func (l *lentSlot) end() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ended = true; l.giveUp != nil {
		l.giveUp()
	}
}

// hasToolPlace reports whether a run with tools may start. Such a run can hold its memory for long with no slot,
// and cannot be ended to make room. So a caller's may take half of what other callers' and all sessions leave,
// which keeps room for the next caller and for the runs that its own tools start. Its first may take any room but the last.
func (a *admission) hasToolPlace(c *claim) bool {
	var own, others int64
	anyRuns := false
	for _, held := range a.held {
		if anyRuns = anyRuns || held.hasTools; held.hasTools && held.caller == c.caller {
			own += held.memory
		} else if held.lasts() {
			others += held.memory
		}
	}
	if own == 0 {
		return !anyRuns || others+c.memory+a.runReserve <= a.budget
	}
	return own+c.memory <= (a.budget-others)/2
}
