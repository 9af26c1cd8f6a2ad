// Package worker serves a sandbox to gateways, behind one token. It has no route that touches a model.
package worker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/budget"
	"github.com/blast-radius-zero/brz/server/internal/httpio"
	"github.com/blast-radius-zero/brz/server/internal/observe"
	"github.com/blast-radius-zero/brz/server/internal/routes"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

// MinTokenLength is the fewest characters that a token may have.
const MinTokenLength = 32

// requestsPerKey is above what a sandbox lets wait, so that its queue is the limit that a caller meets.
const requestsPerKey = 2048

// Config sets up a [Server].
type Config struct {
	Backend api.Backend // usually a *sandbox.Sandbox
	Token   string      // what gateways must send as their bearer token
	// BodyBudget bounds the bytes of the large request bodies in memory. Zero means 192 MiB.
	BodyBudget int64
	// SpoolBudget bounds the bytes of the answers that wait in temporary files. Zero means 4 GiB.
	SpoolBudget int64

	Version string       // for /v1/info
	Logger  *slog.Logger // gets a line for each request; nil means silence
}

// Server is the worker's [http.Handler].
type Server struct{ routes *routes.Server }

// New checks the config and mounts the routes.
func New(config Config) (*Server, error) {
	if config.Backend == nil {
		return nil, errors.New("a worker needs a backend")
	}
	if len(config.Token) < MinTokenLength {
		return nil, fmt.Errorf("the worker's token needs %d characters or more", MinTokenLength)
	}
	bounds := httpio.Bounds{Info: config.Backend.Info, Budget: budget.New(budget.Config{
		Bodies: config.BodyBudget, Spool: config.SpoolBudget, Requests: requestsPerKey, Wait: wire.WorkerBodyWait,
	})}
	s := routes.New(routes.Config{
		Backend: observe.New(config.Backend, nil, false, config.Logger),
		Guard:   guard(routes.NewSecret(config.Token), bounds),
		Version: config.Version, Logger: config.Logger,
	})
	s.MountNames()
	return &Server{s}, nil
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.routes.ServeHTTP(w, r) }

// Drain makes /readyz answer 503, so that a load balancer sends no more. Requests go on working.
func (s *Server) Drain() { s.routes.Drain() }

// AwaitTools waits until no request with tools is under way, or the context ends.
// Call it before [http.Server.Shutdown], since their replies need an open port.
func (s *Server) AwaitTools(ctx context.Context) { s.routes.AwaitTools(ctx) }

// guard lets in whoever holds the token, and takes their word for the caller's name.
func guard(token routes.Secret, bounds httpio.Bounds) func(http.Handler) http.Handler {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !token.Equal(routes.NewSecret(routes.Bearer(r))) {
				httpio.WriteError(w, r, api.Errorf(api.CodeUnauthorized, "send this worker's BRZ_WORKER_TOKEN as Authorization: Bearer TOKEN"))
				return
			}
			caller, err := url.PathUnescape(r.Header.Get(wire.CallerHeader))
			if err != nil || len(caller) > 256 {
				httpio.WriteError(w, r, &sandbox.InputError{Field: wire.CallerHeader, Reason: "must be a percent-encoded name of up to 256 bytes"})
				return
			}
			if r, err = bounds.Admit(r, caller); err != nil {
				httpio.WriteError(w, r, err)
				return
			}
			if r.Header.Get(wire.CheckedToolsHeader) != "" {
				r = r.WithContext(wire.WithCheckedTools(r.Context()))
			}
			if name := r.Header.Get(wire.SeriesHeader); name != "" {
				r = r.WithContext(sandbox.WithSeries(r.Context(), name))
			}
			next.ServeHTTP(w, r)
		})
	}
}
