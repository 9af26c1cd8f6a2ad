package sandbox

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// In these specs the machine has four slots and ten units of memory, of which sessions must leave one.
const oneSlot = wholeMachine / 4

func newAdmission() *admission {
	return &admission{capacity: capacity{budget: 10, runReserve: 1, queue: 4, maxBatches: 4, maxSessions: 6}}
}

func runOf(caller string, slots int, memory int64) *claim {
	return &claim{flow: flow{caller, liveCalls}, wait: newWait(time.Minute), weight: slots * oneSlot, memory: memory}
}

func batchRunOf(caller string, slots int, memory int64) *claim {
	c := runOf(caller, slots, memory)
	c.kind, c.patient = batchRuns, true
	return c
}

func sessionOf(caller string, memory int64) *claim {
	return &claim{flow: flow{caller, newSessions}, wait: newWait(0), memory: memory, evict: func() {}}
}

func callIn(session *claim) *claim {
	c := runOf(session.caller, 1, 0)
	c.session = session
	return c
}

func batchOf(caller string, maxWait time.Duration) *claim {
	return &claim{flow: flow{caller, liveCalls}, wait: newWait(maxWait), weight: oneSlot, startsBatch: true}
}

func refusedFor(words string) OmegaMatcher {
	return And(MatchError(ErrBusy), MatchError(ContainSubstring(words)))
}

