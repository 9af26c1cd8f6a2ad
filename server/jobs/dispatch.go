package jobs

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	heartbeat    = time.Second            // how often an attempt renews its ticket, and looks for a cancellation
	ackWait      = 10 * heartbeat         // the silence after which JetStream hands a ticket to another gateway
	pollInterval = 500 * time.Millisecond // the longest that another gateway's new ticket waits to be seen
	retryDelay   = time.Second            // doubled by each failed attempt, up to 16 s, so that a worker has time to restart
	saveTime     = 3 * time.Second        // for a stopping gateway's last writes, which must not hang if NATS is down
)

// Run takes chunks and runs them until the context ends. It then gives those under way
// [Config.Grace] to end, records their results so far, and hands the rest back to the queue.
func (s *Service) Run(ctx context.Context) {
	working, stopWork := withGrace(ctx, s.config.Grace)
	defer stopWork()
	d := &dispatcher{Service: s, running: map[string]int{}}
	finished := make(chan string)
	for ctx.Err() == nil {
		owner, message, err := d.next(ctx)
		if ctx.Err() == nil {
			d.logHealth(err)
		}
		if message != nil {
			d.count(owner, 1)
			go func() {
				pause(ctx, s.handle(working, owner, message))
				finished <- owner
			}()
			continue
		}
		select {
		case owner := <-finished:
			d.count(owner, -1)
		case <-s.wake:
		case <-time.After(pollInterval):
		case <-ctx.Done():
		}
	}
	for range d.total {
		<-finished
	}
	_ = s.store.conn.FlushTimeout(time.Second) // a lost hand-back only costs ackWait
}

// withGrace returns a context that ends some time after its parent.
func withGrace(parent context.Context, delay time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(parent))
	stop := context.AfterFunc(parent, func() {
		pause(ctx, delay)
		cancel()
	})
	return ctx, func() { stop(); cancel() }
}

// dispatcher takes tickets from each key's own queue, so that no key's job waits behind another key's.
type dispatcher struct {
	*Service
	running    map[string]int // chunks under way, by owner
	total      int
	lastLogged *string // the queue's trouble, or "" for none; nil before the first look
}

func (d *dispatcher) count(owner string, change int) {
	d.running[owner] += change
	d.total += change
}

// next returns a ticket of the key with the fewest chunks running here, or nil if there is none or no room.
func (d *dispatcher) next(ctx context.Context) (owner string, message jetstream.Msg, err error) {
	owners, err := store{d.store.connection, 0}.list(ctx, ticketsOf("*"))
	rand.Shuffle(len(owners), func(i, j int) { owners[i], owners[j] = owners[j], owners[i] })
	slices.SortStableFunc(owners, func(a, b string) int { return cmp.Compare(d.running[a], d.running[b]) })
	for _, owner := range owners {
		if d.total >= 2*d.config.Chunks || (d.total >= d.config.Chunks && d.running[owner] > 0) {
			break
		}
		message, failure := d.fetch(ctx, owner)
		if message != nil {
			return owner, message, nil
		}
		err = cmp.Or(err, failure)
	}
	return "", nil, err
}

func (d *dispatcher) fetch(ctx context.Context, owner string) (message jetstream.Msg, err error) {
	queue := ticketsOf(owner)
	err = d.store.call(ctx, queue.stream, func(ctx context.Context, stream jetstream.Stream) error {
		// Look each time: NATS may have come back without it, and does not answer a fetch from one that is gone.
		consumer, err := stream.Consumer(ctx, owner)
		if errors.Is(err, jetstream.ErrConsumerNotFound) {
			consumer, err = stream.CreateOrUpdateConsumer(ctx, jetstream.ConsumerConfig{
				Durable: owner, FilterSubject: queue.subject,
				AckPolicy: jetstream.AckExplicitPolicy, AckWait: ackWait, MaxAckPending: -1,
			})
		}
		if err != nil {
			return err
		}
		batch, err := consumer.FetchNoWait(1)
		if err != nil {
			return err
		}
		message = <-batch.Messages()
		return batch.Error()
	})
	return message, err
}

// logHealth logs the queue's condition when it changes.
func (d *dispatcher) logHealth(err error) {
	trouble := ""
	if err != nil {
		trouble = d.store.explain(err)
	}
	switch {
	case d.lastLogged != nil && *d.lastLogged == trouble:
	case err == nil:
		d.config.Logger.Info("the job queue is ready")
	default:
		d.config.Logger.Warn("the job queue is not available; check that `nats-server -js` is running, and BRZ_NATS_URL", "error", trouble)
	}
	d.lastLogged = &trouble
}

// handle makes one attempt at a ticket's chunk, and returns how long its slot should stay idle. A pause
// after a failure lets another gateway try first, and keeps this one from failing every chunk in the queue.
func (s *Service) handle(ctx context.Context, owner string, message jetstream.Msg) (idle time.Duration) {
	saving, stopSaving := withGrace(ctx, saveTime)
	defer stopSaving()
	stopHeartbeat := every(saving, heartbeat, func(context.Context) { _ = message.InProgress() })
	a := &attempt{config: s.config, store: store{s.store.connection, backgroundRetryTime}}
	err := a.open(ctx, owner, message)
	if err == nil && !a.chunk.ended() {
		err = a.run(ctx, saving)
	}
	if errors.Is(err, errChanged) {
		err = a.explainConflict(saving)
	}
	stopHeartbeat()

	// An answer that is lost here only makes JetStream deliver the ticket again.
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
