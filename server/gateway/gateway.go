// Package gateway is the server that people and agents call: keys, limits, the model and the audit
// file, in front of a sandbox or of a worker's client.
package gateway

import (
	"context"
	"errors"
	"net/http"

	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/e2b"
	"github.com/blast-radius-zero/brz/server/internal/fusion"
	"github.com/blast-radius-zero/brz/server/internal/httpio"
	"github.com/blast-radius-zero/brz/server/internal/routes"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

// Server is the gateway's [http.Handler].
type Server struct{ routes *routes.Server }

// New checks the config and mounts the routes.
func New(config Config) (*Server, error) {
	if config.Backend == nil {
		return nil, errors.New("a gateway needs a backend")
	}
	callers, err := newCallers(config)
	if err != nil {
		return nil, err
	}
	callers.bounds.Budget.Attach(config.Backend.link)
	model := model{generator: config.Generator, metrics: config.Backend.inner.Metrics, callers: callers}
	s := routes.New(routes.Config{
		Backend: config.Backend.inner, Guard: callers.guard(routes.Bearer, httpio.WriteError),
		Version: config.Version, Model: model.name(), Logger: config.Logger,
	})
	model.routes = s
	s.Open(wire.OpenAPI, httpio.WithWriteDeadline(http.HandlerFunc(serveOpenAPI)))
	s.Guarded(wire.Generate, model.limited(httpio.Streamed(model.generate)))
	s.Guarded(wire.Ask, model.limited(httpio.Streamed(model.ask)))

	trainers := callers.guard(bearerOrPassword, fusion.WriteError)
	s.Open(wire.RunCode, trainers(fusion.RunCode(config.Backend, config.FusionProfile)))
	s.Open(wire.Ping, trainers(http.HandlerFunc(fusion.Ping)))

	var secrets []string
	for _, key := range config.Keys {
		secrets = append(secrets, key.Secret)
	}
	e2b.Mount(s.Open, callers.guard, config.Backend, secrets)

	if config.Page != nil {
		s.OpenWithHead("GET /", httpio.WithWriteDeadline(config.Page))
		s.OpenWithHead("GET /assets/*", httpio.WithWriteDeadline(config.Page))
	}
	mcp := orNotConfigured(config.MCP, "this gateway does not serve MCP")
	for _, route := range []wire.Route{wire.MCPSend, wire.MCPListen, wire.MCPClose} {
		s.Guarded(route, httpio.Buffered(wire.MaxMCPBytes, httpio.WithWriteDeadline(mcp)))
	}
	jobs := orNotConfigured(config.Jobs, "jobs need a queue: set BRZ_NATS_URL on the gateway, or use /v1/batch")
	for _, route := range wire.JobRoutes() {
		s.Guarded(route, jobs)
	}
	return &Server{s}, nil
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.routes.ServeHTTP(w, r) }

// Drain makes /readyz answer 503, so that a load balancer sends no more. Requests go on working.
func (s *Server) Drain() { s.routes.Drain() }

// AwaitTools waits until no request with tools is under way, or the context ends.
// Call it before [http.Server.Shutdown], since their replies need an open port.
func (s *Server) AwaitTools(ctx context.Context) { s.routes.AwaitTools(ctx) }

func orNotConfigured(handler http.Handler, message string) http.Handler {
	if handler != nil {
		return handler
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		httpio.WriteError(w, r, api.Errorf(api.CodeNotConfigured, "%s", message))
	})
}

func serveOpenAPI(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(api.OpenAPI())
}
