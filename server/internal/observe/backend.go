// Package observe counts and audits runs. It wraps the backend, so that no way in can miss it.
package observe

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"time"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/names"
)

// Backend is an [api.Backend] that records what it does.
type Backend struct {
	api.Backend
	Metrics *Metrics
	audit   *audit
}

// New wraps a backend. The audit file and the logger may be nil.
func New(backend api.Backend, auditFile io.Writer, withCode bool, logger *slog.Logger) *Backend {
	metrics := newMetrics(backend)
	logger = cmp.Or(logger, slog.New(slog.DiscardHandler))
	return &Backend{backend, metrics, &audit{file: auditFile, withCode: withCode, logger: logger, metrics: metrics}}
}

// Run implements [api.Backend].
func (b *Backend) Run(ctx context.Context, program sandbox.Program) (sandbox.Result, error) {
	return b.run(ctx, "single", b.Backend, program)
}

func (b *Backend) run(ctx context.Context, kind string, runner sandbox.Runner, program sandbox.Program) (sandbox.Result, error) {
	line, began := b.audit.begin(ctx, kind, program), time.Now()
	b.watchTools(line, &program)
	result, err := runner.Run(ctx, program)
	if err == nil && result.Cleanup != sandbox.CleanupUnchecked {
		b.Metrics.Stage("cleanup", time.Since(began)-result.Queued-result.Duration)
	}
	outcome := sandbox.Outcome{Result: result, Err: recorded(ctx, err)}
	b.Metrics.run(kind, outcome)
	if line.end(outcome) {
		b.audit.write(line)
	}
	return result, err
}

// recorded returns the error to record. A context's cause is the caller's own affair, and could pass for any other error.
func recorded(ctx context.Context, err error) error {
	if err != nil && errors.Is(err, context.Cause(ctx)) {
		return ctx.Err()
	}
	return err
}

// Open implements [api.Backend].
func (b *Backend) Open(ctx context.Context, profile string) (sandbox.Session, error) {
	opened, err := b.Backend.Open(ctx, profile)
	if err != nil {
		return nil, err
	}
	return session{opened, b}, nil
}

// OpenNamed implements [names.Keeper].
func (b *Backend) OpenNamed(ctx context.Context, name, profile string) (sandbox.Session, bool, error) {
	opened, started, err := names.Of(b.Backend).OpenNamed(ctx, name, profile)
	if err != nil {
		return nil, false, err
	}
	return session{opened, b}, started, nil
}

// FindNamed implements [names.Keeper].
func (b *Backend) FindNamed(ctx context.Context, name string) (sandbox.Session, error) {
	found, err := names.Of(b.Backend).FindNamed(ctx, name)
	if err != nil {
		return nil, err
	}
	return session{found, b}, nil
}

// Session implements [api.Backend].
func (b *Backend) Session(id string) sandbox.Session { return session{b.Backend.Session(id), b} }

type session struct {
	sandbox.Session
	backend *Backend
}

func (s session) Run(ctx context.Context, program sandbox.Program) (sandbox.Result, error) {
	return s.backend.run(ctx, "session", s.Session, program)
}

func (s session) Close(ctx context.Context) error {
	err := s.Session.Close(ctx)
	if errors.Is(err, sandbox.ErrCleanup) {
		s.backend.Metrics.unconfirmed.Inc()
	}
	return err
}
