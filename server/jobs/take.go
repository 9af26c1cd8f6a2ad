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
	// ackWait is how long after its holder's last heartbeat JetStream offers a chunk again.
	ackWait      = 10 * time.Second
	pollInterval = 500 * time.Millisecond
)

// Run takes chunks and runs them until the context ends. It then gives those under way
// [Config.Grace] to end, records their results so far, and hands the rest back to the queue.
func (s *Service) Run(ctx context.Context) {
	working, stopWork := after(ctx, s.config.Grace)
	defer stopWork()
	t := &taker{Service: s, held: map[string]int{}}
	finished := make(chan string)
	for ctx.Err() == nil {
		owner, message, err := t.next(ctx)
		if ctx.Err() == nil {
			t.report(err)
		}
		if message != nil {
			t.count(owner, 1)
			go func() {
				pause(ctx, s.work(working, owner, message))
				finished <- owner
			}()
			continue
		}
		select {
		case owner := <-finished:
			t.count(owner, -1)
		case <-s.wake:
		case <-time.After(pollInterval):
		case <-ctx.Done():
		}
	}
	for range t.total {
		<-finished
	}
	_ = s.store.conn.FlushTimeout(time.Second) // a lost hand-back only costs ackWait
}

// after returns a context that ends some time after its parent.
func after(parent context.Context, delay time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(parent))
	stop := context.AfterFunc(parent, func() {
		pause(ctx, delay)
		cancel()
	})
	return ctx, func() { stop(); cancel() }
}

// taker draws on each key's own queue, so that no key's job waits behind another key's.
type taker struct {
	*Service
	held    map[string]int // chunks under way, by owner
	total   int
	trouble *string // what was last logged
}

func (t *taker) count(owner string, change int) {
	t.held[owner] += change
	t.total += change
}

// next returns a ticket of the key that holds the fewest here, or nil if there is none or no room.
func (t *taker) next(ctx context.Context) (owner string, message jetstream.Msg, err error) {
	owners, err := store{t.store.link, 0}.list(ctx, ticketsOf("*"))
	rand.Shuffle(len(owners), func(i, j int) { owners[i], owners[j] = owners[j], owners[i] })
	slices.SortStableFunc(owners, func(a, b string) int { return cmp.Compare(t.held[a], t.held[b]) })
	for _, owner := range owners {
		if t.total >= 2*t.config.Chunks || (t.total >= t.config.Chunks && t.held[owner] > 0) {
			break
		}
		message, failure := t.fetch(ctx, owner)
		if message != nil {
			return owner, message, nil
		}
		err = cmp.Or(err, failure)
	}
	return "", nil, err
}

func (t *taker) fetch(ctx context.Context, owner string) (message jetstream.Msg, err error) {
	queue := ticketsOf(owner)
	err = t.store.call(ctx, queue.stream, func(ctx context.Context, stream jetstream.Stream) error {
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

// report logs the queue's condition when it changes.
func (t *taker) report(err error) {
	trouble := ""
	if err != nil {
		trouble = t.store.explain(err)
	}
	switch {
	case t.trouble != nil && *t.trouble == trouble:
	case err == nil:
		t.config.Logger.Info("the job queue is ready")
	default:
		t.config.Logger.Warn("the job queue is not available; check that `nats-server -js` is running, and BRZ_NATS_URL", "error", trouble)
	}
	t.trouble = &trouble
}
