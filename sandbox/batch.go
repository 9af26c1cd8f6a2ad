package sandbox

import (
	"context"
	"iter"
	"sync"
	"sync/atomic"
)

// A batch runs ahead of its slowest program and of its reader by no more than this.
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
		ctx, cancel := s.during(ctx)
		defer cancel(nil)
		others := int(s.batches.Add(1)) - 1
		defer signal(s.fleet.wake) // the pool may grow again
		defer s.batches.Add(-1)
		if others >= 2*s.offers[0].concurrency+s.admission.queue {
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

type batch struct {
	*Sandbox
	pending chan chan Outcome // in order; closed after the last program
	held    atomic.Int64      // the bytes of outcomes that the reader has not had
	drained chan struct{}
	running sync.RWMutex // read-locked by each run
}

// dispatch starts each program as soon as there is a slot for it and room for its outcome.
func (b *batch) dispatch(ctx context.Context, programs iter.Seq[Program], refuse func(error)) {
	defer close(b.pending)
	admitted := false
	for program := range programs {
		if !admitted { // the batch waits its turn once, as a live call does
			release, err := b.admission.acquire(ctx, party{caller: Caller(ctx)}, b.offers[0].weight(), min(max(0, program.MaxWait), MaxQueueWait))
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
		j, err := b.prepare(ctx, program)
		if err == nil {
			j.share, j.MaxWait = share{batch: b}, j.offer.Timeout+MaxQueueWait // for memory, not for a slot
			j.release, err = b.admission.acquire(ctx, party{Caller(ctx), true}, j.offer.weight(), 0)
		}
		if err != nil {
			outcome <- Outcome{Err: err}
		} else {
			go b.run(ctx, j, outcome)
		}
		if ctx.Err() != nil {
			return
		}
	}
}

func (b *batch) run(ctx context.Context, j job, outcome chan<- Outcome) {
	b.running.RLock()
	defer b.running.RUnlock()
	result, err := b.execute(ctx, j)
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
			signal(b.drained)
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
	return confirmGone(context.Background(), b.fleet.discardAll(func(c *container) bool { return c.share.batch == b }))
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
