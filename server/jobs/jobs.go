// Package jobs keeps batches in NATS JetStream, and runs them in chunks that outlive any gateway or worker.
//
// A [Service] is both halves: give it to a gateway as its Jobs handler, and call [Service.Run].
// Every gateway that uses the same NATS server answers for every job and shares the work.
package jobs

import (
	"cmp"
	"crypto/tls"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"github.com/blast-radius-zero/brz/server/api"
)

// Config sets up a [Service].
type Config struct {
	// URL is the NATS server's, or several with commas between. It may hold credentials, and is never logged.
	URL     string
	TLS     *tls.Config // nil means the system's roots, if the URL or the server asks for TLS
	Backend api.Backend // runs the chunks

	// Chunks is how many chunks this gateway runs at once; zero means 2. A key that has none
	// among them may start one more, up to twice that in all.
	Chunks int
	// Attempts is how many tries in a row a chunk may fail before its runs end as errors; zero means 5.
	// Waiting for a busy or absent worker is not a try.
	Attempts int
	// Lifetime is how long a job is kept after it is accepted; zero means 24 hours.
	Lifetime time.Duration
	// PerKey is how many stored jobs a key may have; zero means 1,000.
	PerKey int
	// ResultBytes bounds a job's output and files, past which a result keeps only its verdict; zero means 1 GiB.
	ResultBytes int64
	// KeyBytes bounds the input and results of all of a key's stored jobs. Past it a job is refused,
	// and a result keeps only its verdict. Zero means 4 GiB, or twice ResultBytes if that is more.
	KeyBytes int64
	// Grace is how long chunks may go on after [Service.Run] is told to stop; zero means none.
	Grace time.Duration

	Logger *slog.Logger // nil means silence
}

// Service answers the routes under /v1/jobs for the key that [sandbox.Caller] names, and runs chunks.
type Service struct {
	config Config
	store  store
	routes http.Handler
	wake   chan struct{} // there may be a new chunk
}

// New does not need NATS to be up. Until it is, the routes answer 503.
func New(config Config) (*Service, error) {
	if config.Backend == nil || config.URL == "" {
		return nil, errors.New("jobs need a backend and a NATS server's URL")
	}
	if config.Chunks < 0 || config.Attempts < 0 || config.Lifetime < 0 || config.PerKey < 0 || config.ResultBytes < 0 || config.KeyBytes < 0 {
		return nil, errors.New("no limit on jobs may be negative")
	}
	config.Chunks = cmp.Or(config.Chunks, 2)
	config.Attempts = cmp.Or(config.Attempts, 5)
	config.Lifetime = cmp.Or(config.Lifetime, 24*time.Hour)
	config.PerKey = cmp.Or(config.PerKey, 1000)
	config.ResultBytes = cmp.Or(config.ResultBytes, 1<<30)
	config.KeyBytes = cmp.Or(config.KeyBytes, max(4<<30, 2*config.ResultBytes))
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))

	connection, err := connect(config)
	if err != nil {
		return nil, err
	}
	s := &Service{config: config, store: store{connection, requestRetryTime}, wake: make(chan struct{}, 1)}
	s.routes = s.newRoutes()
	return s, nil
}

func (s *Service) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.routes.ServeHTTP(w, r) }

// Close hangs up on NATS. Call it once [Service.Run] has returned.
func (s *Service) Close() { s.store.conn.Close() }
