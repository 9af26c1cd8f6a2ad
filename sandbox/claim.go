package sandbox

import (
	"cmp"
	"time"
)

// flow is a stream of claims that gets a fair turn. Each caller has one of each kind.
type flow struct {
	caller string
	kind   flowKind
}

type flowKind int

const (
	liveCalls   flowKind = iota // single runs, sessions' calls, and batches that ask to begin
	batchRuns                   // bounded by the number of batches, and not by the queue
	newSessions                 // bounded by the limits on sessions
)

// A claim is all that one call needs of the machine. It is granted whole or not at all.
//
//	a run                 a slot and memory
//	a session             memory, and a place among the sessions
//	a session's call      a slot
//	the end of a tool     a slot, for a run that gave its own up while it waited
//	the start of a batch  a slot, which it gives back at once, and a place among the batches
type claim struct {
	flow
	wait
	weight      int    // its slot, as a part of wholeMachine
	memory      int64  // the limit of its container
	session     *claim // for a session's call, the claim that holds its memory
	startsBatch bool
	hasTools    bool   // a single run that may wait for them, with its memory and no slot
	resumes     bool   // for a run that has waited for a tool
	evict       func() // ends a session whose claim was taken back for another caller

	// These are under the lock of [admission].
	line     *line
	granted  chan struct{}
	overdue  bool      // it may run one past the limit, if only batches are running
	active   bool      // it holds its slot; for a session, it is starting or in a call
	lastUsed time.Time // of a session
	released bool
}

// wait says how long a call may wait, for all that it needs together.
type wait struct {
	limit    time.Duration
	deadline time.Time
	deep     bool // the caller chose the limit, so it counts against deepQueue and not against the short queue
	patient  bool // it waits for its turn however long that takes, and the deadline applies only if sessions shut it out
}

// newWait starts the clock on a [Program.MaxWait].
func newWait(maxWait time.Duration) wait {
	limit := cmp.Or(maxWait, DefaultQueueWait)
	return wait{limit: limit, deadline: time.Now().Add(limit), deep: maxWait > 0}
}

func (c *claim) isSession() bool { return c.kind == newSessions }

// lasts reports whether the claim may hold its memory for longer than a time limit.
func (c *claim) lasts() bool { return c.isSession() || c.hasTools }

// isLike reports whether two claims are of one flow and size, so that the older must go first.
func (c *claim) isLike(other *claim) bool { return c.flow == other.flow && c.memory == other.memory }
