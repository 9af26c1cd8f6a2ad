package client

import (
	"context"
	"errors"
	"iter"
	"net/http"
	"time"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
)

// maxRefusals is how often a batch under way asks a busy server again, a second or more apart, before it fails.
const maxRefusals = 60

var errStopped = errors.New("the caller stopped ranging over the batch")

// Batch runs any number of programs in constant memory, as [sandbox.Sandbox.Batch] does. It sends
// them in requests within the server's limits, in which code and files that repeat travel once.
// Each outcome comes whole, as soon as it is known. The programs' writers and OnExit are not used.
func (c *Client) Batch(ctx context.Context, programs iter.Seq[sandbox.Program]) iter.Seq2[sandbox.Outcome, error] {
	return func(yield func(sandbox.Outcome, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		b := &batch{client: c, yield: yield}
		var err error
		for programs := range chunks(ctx, programs) {
			if err = b.run(ctx, programs); err != nil {
				break
			}
		}
		switch {
		case errors.Is(err, errStopped):
		case err != nil:
			yield(sandbox.Outcome{}, err)
		case ctx.Err() != nil:
			yield(sandbox.Outcome{}, ctx.Err())
		case b.unconfirmed:
			yield(sandbox.Outcome{}, sandbox.ErrCleanup)
		}
	}
}

type batch struct {
	client      *Client
	yield       func(sandbox.Outcome, error) bool
	started     bool // an outcome was yielded
	refusals    int  // as busy, since the last one
	unconfirmed bool // an outcome came from a container that is not known to be gone
}

// run yields an outcome for each program. After a lost worker it sends only those that have none yet.
func (b *batch) run(ctx context.Context, programs []sandbox.Program) error {
	err := b.client.retry(ctx, func() (bool, error) {
		done, err := b.send(ctx, programs)
		programs = programs[done:]
		b.unconfirmed = b.unconfirmed || (err != nil && done > 0)
		if len(programs) == 0 && errors.Is(err, sandbox.ErrUnavailable) {
			return false, nil
		}
		return true, err
	})
	if b.started && errors.Is(err, sandbox.ErrBusy) && b.refusals < maxRefusals {
		b.refusals++
		if err := pause(ctx, min(max(api.ErrorOf(err).RetryAfter, time.Second), sandbox.MaxQueueWait)); err != nil {
			return err
		}
		return b.run(ctx, programs)
	}
	refusal, refused := errors.AsType[*sandbox.InputError](err)
	switch {
	case !refused:
		return err
	case len(programs) > 1 && !sharesRefused(refusal, programs): // find the program at fault, and run the others
		if err := b.run(ctx, programs[:len(programs)/2]); err != nil {
			return err
		}
		return b.run(ctx, programs[len(programs)/2:])
	}
	for range programs {
		if !b.yield(sandbox.Outcome{Err: err}, nil) {
			return errStopped
		}
	}
	return nil
}

// send makes one request, and returns how many outcomes it yielded.
func (b *batch) send(ctx context.Context, programs []sandbox.Program) (done int, err error) {
	request, refusals := newBatchRequest(programs)
	var answer api.BatchResponse
	err = b.client.do(ctx, call{method: http.MethodPost, path: "/v1/batch", request: request, answer: &answer, unbounded: true,
		onEvent: func(name string, data []byte) error {
			if name != "run" || done == len(programs) {
				return b.client.malformed(errors.New("it has an event that was not asked for"))
			}
			outcome, err := parse[api.BatchResult](b.client, data)
			if err != nil {
				return err
			}
			if refusals[done] != nil {
				outcome = sandbox.Outcome{Err: refusals[done]}
			} else if outcome.Err != nil {
				outcome.Err = b.client.believed(api.ErrorOf(outcome.Err))
			}
			if done, b.started, b.refusals = done+1, true, 0; !b.yield(outcome, nil) {
				return errStopped
			}
			return nil
		}})
	if err == nil && done < len(programs) {
		err = b.client.malformed(errIncomplete)
	}
	b.unconfirmed = b.unconfirmed || (err == nil && !answer.CleanupSuccess)
	return done, err
}
