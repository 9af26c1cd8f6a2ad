package sandbox

import (
	"cmp"
	"context"
	"iter"
	"sync"
)

// Judge runs each problem's programs on its tests, and yields their judgements in order. It counts as a
// batch, and its programs share containers as a batch's do. They run side by side, each on its tests in order.
//
// An error is the last thing yielded: an [InputError] or [ErrBusy] at the start, the context's
// cause, or after the last judgement [ErrCleanup]. With no error, all the containers are confirmed gone.
func (s *Sandbox) Judge(ctx context.Context, judging Judging) iter.Seq2[Judgement, error] {
	return func(yield func(Judgement, error) bool) {
		stopped := false
		err := s.judge(ctx, judging, func(judgement Judgement) bool {
			stopped = !yield(judgement, nil)
			return !stopped
		})
		if err != nil && !stopped {
			yield(Judgement{}, err)
		}
	}
}

func (s *Sandbox) judge(ctx context.Context, judging Judging, give func(Judgement) bool) (err error) {
	ctx, cancel := s.untilClosed(ctx)
	defer cancel(nil)
	profile, err := findProfile(s.profiles, judging.Profile)
	if err != nil {
		return err
	}
	if err := cmp.Or(judging.Validate(profile.Profile), context.Cause(ctx)); err != nil {
		return err
	}
	if _, err := s.images.ensure(ctx, profile.Profile); err != nil {
		return err
	}
	b := s.newBatch(ctx)
	defer b.end()
	if err := b.begin(ctx, judging.MaxWait); err != nil {
		return err
	}
	j := &judge{batch: b, profile: profile, fail: cancel, entries: newEntries(judging.Problems)}
	var workers sync.WaitGroup
	defer func() {
		cancel(nil)
		workers.Wait()
		err = cmp.Or(err, b.removeContainers())
	}()
	for range j.workers(judging.Problems) {
		workers.Go(func() { j.work(ctx) })
	}
	for _, entry := range j.entries {
		select {
		case <-entry.done:
		case <-ctx.Done():
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if !give(entry.take()) {
			break
		}
	}
	return nil
}

// judge is one call of [Sandbox.Judge].
type judge struct {
	*batch
	profile *servedProfile
	fail    func(error) // ends the whole call
	entries []*entry

	mu                  sync.Mutex
	nextEntry, nextTest int

	admitting sync.Mutex // one run waits for a slot at a time, as in a batch
	admitted  bool
}

// entry is one program, and what is known of it so far.
type entry struct {
	problem *Problem
	code    string
	done    chan struct{}

	mu           sync.Mutex
	judgement    Judgement
	firstFailure int // the test that judgement.Failure is of
	left         int // the tests that have no verdict yet
}

func newEntries(problems []Problem) (entries []*entry) {
	for i, problem := range problems {
		for _, code := range problem.Programs {
			entries = append(entries, &entry{problem: &problems[i], code: code, done: make(chan struct{}), left: len(problem.Tests)})
		}
	}
	return entries
}

// workers returns how many programs may run at once. With a checker each keeps two containers,
// and if those did not all fit, every test would remove one container and start another.
func (j *judge) workers(problems []Problem) int {
	for _, problem := range problems {
		if problem.Checker != "" {
			return max(1, min(j.profile.concurrency, int(j.containers.budget/j.profile.Memory/2)))
		}
	}
	return j.profile.concurrency
}

// work takes tests and runs them until there are no more.
func (j *judge) work(ctx context.Context) {
	for e, from, to := j.take(); e != nil; e, from, to = j.take() {
		for i, going := from, true; i < to; i++ {
			outcome := testOutcome{TestResult: TestResult{Verdict: VerdictSkipped}}
			if going {
				outcome = j.test(ctx, e, e.problem.Tests[i])
				going = outcome.Verdict == VerdictPassed
			}
			if ctx.Err() != nil {
				return
			}
			e.record(i, outcome)
		}
	}
}

// take returns the next tests to run: all of a program's, or just one if none depends on those before it.
func (j *judge) take() (e *entry, from, to int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.nextEntry == len(j.entries) {
		return nil, 0, 0
	}
	e, from = j.entries[j.nextEntry], j.nextTest
	if j.nextTest++; e.problem.RunAllTests && j.nextTest < len(e.problem.Tests) {
		return e, from, from + 1
	}
	j.nextEntry, j.nextTest = j.nextEntry+1, 0
	return e, from, len(e.problem.Tests)
}

func (e *entry) record(test int, outcome testOutcome) {
	e.mu.Lock()
	defer e.mu.Unlock()
	all := &e.judgement
	if all.Tests == nil {
		all.Passed, all.Tests = true, make([]TestResult, len(e.problem.Tests))
	}
	all.Tests[test], all.Passed, all.Err = outcome.TestResult, all.Passed && outcome.Verdict == VerdictPassed, cmp.Or(all.Err, outcome.err)
	if outcome.failure != nil && (all.Failure == nil || test < e.firstFailure) {
		all.Failure, e.firstFailure = outcome.failure, test
	}
	if e.left--; e.left == 0 {
		close(e.done)
	}
}

// take returns the judgement of an entry that is done, and lets go of it.
func (e *entry) take() (judgement Judgement) {
	judgement, e.judgement = e.judgement, Judgement{}
	return judgement
}
