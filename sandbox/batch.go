package sandbox

import (
	"context"
	"errors"
	"iter"
	"sync"
	"sync/atomic"
	"time"

	"github.com/blast-radius-zero/brz/sandbox/internal/protocol"
)

// Outcomes are yielded in order, so those that end early are held. These bound how many, and their size.
const (
	batchWindow      = 256
	batchWindowBytes = 32 * mib
)

// Batch runs many programs on a few containers, and yields their outcomes in order, in constant
// memory. Each is a new process on wiped scratch with its own limits. They are shielded from each
// other's accidents, not from malice, so keep expected answers outside: see [Result.Passes].
//
// Short programs with no listener go to a container in groups. So an outcome may wait a moment for the runs
// after it, and if the container is lost, a run that has no outcome yet may begin again in another.
//
// An error is the last thing yielded: [ErrBusy] at the start (the first program's MaxWait applies),
// the context's cause, or after the last outcome [ErrCleanup].
// With no error, all the containers are confirmed gone.
//
// The programs are ranged over in another goroutine, which a batch that ends early does not wait for.
func (s *Sandbox) Batch(ctx context.Context, programs iter.Seq[Program]) iter.Seq2[Outcome, error] {
	return func(yield func(Outcome, error) bool) {
		ctx, cancel := s.untilClosed(ctx)
		defer cancel(nil)
		b := s.newBatch(ctx)
		defer b.end()
		b.seriesName = Series(ctx)
		finish := sync.OnceValue(func() error {
			cancel(nil)
			return b.removeContainers()
		})
		defer finish() //nolint:errcheck // when the reader has left, there is nobody to tell
		go b.read(ctx, programs, cancel)
		go b.dispatch(ctx, cancel)
		for {
			outcome, more, err := b.next(ctx)
			if more {
				if !yield(outcome, nil) {
					return
				}
				continue
			}
			if cleanupErr := finish(); err == nil {
				err = cleanupErr
			}
			if err != nil {
				yield(Outcome{}, err)
			}
			return
		}
	}
}

type batch struct {
	*Sandbox
	pending chan chan Outcome // in order; closed after the last program
	held    atomic.Int64      // the bytes of outcomes that the reader has not had
	yielded atomic.Int64      // the outcomes that it has had
	drained chan struct{}
	running sync.RWMutex // read-locked by each run, so that the batch can wait for them all

	backlog   backlog
	followers atomic.Int64 // how many runs may join the next one in a group

	seriesName string
	series     *series // whose containers it uses

	place   *claim                  // among the batches
	shutOut map[*servedProfile]bool // the profiles whose last run was refused
}

// newBatch returns a batch that has no place yet. Its caller must end it.
func (s *Sandbox) newBatch(ctx context.Context) *batch {
	s.batches.Add(1)
	return &batch{
		Sandbox: s, pending: make(chan chan Outcome, batchWindow), drained: make(chan struct{}, 1),
		place:   &claim{flow: flow{Caller(ctx), liveCalls}, weight: s.profiles[0].weight(), startsBatch: true},
		backlog: backlog{grew: make(chan struct{}, 1), shrank: make(chan struct{}, 1)},
		shutOut: map[*servedProfile]bool{}, series: &series{},
	}
}

func (b *batch) end() {
	b.admission.release(b.place)
	b.batches.Add(-1)
	notify(b.containers.wake) // the pool may grow again
}

// read puts each program in the backlog as soon as there is room for it.
func (b *batch) read(ctx context.Context, programs iter.Seq[Program], refuse func(error)) {
	defer close(b.pending)
	var number int64
	for program := range programs {
		run, err := b.prepare(ctx, program)
		if len(program.Tools) > 0 {
			err = invalid("tools", "a batch takes none; run this program by itself")
		}
		if number == 0 {
			if err := b.begin(ctx, program.MaxWait); err != nil {
				refuse(err)
				return
			}
		}
		outcome := make(chan Outcome, 1)
		select {
		case b.pending <- outcome:
		case <-ctx.Done():
			return
		}
		if err != nil {
			outcome <- Outcome{Err: err}
		} else {
			b.backlog.add(&batchRun{pendingRun: run, number: number, alone: !run.mayJoinGroup(), outcome: outcome})
		}
		number++
		if b.backlog.awaitRoom(ctx); ctx.Err() != nil {
			return
		}
	}
}

