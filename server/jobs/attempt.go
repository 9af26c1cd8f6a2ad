package jobs

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
)

// attempt is one gateway's try at the runs of a chunk that have no result yet.
type attempt struct {
	config Config
	store  store
	ticket ticket
	job    *job
	chunk  chunk

	last         bool // there will be no other, unless this one gets further
	unsaved      []api.BatchResult
	unsavedBytes int
}

// open reads what a ticket points at.
func (a *attempt) open(ctx context.Context, owner string, message jetstream.Msg) (err error) {
	if message.Headers().Get(formatHeader) != formatVersion || json.Unmarshal(message.Data(), &a.ticket) != nil {
		return errFormat
	}
	switch a.job, err = a.store.findJob(ctx, name{owner, a.ticket.Job}); {
	case err != nil:
		return err
	case a.job.Accepted:
		a.chunk, err = a.store.readChunk(ctx, a.job, a.ticket.Chunk)
		return err
	case time.Since(a.job.CreatedAt) < 2*submitTimeout:
		return errNotAccepted
	}
	return a.discard(ctx)
}

// run returns nil once the chunk has ended. The attempt is counted before it starts, so
// that a chunk that brings its gateway down ends too.
func (a *attempt) run(ctx, saving context.Context) error {
	c := &a.chunk
	if c.Attempts >= a.config.Attempts {
		a.giveUp(errors.New("its gateway was lost, or NATS had no room for its results"))
		return a.save(saving)
	}
	ctx = api.WithRequestID(sandbox.WithCaller(ctx, a.job.Caller), fmt.Sprint(a.job.id, ".", a.ticket.Chunk))
	if err := a.config.Backend.Ready(ctx); err != nil {
		return err
	}
	c.Holder, c.Attempts, c.Unconfirmed = rand.Text(), c.Attempts+1, c.Unconfirmed+1
	if err := a.save(saving); err != nil {
		return err
	}
	a.last = c.Attempts >= a.config.Attempts

	before := c.recorded()
	err := a.whileHeld(ctx, func(ctx context.Context) error { return a.runRest(ctx, saving) })
	if errors.Is(err, errChanged) || errors.Is(err, errNoJob) {
		return err
	}
	a.settle(err, ctx.Err() != nil, c.recorded()+len(a.unsaved) > before)
	if failure := a.save(saving); failure != nil || c.ended() {
		return failure
	}
	return err
}

// outdone tells a chunk that has a new holder from one whose job was purged, perhaps before this attempt's last write.
func (a *attempt) outdone(ctx context.Context) error {
	if _, err := a.store.findJob(ctx, a.job.name); errors.Is(err, errNoJob) {
		return a.discard(ctx)
	}
	return errChanged
}

func (a *attempt) discard(ctx context.Context) error {
	return cmp.Or[error](a.store.remove(ctx, a.job.name), errNoJob)
}

// settle notes how the attempt ended.
func (a *attempt) settle(err error, stopping, gotFurther bool) {
	c := &a.chunk
	_, refused := errors.AsType[*sandbox.InputError](err)
	_, ofOneRun := errors.AsType[runFailure](err)
	if gotFurther {
		c.Attempts = 1
	}
	switch {
	case err == nil:
		c.Unconfirmed--
	case c.recorded()+len(a.unsaved) == c.runs:
	case stopping:
		c.Attempts--
	case ofOneRun:
	case errors.Is(err, sandbox.ErrBusy) && !gotFurther:
		c.Attempts, c.Unconfirmed = c.Attempts-1, c.Unconfirmed-1
	case refused:
		c.Failed, c.Rest, c.Unconfirmed = true, api.ErrorOf(err), c.Unconfirmed-1
	case c.Attempts >= a.config.Attempts:
		a.giveUp(err)
	}
}

func (a *attempt) giveUp(cause error) {
	c := &a.chunk
	c.Failed, c.Rest = true, api.Errorf(api.CodeUnavailable, "this run's chunk failed %d times, and was given up: %.1000v", c.Attempts, cause)
	a.config.Logger.Error("a chunk is given up", "job", a.job.id, "chunk", a.ticket.Chunk, "error", cause.Error())
}

// whileHeld stops the work when the job expires, is cancelled or purged, or another attempt takes the chunk over.
func (a *attempt) whileHeld(ctx context.Context, work func(context.Context) error) error {
	held, lose := context.WithCancelCause(ctx)
	defer lose(nil)
	holder := a.chunk.Holder
	defer every(held, heartbeat, func(ctx context.Context) {
		switch now, err := a.store.readChunk(ctx, a.job, a.ticket.Chunk); {
		case expired(a.job.id), err == nil && now.cancelled():
			lose(errNoJob)
		case err == nil && now.Holder != holder:
			lose(errChanged)
		}
	})()
	err := work(held)
	if err != nil && held.Err() != nil {
		return context.Cause(held)
	}
	return err
}
