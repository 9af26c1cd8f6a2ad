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

// callTimeout bounds one call. NATS answers in milliseconds, so after this long it is frozen or cut off.
const callTimeout = 5 * time.Second

var errOffline = errors.New("not connected")

// connection is the client of NATS, which reconnects by itself, and the streams.
type connection struct {
	conn        *nats.Conn
	js          jetstream.JetStream
	lifetime    time.Duration
	open        atomic.Pointer[map[string]jetstream.Stream] // nil until they are known to exist
	lastFailure atomic.Pointer[error]                       // why the last try to connect failed
}

func connect(config Config) (*connection, error) {
	c := &connection{lifetime: config.Lifetime}
	remember := func(_ *nats.Conn, err error) {
		if err != nil {
			c.lastFailure.Store(&err)
		}
	}
	var err error
	c.conn, err = nats.Connect(config.URL,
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
	c.js, err = jetstream.New(c.conn)
	return c, err
}

// call makes one try at an operation on a stream.
func (c *connection) call(ctx context.Context, name string, operation func(context.Context, jetstream.Stream) error) error {
	if c.conn.IsClosed() {
		return nats.ErrConnectionClosed
	}
	if !c.conn.IsConnected() {
		return errOffline
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	streams, err := c.streams(ctx)
	if err != nil {
		return err
	}
	err = operation(ctx, streams[name])
	if errors.Is(err, jetstream.ErrStreamNotFound) || errors.Is(err, jetstream.ErrNoStreamResponse) {
		c.open.Store(nil) // NATS came back without its store
		return errOffline
	}
	return err
}

func (c *connection) streams(ctx context.Context) (map[string]jetstream.Stream, error) {
	if known := c.open.Load(); known != nil {
		return *known, nil
	}
	streams := map[string]jetstream.Stream{}
	for _, config := range streamConfigs() {
		config.MaxAge = c.lifetime + time.Second // a job's expiry is rounded up
		stream, err := c.openStream(ctx, config)
		if err != nil {
			return nil, fmt.Errorf("opening the stream %s: %w", config.Name, err)
		}
		streams[config.Name] = stream
	}
	c.open.Store(&streams)
	return streams, nil
}

// openStream keeps what an operator changed in a stream. It raises the stream's MaxAge and never
// lowers it, since another gateway may have accepted jobs with a longer lifetime.
func (c *connection) openStream(ctx context.Context, wanted jetstream.StreamConfig) (jetstream.Stream, error) {
	stream, err := c.js.Stream(ctx, wanted.Name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		if stream, err = c.js.CreateStream(ctx, wanted); errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
			stream, err = c.js.Stream(ctx, wanted.Name)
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
	return c.js.UpdateStream(ctx, config)
}

// explain gives the cause behind errOffline. It is for the log alone, as it may name the server's address.
func (c *connection) explain(err error) string {
	if lastFailure := c.lastFailure.Load(); lastFailure != nil && errors.Is(err, errOffline) {
		return (*lastFailure).Error()
	}
	return err.Error()
}
