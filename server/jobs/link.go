package jobs

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const callTimeout = 5 * time.Second

var errOffline = errors.New("not connected")

// link is the connection to NATS, which mends itself, and the streams.
type link struct {
	conn     *nats.Conn
	js       jetstream.JetStream
	lifetime time.Duration
	open     atomic.Pointer[map[string]jetstream.Stream] // nil until they are known to exist
	refusal  atomic.Pointer[error]                       // why the last try to connect failed
}

func connect(config Config) (*link, error) {
	l := &link{lifetime: config.Lifetime}
	remember := func(_ *nats.Conn, err error) {
		if err != nil {
			l.refusal.Store(&err)
		}
	}
	var err error
	l.conn, err = nats.Connect(config.URL,
		nats.Name("brz gateway"),
		nats.RetryOnFailedConnect(true), nats.MaxReconnects(-1), nats.IgnoreAuthErrorAbort(),
		nats.ReconnectWait(250*time.Millisecond), nats.ReconnectJitter(100*time.Millisecond, 250*time.Millisecond),
		nats.PingInterval(callTimeout), nats.FlusherTimeout(callTimeout),
		nats.ReconnectBufSize(-1), // a write that was reported as failed must not be sent later
		nats.DisconnectErrHandler(remember), nats.ReconnectErrHandler(remember),
		nats.ErrorHandler(func(conn *nats.Conn, _ *nats.Subscription, err error) { remember(conn, err) }),
		func(options *nats.Options) error {
			options.Secure, options.TLSConfig = config.TLS != nil, config.TLS
			return nil
		},
	)
	if _, quotesURL := errors.AsType[*url.Error](err); quotesURL {
		err = errors.New("the NATS server's URL must look like nats://HOST:4222 or tls://USER:PASSWORD@HOST:4222")
	}
	if err != nil {
		return nil, err
	}
	l.js, err = jetstream.New(l.conn)
	return l, err
}

// call makes one try at an operation on a stream.
func (l *link) call(ctx context.Context, name string, operation func(context.Context, jetstream.Stream) error) error {
	if l.conn.IsClosed() {
		return nats.ErrConnectionClosed
	}
	if !l.conn.IsConnected() {
		return errOffline
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	streams, err := l.streams(ctx)
	if err != nil {
		return err
	}
	err = operation(ctx, streams[name])
	if errors.Is(err, jetstream.ErrStreamNotFound) || errors.Is(err, jetstream.ErrNoStreamResponse) {
		l.open.Store(nil) // NATS came back without its store
		return errOffline
	}
	return err
}

func (l *link) streams(ctx context.Context) (map[string]jetstream.Stream, error) {
	if known := l.open.Load(); known != nil {
		return *known, nil
	}
	streams := map[string]jetstream.Stream{}
	for _, config := range streamConfigs() {
		config.MaxAge = l.lifetime + time.Second // a job's expiry is rounded up
		stream, err := l.prepare(ctx, config)
		if err != nil {
			return nil, fmt.Errorf("opening the stream %s: %w", config.Name, err)
		}
		streams[config.Name] = stream
	}
	l.open.Store(&streams)
	return streams, nil
}

// prepare keeps what an operator changed in a stream. It never shortens the stream's
// memory, since jobs that another gateway accepted may need all of it.
func (l *link) prepare(ctx context.Context, wanted jetstream.StreamConfig) (jetstream.Stream, error) {
	stream, err := l.js.Stream(ctx, wanted.Name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		if stream, err = l.js.CreateStream(ctx, wanted); errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
			stream, err = l.js.Stream(ctx, wanted.Name)
		}
	}
	if err != nil {
		return nil, err
	}
	config := stream.CachedInfo().Config
	if config.MaxAge == 0 || config.MaxAge >= wanted.MaxAge {
		return stream, nil
	}
	config.MaxAge = wanted.MaxAge
	return l.js.UpdateStream(ctx, config)
}

// explain is for the operator, as it may name the server's address.
func (l *link) explain(err error) string {
	if refusal := l.refusal.Load(); refusal != nil && errors.Is(err, errOffline) {
		return (*refusal).Error()
	}
	return err.Error()
}
