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
	"github.com/blast-radius-zero/brz/server/internal/budget"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

// attempt is one gateway's try at the runs of a chunk that have no result yet.
type attempt struct {
	config Config
	store  store
	ticket ticket
	job    *job
	chunk  chunk

	last         bool // it is the last allowed, so it records a run's failure rather than retry it
	unsaved      []api.BatchResult
	unsavedBytes int
}

// open reads what a ticket points at.
func (a *attempt) open(ctx context.Context, owner string, message jetstream.Msg) (err error) {
	if message.Headers().Get(formatHeader) != formatVersion || json.Unmarshal(message.Data(), &a.ticket) != nil {
		return errFormat
	}
	switch a.job, err = a.store.findJob(ctx, jobKey{owner, a.ticket.Job}); {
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

// run returns nil once the chunk has ended. Any other error but errChanged and errNoJob sends the
// chunk back to the queue. Its retries end when every run has a result, when the worker refuses the
// whole chunk, when the count that settle keeps reaches Config.Attempts, or when the job is cancelled,
// purged or expired. The saving context outlasts ctx, so that a stopping gateway records what it has.
func (a *attempt) run(ctx, saving context.Context) error {
	c := &a.chunk
	if c.Attempts >= a.config.Attempts { // the end of the last allowed attempt was never recorded
		a.giveUp(errors.New("its gateway was lost, or NATS had no room for its results"))
		return a.save(saving)
	}
	ctx = api.WithRequestID(sandbox.WithCaller(ctx, a.job.Caller), fmt.Sprint(a.job.id, ".", a.ticket.Chunk))
	ctx = sandbox.WithSeries(ctx, a.job.id)
	account := budget.Behind(a.config.Backend).Open(a.job.Caller)
	defer account.Close()
	ctx, saving = budget.With(ctx, account), budget.With(saving, account)
	if err := a.config.Backend.Ready(ctx); err != nil {
		return err
	}
	c.Holder, c.Attempts, c.Unconfirmed = rand.Text(), c.Attempts+1, c.Unconfirmed+1
	if err := a.save(saving); err != nil {
		return err
	}
	a.last = c.Attempts >= a.config.Attempts

	before := a.results()
	err := a.whileHeld(ctx, func(ctx context.Context) error { return a.runRemaining(ctx, saving) })
	if errors.Is(err, errChanged) || errors.Is(err, errNoJob) {
		return err
	}
	if errors.Is(err, sandbox.ErrHandedOn) { // to another chunk, which counts as unconfirmed until they are gone
		err = nil
	}
	a.settle(err, ctx.Err() != nil, a.results() > before)
	if failure := a.save(saving); failure != nil || c.ended() {
		return failure
	}
	return err
}

// explainConflict finds out why a write met errChanged: another attempt holds the chunk, or the job
// was purged. A purge may have missed what this attempt wrote meanwhile, so that is removed now.
func (a *attempt) explainConflict(ctx context.Context) error {
	if _, err := a.store.findJob(ctx, a.job.jobKey); errors.Is(err, errNoJob) {
		return a.discard(ctx)
	}
	return errChanged
}

func (a *attempt) discard(ctx context.Context) error {
	return cmp.Or[error](a.store.remove(ctx, a.job.jobKey), errNoJob)
}

// settle corrects the chunk's record once the attempt has ended with err.
//
// Before it began, the attempt was added to two counters, in case its gateway died and never came here.
// Attempts counts the tries since the last new result, and at Config.Attempts the chunk is given up.
// Unconfirmed counts the tries whose containers no worker saw gone, and any makes cleanup_success false.
// So settle takes the attempt off Attempts if the chunk was not at fault, and off Unconfirmed if it left no container.
func (a *attempt) settle(err error, gatewayStopping, gotResults bool) {
	c := &a.chunk
	_, refused := errors.AsType[*sandbox.InputError](err)
	noWorker := errors.Is(err, sandbox.ErrBusy) || errors.Is(err, wire.ErrUnreached)
	lostTry := errors.Is(err, wire.ErrLostTry)
	if err == nil || ((refused || noWorker) && !lostTry && !gotResults) { // the containers are gone, or nothing ran
		c.Unconfirmed--
	}
	switch {
	case gotResults: // Whatever came after them, the count starts again.
		c.Attempts = 0
	case gatewayStopping, noWorker && !lostTry, errors.Is(err, errRunBusy): // The chunk was not at fault.
		c.Attempts--
	case refused: // The same request would be refused again.
		c.Failed, c.Rest = true, api.ErrorOf(err)
	case c.Attempts >= a.config.Attempts: // A real failure, and the last allowed. An earlier one just stays counted.
		a.giveUp(err)
	}
}

// results counts the chunk's runs that have one, saved or not.
func (a *attempt) results() int { return a.chunk.recorded() + len(a.unsaved) }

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
	stop := every(held, heartbeat, func(ctx context.Context) {
		switch now, err := a.store.readChunk(ctx, a.job, a.ticket.Chunk); {
		case expired(a.job.id), err == nil && now.cancelled():
			lose(errNoJob)
		case err == nil && now.Holder != holder:
			lose(errChanged)
		}
	})
	defer stop()
	err := work(held)
	if err != nil && held.Err() != nil {
		return context.Cause(held)
	}
	return err
}
