package jobs

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	heartbeat  = time.Second
	retryDelay = time.Second // doubled by each failed attempt, up to 16 times
	// saveTime is how long a gateway that is stopping may take to record what it has.
	saveTime = 3 * time.Second
)

var errNotAccepted = errors.New("the job is still being stored")

// work deals with one ticket, and returns how long its place should stay empty: after a failure
// that lets another gateway try first, and keeps this one from failing every chunk in the queue.
func (s *Service) work(ctx context.Context, owner string, message jetstream.Msg) (rest time.Duration) {
	saving, stopSaving := after(ctx, saveTime)
	defer stopSaving()
	stopHeartbeat := every(saving, heartbeat, func(context.Context) { _ = message.InProgress() })
	a := &attempt{config: s.config, store: store{s.store.link, chunkPatience}}
	err := a.open(ctx, owner, message)
	if err == nil && !a.chunk.ended() {
		err = a.run(ctx, saving)
	}
	if errors.Is(err, errChanged) {
		err = a.outdone(saving)
	}
	stopHeartbeat()

	// An answer that is lost here only makes JetStream offer the ticket again.
	switch {
	case err == nil, errors.Is(err, errNoJob):
		_ = message.Ack()
	case errors.Is(err, errChanged): // the ticket is the new holder's to answer
	case ctx.Err() != nil:
		_ = message.Nak()
	case errors.Is(err, errNotAccepted):
		_ = message.NakWithDelay(pollInterval)
	case errors.Is(err, errFormat):
		s.config.Logger.Warn("a chunk is left for a gateway of a later release", "error", err.Error())
		_ = message.NakWithDelay(ackWait)
	default:
		delay := retryDelay << min(max(a.chunk.Attempts-1, 0), 4)
		s.config.Logger.Warn("a chunk goes back to the queue",
			"job", a.ticket.Job, "chunk", a.ticket.Chunk, "attempts", a.chunk.Attempts, "error", s.store.explain(err))
		_ = message.NakWithDelay(delay)
		return delay + 2*pollInterval
	}
	return 0
}

// every calls a function at intervals, until the stop that it returns has returned.
func every(ctx context.Context, interval time.Duration, call func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for pause(ctx, interval) {
			call(ctx)
		}
	}()
	return func() { cancel(); <-stopped }
}
