package client

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"time"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

// maxBusyTries is how often a batch under way asks a busy server again, a second or more apart, before it fails.
const maxBusyTries = 60

var errStopped = errors.New("the caller stopped ranging over the batch")

// Batch runs any number of programs in constant memory, as [sandbox.Sandbox.Batch] does. It sends
// them in requests within the server's limits, in which code and files that repeat travel once.
// Each outcome comes whole, as soon as it is known. A program hears its events just before that.
func (c *Client) Batch(ctx context.Context, programs iter.Seq[sandbox.Program]) iter.Seq2[sandbox.Outcome, error] {
	return func(yield func(sandbox.Outcome, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		b := &batch{client: c, yield: yield}
		var err error
		for b.pack = range packs(ctx, programs) {
			if err = b.run(ctx, b.pack.runs); err != nil {
				break
			}
		}
		if err = cmp.Or(err, context.Cause(ctx)); err == nil && b.unconfirmed {
			err = sandbox.ErrCleanup
		} else if err == nil && b.handedOn {
			err = sandbox.ErrHandedOn
		}
		if err != nil && !errors.Is(err, errStopped) {
			yield(sandbox.Outcome{}, afterLoss(b.unconfirmed, err))
		}
	}
}

type batch struct {
	client      *Client
	pack        *pack // whose runs are being sent
	yield       func(sandbox.Outcome, error) bool
	started     bool // an outcome was yielded
	busyTries   int  // since the last one
	unconfirmed bool // some container is not known to be gone
	handedOn    bool // or is left to another batch of the series
}

// run yields an outcome for each program. If the server refuses the request, it finds the programs at fault.
func (b *batch) run(ctx context.Context, programs []packedRun) error {
	programs, err := b.send(ctx, programs)
	refusal, refused := errors.AsType[*sandbox.InputError](err)
	switch busy := errors.Is(err, sandbox.ErrBusy); {
	case len(programs) == 0 && (busy || errors.Is(err, sandbox.ErrUnavailable)):
		return nil // only the word on cleanup was lost
	case busy && b.started && b.busyTries < maxBusyTries: // the library, too, admits a batch only once
		b.busyTries++
		if err := pause(ctx, min(max(api.ErrorOf(err).RetryAfter, time.Second), sandbox.MaxQueueWait)); err != nil {
			return err
		}
		return b.run(ctx, programs)
	case !refused:
		return err
	case len(programs) > 1 && !b.pack.sharesRefused(refusal, programs):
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

// send makes one call, yields its outcomes, and returns the programs that have none.
func (b *batch) send(ctx context.Context, programs []packedRun) (left []packedRun, err error) {
	left = programs
	unheard := func() any {
		if len(left) == 0 {
			return nil
		}
		return b.pack.request(left)
	}
	var answer api.BatchResponse
	lost, err := b.client.doRuns(ctx, call{route: wire.Batch, request: unheard(), answer: &answer, repeatable: true, unheard: unheard,
		maxWait: programs[0].maxWait,
		onEvent: func(event any) error {
			if event == nil {
				return nil // of a later release
			}
			run, ok := event.(api.RunEvent)
			if !ok || len(left) == 0 {
				return b.client.malformed(errors.New("it has an event that was not asked for"))
			}
			outcome, err := run.Parse()
			switch {
			case err != nil:
				return b.client.malformed(err)
			case left[0].unsendable != nil:
				outcome = sandbox.Outcome{Err: left[0].unsendable}
			case outcome.Err != nil:
				outcome.Err = b.client.sanitized(run.Error)
			default:
				outcome = replay(left[0].listen, outcome.Result)
			}
			if left, b.started, b.busyTries = left[1:], true, 0; !b.yield(outcome, nil) {
				return errStopped
			}
			return nil
		}})
	if err == nil && len(left) > 0 {
		err = b.client.malformed(errIncomplete)
	}
	handedOn := answer.HandedOn && sandbox.Series(ctx) != ""
	b.handedOn = b.handedOn || handedOn
	b.unconfirmed = b.unconfirmed || lost || (err == nil && !answer.CleanupSuccess && !handedOn)
	return left, err
}

// replay tells a listener of a run that has ended, since a batch's stream has only whole results.
func replay(listen func(sandbox.Event) error, result sandbox.Result) sandbox.Outcome {
	for _, event := range []sandbox.Event{
		sandbox.StdoutEvent{Text: result.Stdout}, sandbox.StderrEvent{Text: result.Stderr}, sandbox.ExitEvent{Result: result},
	} {
		if listen == nil || event == (sandbox.StdoutEvent{}) || event == (sandbox.StderrEvent{}) {
			continue
		}
		if err := listen(event); err != nil {
			return sandbox.Outcome{Err: err}
		}
	}
	return sandbox.Outcome{Result: result}
}