var _ = Describe("The admission", func() {
	var a *admission
	BeforeEach(func() { a = newAdmission() })

	join := func(c *claim, granted bool) *claim {
		GinkgoHelper()
		Expect(a.join(c)).To(Succeed())
		Expect(isClosed(c.granted)).To(Equal(granted), "whether it was granted")
		return c
	}
	starts := func(c *claim) *claim { GinkgoHelper(); return join(c, true) }
	waits := func(c *claim) *claim { GinkgoHelper(); return join(c, false) }
	// open leaves idle sessions, the least recently used first.
	open := func(caller string, sizes ...int64) (sessions []*claim) {
		GinkgoHelper()
		for _, size := range sizes {
			session := starts(sessionOf(caller, size))
			a.freeSlot(session)
			session.lastUsed = time.Now().Add(time.Duration(len(sessions)-10) * time.Second)
			sessions = append(sessions, session)
		}
		return sessions
	}
	ended := func(sessions []*claim) (indexes []int) {
		for i, session := range sessions {
			if !slices.Contains(a.held, session) {
				indexes = append(indexes, i)
			}
		}
		return indexes
	}

	Describe("shares the memory among runs with tools", func() {
		withTools := func(caller string) *claim {
			c := runOf(caller, 1, 1)
			c.hasTools = true
			return c
		}
		// park starts runs that wait for their tools.
		park := func(caller string, count int) (last *claim) {
			GinkgoHelper()
			for range count {
				last = starts(withTools(caller))
				a.freeSlot(last)
			}
			return last
		}

		It("leaves room for the runs that their tools start, and for other callers", func() {
			last := park("greedy", 5)
			sixth := waits(withTools("greedy"))
			a.release(starts(runOf("greedy", 1, 1)))
			Expect(a.refusal(sixth)).To(refusedFor("runs with tools held your share"))
			a.release(last)
			Expect(sixth.granted).To(BeClosed())
			a.freeSlot(sixth)
			park("second", 2)
			park("third", 1)
			park("fourth", 1)
			waits(withTools("fifth"))
			starts(runOf("fifth", 1, 1))
		})

		It("lets a tool's run pass a larger one that waits for the memory of the run that called it", func() {
			large := runOf("a", 1, 5)
			large.hasTools = true
			a.freeSlot(starts(large))
			waits(runOf("b", 1, 6))
			starts(runOf("a", 1, 5))
		})

		It("puts a run whose tool has replied first in its line, though the queue is full", func() {
			running := starts(runOf("a", 4, 1))
			for range 4 {
				queued := runOf("a", 4, 1)
				queued.wait = newWait(0)
				waits(queued)
			}
			back := waits(&claim{flow: running.flow, wait: wait{patient: true}, weight: 4 * oneSlot, resumes: true})
			a.release(running)
			Expect(back.granted).To(BeClosed())
		})
	})

	Describe("shares the slots", func() {
		It("refuses a call when the queue is full, unless its caller has less than a share of it or sets its own wait", func() {
			brief := func(caller string) *claim {
				c := runOf(caller, 1, 1)
				c.wait = newWait(0)
				return c
			}
			starts(runOf("greedy", 4, 1))
			for range 4 {
				waits(brief("greedy"))
			}
			Expect(a.join(brief("greedy"))).To(refusedFor("queue is full"))
			waits(runOf("greedy", 1, 1))
			waits(brief("modest"))
			waits(brief("modest"))
			Expect(a.join(brief("modest"))).To(refusedFor("queue is full"))
		})

		It("gives a free slot to the caller that holds the least", func() {
			first := starts(runOf("greedy", 2, 1))
			starts(runOf("greedy", 2, 1))
			older, newer := waits(runOf("greedy", 2, 1)), waits(runOf("modest", 2, 1))
			a.release(first)
			Expect(newer.granted).To(BeClosed())
			Expect(older.granted).NotTo(BeClosed())
		})

		It("lets callers that hold the same take turns, however long one's backlog is", func() {
			first, second := starts(runOf("greedy", 4, 1)), waits(runOf("greedy", 4, 1))
			waits(runOf("greedy", 4, 1))
			modest := waits(runOf("modest", 4, 1))
			a.release(first)
			a.release(second)
			Expect(modest.granted).To(BeClosed())
		})

		It("does not let a light program overtake a heavy one that is next", func() {
			first, heavy := starts(runOf("a", 2, 1)), waits(runOf("b", 4, 1))
			waits(runOf("c", 2, 1))
			a.release(first)
			Expect(heavy.granted).To(BeClosed())
		})

		It("lets just one live call past a batch that holds every slot", func() {
			a.queue = 0
			starts(batchRunOf("", 4, 1))
			call := func() *claim { return &claim{wait: newWait(0), weight: oneSlot, memory: 1} }
			starts(call())
			Expect(a.join(call())).To(MatchError(ErrBusy))
		})

		It("lets a claim give up its slot and keep its memory", func() {
			paused := starts(runOf("a", 4, 6))
			small, large := waits(runOf("b", 1, 1)), waits(runOf("c", 1, 6))
			a.freeSlot(paused)
			Expect(small.granted).To(BeClosed())
			Expect(large.granted).NotTo(BeClosed())
		})
	})

	Describe("shares the memory", func() {
		It("lets small runs pass those that sessions leave no memory", func() {
			open("a", 4, 4)
			waits(runOf("a", 2, 4))
			waits(runOf("a", 2, 4))
			starts(runOf("a", 4, 1))
		})

		It("lets small runs pass one that must outwait a large run", func() {
			running, next := starts(runOf("a", 1, 6)), waits(runOf("b", 1, 6))
			starts(runOf("c", 1, 1))
			a.release(running)
			Expect(next.granted).To(BeClosed())
		})

		It("does not let small runs keep a large one out", func() {
			first, large := starts(runOf("a", 1, 2)), waits(runOf("b", 1, 9))
			waits(runOf("c", 1, 2))
			a.release(first)
			Expect(large.granted).To(BeClosed())
		})

		It("keeps the turn of a run that was passed over, though its caller holds more slots", func() {
			running, large := starts(runOf("a", 1, 6)), waits(runOf("b", 1, 6))
			starts(runOf("b", 1, 1))
			waits(runOf("a", 1, 6))
			a.release(running)
			Expect(large.granted).To(BeClosed())
		})

		It("does not grant the memory of a container that could not be removed", func() {
			a.withhold(6)
			run := waits(runOf("a", 1, 6))
			a.withhold(-6)
			Expect(run.granted).To(BeClosed())
		})
	})

	Describe("ends a session for another caller", func() {
		It("if it is the least recently used of a caller that is over its share, and only down to that share", func() {
			sessions := open("greedy", 2, 2, 2, 2)
			a.release(starts(callIn(sessions[0])))
			open("modest", 2)
			Expect(ended(sessions)).To(Equal([]int{1}))
			open("modest", 2)
			Expect(a.join(sessionOf("modest", 2))).To(refusedFor("no memory"))
			Expect(a.join(sessionOf("greedy", 2))).To(refusedFor("no memory"))
			Expect(ended(sessions)).To(Equal([]int{1, 2}))
		})

		It("but no more of them than it takes, and none if that would not be enough", func() {
			sessions := open("greedy", 1, 4, 4)
			a.release(waits(runOf("modest", 1, 8)))
			Expect(ended(sessions)).To(BeEmpty())
			starts(runOf("modest", 1, 4))
			Expect(ended(sessions)).To(Equal([]int{1}))
		})

		It("but not for a run that has no slot yet", func() {
			sessions := open("greedy", 4, 4)
			starts(runOf("other", 4, 1))
			waits(runOf("modest", 1, 4))
			Expect(ended(sessions)).To(BeEmpty())
		})

		It("but not one of a caller that is within its share", func() {
			sessions := open("modest", 3)
			starts(runOf("greedy", 1, 7))
			waits(runOf("other", 1, 1))
			Expect(ended(sessions)).To(BeEmpty())
		})

		It("once its call has ended, and before its next", func() {
			sessions := open("greedy", 4, 4)
			first := starts(callIn(sessions[0]))
			starts(callIn(sessions[1]))
			modest := waits(sessionOf("modest", 4))
			Expect(ended(sessions)).To(BeEmpty())
			a.release(first)
			Expect(modest.granted).To(BeClosed())
			Expect(ended(sessions)).To(Equal([]int{0}))
			waits(callIn(sessions[0]))
		})

		It("when the number of sessions is what is lacking", func() {
			few, many := open("a", 1, 1), open("b", 1, 1, 1, 1)
			open("c", 1, 1)
			Expect(a.join(sessionOf("c", 1))).To(refusedFor("6 sessions are open"))
			Expect(ended(few)).To(BeEmpty())
			Expect(ended(many)).To(Equal([]int{0, 1}))
		})

		It("on a machine with room for one, only when it has been idle for a minute", func() {
			sessions := open("first", 6)
			Expect(a.join(sessionOf("second", 6))).To(refusedFor("no memory"))
			sessions[0].lastUsed = time.Now().Add(-time.Minute)
			starts(sessionOf("second", 6))
			Expect(ended(sessions)).To(HaveLen(1))
		})
	})

	It("gives a caller its share of the batches when another has them all, and lets one that sets a wait wait", func() {
		begin := func(caller string) *claim {
			GinkgoHelper()
			place := starts(batchOf(caller, 0))
			a.freeSlot(place)
			return place
		}
		greedy := []*claim{begin("greedy"), begin("greedy"), begin("greedy"), begin("greedy")}
		Expect(a.join(batchOf("greedy", 0))).To(refusedFor("4 batches"))
		patient := waits(batchOf("greedy", time.Minute))
		begin("modest")
		begin("modest")
		Expect(a.join(batchOf("modest", 0))).To(refusedFor("4 batches"))
		for _, place := range greedy[:3] {
			Expect(patient.granted).NotTo(BeClosed())
			a.release(place)
		}
		Expect(patient.granted).To(BeClosed())
	})

	It("forgets a call that is cancelled", func(ctx context.Context) {
		first := starts(runOf("a", 4, 1))
		ctx, cancel := context.WithTimeout(ctx, time.Millisecond)
		defer cancel()
		Expect(a.acquire(ctx, runOf("b", 1, 1))).To(MatchError(context.DeadlineExceeded))
		a.release(first)
		Expect(a.lines).To(BeEmpty())
		Expect(a.held).To(BeEmpty())
	})
})

