package sandbox

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// TestAdmissionProperties lets greedy callers ask for all that they can, on a simulated clock, beside a
// modest one that stays within an equal share. The seed picks the machine and each caller's habits.
func TestAdmissionProperties(t *testing.T) {
	const seeds = 30
	var total tally
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { simulate(t, seed, &total) })
		})
	}
	if total.seeds == seeds && min(total.granted, total.refused, total.cancelled, total.evicted, total.modest) < 100 {
		t.Errorf("the simulation met too little of something: %+v", total)
	}
}

type tally struct{ seeds, granted, refused, cancelled, evicted, modest int }

// longestRun is short enough that a fair turn always comes within the default wait.
const longestRun = 500 * time.Millisecond

type simulation struct {
	*testing.T
	*admission
	slots int
	until time.Time

	books sync.Mutex
	tally *tally
}

func simulate(t *testing.T, seed uint64, total *tally) {
	total.seeds++
	random := rand.New(rand.NewPCG(seed, 0))
	callers := 2 + random.IntN(3)
	share := int64(2 + random.IntN(6))
	s := &simulation{T: t, slots: 1 << random.IntN(4), until: time.Now().Add(90 * time.Second), tally: total}
	s.admission = &admission{capacity: capacity{
		budget: 1 + share*int64(callers), runReserve: 1, queue: 1 + random.IntN(8), maxBatches: 1 + random.IntN(4), maxSessions: callers + random.IntN(6),
	}}
	var actors sync.WaitGroup
	repeat := func(delay time.Duration, act func(*rand.Rand)) {
		own := rand.New(rand.NewPCG(seed, random.Uint64()))
		actors.Go(func() {
			for time.Sleep(delay); time.Now().Before(s.until); time.Sleep(between(own, time.Millisecond, 50*time.Millisecond)) {
				act(own)
			}
		})
	}
	for i := range callers - 1 {
		for range 2 + random.IntN(10) {
			kind, memory := random.IntN(4), 1+random.Int64N(s.budget/2)
			repeat(0, func(random *rand.Rand) { s.greedy(random, fmt.Sprint("greedy", i), kind, memory) })
		}
	}
	repeat(5*time.Second, func(random *rand.Rand) { s.modest(random, share) })
	actors.Wait()
	if len(s.held)+len(s.lines)+len(s.passedOver)+s.weight+s.live != 0 || s.memory != 0 {
		t.Errorf("something leaked: %+v", s.admission)
	}
}

func between(random *rand.Rand, least, most time.Duration) time.Duration {
	return least + time.Duration(random.Int64N(int64(most-least)))
}

// greedy may be refused, and may hang up while it waits.
func (s *simulation) greedy(random *rand.Rand, caller string, kind int, memory int64) {
	ctx, cancel := context.WithTimeout(s.Context(), between(random, time.Second, 40*time.Second))
	defer cancel()
	maxWait := time.Duration(random.IntN(3)) * between(random, time.Millisecond, 2*time.Second)
	if s.use(ctx, random, caller, kind, memory, maxWait) != nil {
		time.Sleep(longestRun)
	}
}

// modest asks for one thing at a time, within an equal share, and so must never be refused or lose a session.
func (s *simulation) modest(random *rand.Rand, share int64) {
	kind, memory := random.IntN(4), 1+random.Int64N(share)
	if err := s.use(s.Context(), random, "modest", kind, memory, 0); err != nil {
		s.Errorf("the modest caller starved, with kind %d and memory %d: %v", kind, memory, err)
	}
	s.count(&s.tally.modest)
	time.Sleep(between(random, 0, time.Second))
}

// use makes a single run, a batch, a session that is left idle, or a session that is kept busy.
func (s *simulation) use(ctx context.Context, random *rand.Rand, caller string, kind int, memory int64, maxWait time.Duration) error {
	weight := min(wholeMachine, wholeMachine/s.slots<<random.IntN(2))
	run := func(ctx context.Context, c *claim) error {
		c.weight = weight
		err := s.ask(ctx, c)
		if err == nil {
			time.Sleep(between(random, time.Millisecond, longestRun))
			s.release(c)
		}
		return err
	}
	live, lasts := flow{caller, liveCalls}, between(random, time.Second, 80*time.Second)
	if caller == "modest" {
		lasts /= 40
	}
	if kind == 0 {
		return run(ctx, &claim{flow: live, wait: newWait(maxWait), memory: memory})
	}

	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	place := &claim{flow: live, wait: newWait(maxWait), weight: weight, startsBatch: true}
	if kind > 1 {
		place = &claim{flow: flow{caller, newSessions}, wait: newWait(0), memory: memory, evict: func() {
			s.count(&s.tally.evicted)
			end(errEvicted)
		}}
	}
	err := s.ask(ctx, place)
	if err != nil {
		return err
	}
	defer s.release(place)
	s.freeSlot(place)
	for ends := time.Now().Add(lasts); err == nil && time.Now().Before(ends); {
		switch kind {
		case 1:
			c := &claim{flow: flow{caller, batchRuns}, wait: newWait(maxWait), memory: memory}
			c.patient = caller != "modest" // whose batch must not have to wait for ever either
			err = run(ctx, c)
		case 2:
			time.Sleep(lasts)
		default:
			err = run(ctx, &claim{flow: live, wait: newWait(maxWait), session: place})
		}
	}
	return errors.Join(err, context.Cause(ctx))
}

// ask acquires a claim, and checks its deadline and then every limit.
func (s *simulation) ask(ctx context.Context, c *claim) error {
	err := s.acquire(ctx, c)
	if late := time.Since(c.deadline); late > 0 && !c.patient {
		s.Errorf("a claim was answered %s after its deadline, with %v", late, err)
	}
	switch {
	case err == nil:
		s.count(&s.tally.granted)
	case errors.Is(err, ErrBusy):
		s.count(&s.tally.refused)
	default:
		s.count(&s.tally.cancelled)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil && (slices.Contains(s.held, c) || (c.line != nil && slices.Contains(c.line.waiting, c))) {
		s.Errorf("a claim that failed with %v is still there", err)
	}
	if fault := s.fault(); fault != "" {
		s.Error(fault)
	}
	return err
}

func (s *simulation) count(counter *int) {
	s.books.Lock()
	defer s.books.Unlock()
	*counter++
}

// fault adds up the granted claims anew, and names a limit that they break.
func (s *simulation) fault() string {
	var memory, sessionMemory int64
	var weight, heaviestLive, sessions int
	for _, c := range s.held {
		if memory += c.memory; c.isSession() {
			sessionMemory, sessions = sessionMemory+c.memory, sessions+1
		}
		if c.active {
			weight += c.weight
		}
		if c.active && c.kind == liveCalls && c.overdue {
			heaviestLive = max(heaviestLive, c.weight)
		}
		if c.session != nil && c.session.released {
			return "a session was ended in the middle of a call"
		}
	}
	for _, l := range s.lines {
		if slices.ContainsFunc(l.waiting, func(c *claim) bool { return c.active || slices.Contains(s.held, c) }) {
			return "a waiting claim holds something"
		}
	}
	switch {
	case memory != s.memory || weight != s.weight:
		return fmt.Sprintf("the sums are %d and %d, but the granted claims have %d and %d", s.memory, s.weight, memory, weight)
	case memory > s.budget || sessionMemory > s.budget-s.runReserve || sessions > s.maxSessions:
		return fmt.Sprintf("%d of memory is held, %d by %d sessions, with %+v", memory, sessionMemory, sessions, s.capacity)
	case weight-heaviestLive > wholeMachine:
		return "more than one program runs past the slots"
	}
	return ""
}
