package main

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/pki"
	"github.com/blast-radius-zero/brz/server/jobs"
)

// maxJobGrace is short because a chunk, unlike a request, goes on elsewhere from its last result.
const maxJobGrace = 10 * time.Second

// startJobs runs chunks until the context ends, and returns the jobs' routes, which are nil
// without BRZ_NATS_URL. Its stop waits until the chunks under way have ended or are handed back.
func (s *settings) startJobs(ctx context.Context, backend api.Backend, log *slog.Logger) (routes http.Handler, stop func(), err error) {
	if s.NATSURL == "" {
		return nil, func() {}, nil
	}
	identity, err := pki.QueueClient(s.NATSCA, s.NATSCert, s.NATSKey)
	if err != nil {
		return nil, nil, err
	}
	if err := pki.CheckQueueURL(s.NATSURL, identity, bool(s.AllowPlainHTTP)); err != nil {
		return nil, nil, err
	}
	service, err := jobs.New(jobs.Config{
		URL: s.NATSURL, TLS: identity, Backend: backend, Logger: log,
		Chunks: int(s.JobChunks), Attempts: int(s.JobAttempts), Lifetime: time.Duration(s.JobLifetime),
		PerKey: int(s.MaxJobsPerKey), ResultBytes: int64(s.JobResultBytes), Grace: min(time.Duration(s.DrainTimeout), maxJobGrace),
	})
	if err != nil {
		return nil, nil, fmt.Errorf("BRZ_NATS_URL: %w", err)
	}
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { service.Run(ctx) })
	return service, func() {
		cancel()
		running.Wait()
		service.Close()
	}, nil
}
