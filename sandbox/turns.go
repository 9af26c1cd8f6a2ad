package sandbox

import (
	"cmp"
	"slices"
	"time"
)

// line is the waiting claims of one flow, the oldest first.
type line struct {
	flow
	waiting []*claim
	weight  int    // of the flow's running programs
	turn    uint64 // when the flow was last served, or else when it came
}

func (a *admission) tick() uint64 {
	a.clock++
	return a.clock
}

func (a *admission) enqueue(c *claim) {
	i := slices.IndexFunc(a.lines, func(l *line) bool { return l.flow == c.flow })
	if i < 0 {
		i, a.lines = len(a.lines), append(a.lines, &line{flow: c.flow, turn: a.tick()})
	}
	c.line = a.lines[i]
	place := len(c.line.waiting)
	if i := slices.IndexFunc(c.line.waiting, func(other *claim) bool { return !other.resumes }); c.resumes && i >= 0 {
		place = i // a run that has begun holds memory, which those behind it may be waiting for
	}
	c.line.waiting = slices.Insert(c.line.waiting, place, c)
	if c.session != nil {
		c.session.lastUsed = time.Now()
	}
}

func (a *admission) dequeue(c *claim) {
	c.line.waiting, a.passedOver = without(c.line.waiting, c), without(a.passedOver, c)
}

// dispatch grants claims for as long as one can start.
func (a *admission) dispatch() {
	for c, evicted := a.next(); c != nil; c, evicted = a.next() {
		a.grant(c, evicted)
	}
	a.lines = slices.DeleteFunc(a.lines, func(l *line) bool { return len(l.waiting) == 0 && l.weight == 0 })
}

// inTurn yields the waiting claims. Those that were passed over come first, and again in their lines.
// Then comes the flow that holds the least of the slots, and among equals the one served longest ago.
func (a *admission) inTurn(yield func(*claim) bool) {
	for _, c := range a.passedOver {
		if !yield(c) {
			return
		}
	}
	slices.SortFunc(a.lines, func(x, y *line) int { return cmp.Or(cmp.Compare(x.weight, y.weight), cmp.Compare(x.turn, y.turn)) })
	for _, l := range a.lines {
		for _, c := range l.waiting {
			if !yield(c) {
				return
			}
		}
	}
}

// next returns the first claim in turn that can start, with the sessions that must end for it.
//
// A claim that lacks only a slot is next to get one, so a light program never passes a heavy one.
// A claim that lacks memory is passed over, by those that do not prolong its wait.
func (a *admission) next() (*claim, []*claim) {
	var short []room // of the claims that lack memory, one for each flow and size
	slotsSpokenFor := false
	for c := range a.inTurn {
		needsSlot := c.weight > 0 && (!c.overdue || a.live > 0)
		switch {
		case needsSlot && slotsSpokenFor,
			c.session != nil && c.session.released, // its caller is about to be told
			c.hasTools && !a.hasToolPlace(c),
			c.startsBatch && !a.hasBatchPlace(c.caller):
			continue
		}
		if !slices.ContainsFunc(short, func(r room) bool { return !a.mayPass(c, r) }) {
			switch r := a.roomFor(c); {
			case !r.ready():
				short = append(short, r)
			case needsSlot && a.weight+c.weight > wholeMachine:
				slotsSpokenFor = true
			default:
				return c, r.evicted
			}
		}
		if !slotsSpokenFor && !slices.ContainsFunc(a.passedOver, c.isLike) { // its turn has come, and it keeps it
			a.passedOver = append(a.passedOver, c)
		}
	}
	return nil, nil
}

// mayPass reports whether a claim may start before an earlier one that lacks memory. It may unless a
// stream of claims like it could keep the earlier one out for ever.
func (a *admission) mayPass(c *claim, earlier room) bool {
	wanted := earlier.claim.memory
	switch {
	case c.isLike(earlier.claim):
		return false
	case !a.sessionsAllow(earlier.kept, earlier.claim): // no program's end would help it
		return true
	case c.memory == 0: // a session that is to end once it is idle gets no new call
		return !earlier.enough || !slices.Contains(earlier.evicted, c.session)
	}
	asLarge, asSmall := earlier.kept.sessionMemory, earlier.kept.sessionMemory+c.memory
	for _, other := range a.held {
		if !other.lasts() && other.memory >= wanted {
			asLarge += other.memory
		}
		if !other.lasts() && other.memory <= c.memory {
			asSmall += other.memory
		}
	}
	// Either the earlier one must outwait a session or a program of its own size, whose end frees all
	// that it needs, or it will fit beside this one and its like once the larger programs have ended.
	return !a.fits(asLarge, wanted) || a.fits(asSmall, wanted)
}