// dispatch starts the first run of the backlog as soon as there is a slot for it and room for its outcome.
// The one that the reader waits for needs no room.
func (b *batch) dispatch(ctx context.Context, refuse func(error)) {
	for ctx.Err() == nil {
		run := b.backlog.first()
		if run == nil || (b.held.Load() > batchWindowBytes && run.number > b.yielded.Load()) {
			select {
			case <-b.backlog.grew:
			case <-b.drained:
			case <-ctx.Done():
			}
			continue
		}
		// An earlier run of this profile may come back to the backlog during the wait, and then gets the claim.
		granted, first := pendingRun{profile: run.profile}, run.number == 0
		switch err := b.admit(ctx, &granted, first); {
		case first && errors.Is(err, ErrBusy):
			refuse(err)
		case err != nil:
			b.deliver(b.backlog.take(granted.profile, 0)[0], Outcome{Err: err})
		default:
			group := b.backlog.take(granted.profile, int(b.followers.Load()))
			for _, member := range group {
				member.claim, member.tenant, member.arrived = granted.claim, granted.tenant, granted.arrived
			}
			go b.run(ctx, group)
		}
	}
}

// begin waits for a place among the batches. The batch waits its turn for that as a single run does.
func (b *batch) begin(ctx context.Context, maxWait time.Duration) error {
	b.place.wait = newWait(min(max(0, maxWait), MaxQueueWait))
	err := b.admission.acquire(ctx, b.place)
	if err != nil {
		return err
	}
	b.admission.freeSlot(b.place)
	if ctx.Err() != nil { // the batch has ended, perhaps too early to release its place
		b.admission.release(b.place)
	}
	return context.Cause(ctx)
}

// admit waits for a run's slot and memory. The first run must start within the batch's MaxWait, if it
// set one. The others wait for their turn, unless sessions leave them no memory for that long.
func (b *batch) admit(ctx context.Context, run *pendingRun, first bool) error {
	wait := b.place.wait
	wait.patient = !first || !wait.deep
	if !first && !b.shutOut[run.profile] { // one wait in vain speaks for the runs that follow
		wait.deadline = time.Now().Add(wait.limit)
	}
	run.arrived = time.Now()
	run.claim = run.profile.runClaim(flow{b.place.caller, batchRuns}, wait)
	err := b.admission.acquire(ctx, run.claim)
	b.shutOut[run.profile] = err != nil
	if err == nil && b.seriesName != "" {
		b.allSeries.join(ctx, b)
	}
	run.tenant = tenant{series: b.series}
	return err
}

func (b *batch) run(ctx context.Context, group []*batchRun) {
	b.running.RLock()
	defer b.running.RUnlock()
	began, whole := time.Now(), true
	if len(group) > 1 {
		whole = b.runGroup(ctx, group)
	} else {
		result, err := b.execute(ctx, group[0].pendingRun)
		b.deliver(group[0], Outcome{result, err})
	}
	if whole && time.Since(began) < protocol.GroupTime {
		b.followers.Store(min(b.followers.Load()+1, maxGroupSize-1))
	}
}

func (b *batch) deliver(run *batchRun, outcome Outcome) {
	b.held.Add(outcome.size())
	run.outcome <- outcome
}

// next waits for the next outcome in order.
func (b *batch) next(ctx context.Context) (outcome Outcome, more bool, err error) {
	select {
	case <-ctx.Done():
	case promised, open := <-b.pending:
		if !open {
			break
		}
		select {
		case <-ctx.Done():
		case outcome = <-promised:
			b.held.Add(-outcome.size())
			b.yielded.Add(1)
			notify(b.drained)
			more = true
		}
	}
	err = context.Cause(ctx)
	return outcome, more && err == nil, err
}

// removeContainers is called once the batch's context has ended, so that no run takes another.
func (b *batch) removeContainers() error {
	b.running.Lock()
	defer b.running.Unlock()
	if handedOn := b.allSeries.leave(b); handedOn {
		return ErrHandedOn
	}
	return confirmGone(context.Background(), b.containers.discardAll(func(c *container) bool { return c.tenant.series == b.series }))
}

func (r Result) size() int64 {
	size := len(r.Stdout) + len(r.Stderr) + r.outputsSize()
	if r.Exception != nil {
		size += len(r.Exception.Message) + len(r.Exception.Traceback)
	}
	for _, file := range r.Files {
		size += len(file.Name) + len(file.Content)
	}
	for _, name := range r.FilesOmitted {
		size += len(name)
	}
	return int64(size)
}
