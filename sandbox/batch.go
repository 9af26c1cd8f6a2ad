package sandbox

import (
	"context"
	"iter"
	"sync"
	"sync/atomic"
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
// An error is the last thing yielded: [ErrBusy] at the start (the first program's MaxWait applies),
// the context's cause, or after the last outcome [ErrCleanup].
// With no error, all the containers are confirmed gone.
//
// The programs are ranged over in another goroutine, which a batch that ends early does not wait for.
func (s *Sandbox) Batch(ctx context.Context, programs iter.Seq[Program]) iter.Seq2[Outcome, error] {
	return func(yield func(Outcome, error) bool) {
		ctx, cancel := s.untilClosed(ctx)
		defer cancel(nil)
		others := int(s.batches.Add(1)) - 1
		defer notify(s.containers.wake) // the pool may grow again
		defer s.batches.Add(-1)
		if others >= s.maxBatches() {
			yield(Outcome{}, busy("%d batches are running; try again when one has ended", others))
			return
		}

		b := &batch{Sandbox: s, pending: make(chan chan Outcome, batchWindow), drained: make(chan struct{}, 1)}
		finish := sync.OnceValue(func() error {
			cancel(nil)
			return b.removeContainers()
		})
		defer finish() //nolint:errcheck // when the reader has left, there is nobody to tell
		go b.dispatch(ctx, programs, cancel)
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

// maxBatches caps the batches under way. Their runs wait outside the queue's limit and each batch
// holds outcomes, so nothing else would bound their memory. It is as many as there may be single
// runs, running and waiting, and one more for each slot, since a batch is often waiting for its reader.
func (s *Sandbox) maxBatches() int { return 2*s.profiles[0].concurrency + s.admission.queue }

type batch struct {
	*Sandbox
	pending chan chan Outcome // in order; closed after the last program
	held    atomic.Int64      // the bytes of outcomes that the reader has not had
	drained chan struct{}
	running sync.RWMutex // read-locked by each run, so that the batch can wait for them all
}

// dispatch starts each program as soon as there is a slot for it and room for its outcome.
func (b *batch) dispatch(ctx context.Context, programs iter.Seq[Program], refuse func(error)) {
	defer close(b.pending)
	admitted := false
	for program := range programs {
		if !admitted { // the batch waits its turn once, as a single run does
			release, err := b.admission.acquire(ctx, flow{caller: Caller(ctx)}, b.profiles[0].weight(), min(max(0, program.MaxWait), MaxQueueWait))
			if err != nil {
				refuse(err)
				return
			}
			release()
			admitted = true
		}
		for b.held.Load() > batchWindowBytes && ctx.Err() == nil {
			select {
			case <-b.drained:
			case <-ctx.Done():
			}
		}
		outcome := make(chan Outcome, 1)
		select {
		case b.pending <- outcome:
		case <-ctx.Done():
			return
		}
		run, err := b.prepare(ctx, program)
		if err == nil {
			run.tenant, run.MaxWait = tenant{batch: b}, run.profile.Timeout+MaxQueueWait // a run may have to wait out another's memory
			run.freeSlot, err = b.admission.acquire(ctx, flow{Caller(ctx), true}, run.profile.weight(), 0)
		}
		if err != nil {
			outcome <- Outcome{Err: err}
		} else {
			go b.run(ctx, run, outcome)
		}
		if ctx.Err() != nil {
			return
		}
	}
}

func (b *batch) run(ctx context.Context, run pendingRun, outcome chan<- Outcome) {
	b.running.RLock()
	defer b.running.RUnlock()
	result, err := b.execute(ctx, run)
	b.held.Add(result.size())
	outcome <- Outcome{result, err}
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
	return confirmGone(context.Background(), b.containers.discardAll(func(c *container) bool { return c.tenant.batch == b }))
}

func (r Result) size() int64 {
	size := len(r.Stdout) + len(r.Stderr)
	for _, file := range r.Files {
		size += len(file.Name) + len(file.Content)
	}
	for _, name := range r.FilesOmitted {
		size += len(name)
	}
	return int64(size)
}