// The clock in a synctest bubble jumps ahead whenever every goroutine waits, so these waits take no real time.
func TestAdmissionWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, a := NewWithT(t), newAdmission()
		wait := func(c *claim, maxWait time.Duration) (time.Duration, error) {
			began, patient := time.Now(), c.patient
			c.wait = newWait(maxWait)
			c.patient = patient
			err := a.acquire(t.Context(), c)
			return time.Since(began), err
		}
		batch, live := batchRunOf("", 4, 1), runOf("", 4, 1)
		g.Expect(wait(batch, 0)).To(BeZero())
		g.Expect(wait(live, 0)).To(Equal(time.Second), "a live call runs beside a batch after a second")

		for maxWait, want := range map[time.Duration]time.Duration{0: 10 * time.Second, time.Minute: time.Minute} {
			took, err := wait(runOf("", 4, 1), maxWait)
			g.Expect(err).To(refusedFor("no slot came free in " + want.String()))
			g.Expect(took).To(Equal(want), "another is refused after its own wait, or ten seconds")
		}

		a.release(live)
		time.AfterFunc(time.Hour, func() { a.release(batch) })
		next := batchRunOf("", 4, 1)
		g.Expect(wait(next, 0)).To(Equal(time.Hour), "a batch's run waits for its turn however long that takes")

		g.Expect(wait(sessionOf("", 6), 0)).To(BeZero(), "a session needs no slot")
		time.AfterFunc(4*time.Second, func() { a.release(next) })
		for _, c := range []*claim{runOf("", 1, 6), batchRunOf("", 1, 6)} {
			took, err := wait(c, 5*time.Second)
			g.Expect(err).To(refusedFor("no memory came free in 5s"))
			g.Expect(took).To(Equal(5*time.Second), "slot and memory have one deadline, and a batch's run that sessions shut out keeps it")
		}
	})
}
