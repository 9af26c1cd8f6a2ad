// Package routes is what worker and gateway share: the Echo server, and the routes that run code.
package routes

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/bug"
	"github.com/blast-radius-zero/brz/server/internal/httpio"
	"github.com/blast-radius-zero/brz/server/internal/observe"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

// statusHungUp is logged, as nginx does, for a request whose caller left.
const statusHungUp = 499

var requestID = regexp.MustCompile(`^[A-Za-z0-9._:-]{1,64}$`)

// Config sets up a [Server].
type Config struct {
	Backend *observe.Backend
	// Guard lets only known callers through, and names them in the context and the [httpio.State].
	Guard          func(http.Handler) http.Handler
	Version, Model string
	Logger         *slog.Logger
}

// Server has the routes that every server has. Others can be added before it serves.
type Server struct {
	config   Config
	echo     *echo.Echo
	draining atomic.Bool
	toolRuns counter
}

// New mounts the routes.
func New(config Config) *Server {
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	s := &Server{config: config, echo: echo.New()}
	s.echo.Use(s.track)
	s.mountStatus()
	s.mountRuns()
	s.mountSessions()
	return s
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.echo.ServeHTTP(w, r) }

// Drain makes /readyz answer 503. Every other route goes on working.
func (s *Server) Drain() { s.draining.Store(true) }

// Guarded mounts a route for known callers.
func (s *Server) Guarded(route wire.Route, handler http.Handler) {
	s.Open(route, s.config.Guard(handler))
}

// Open mounts a route for anyone. Its {id} and {name} become the request's PathValues.
func (s *Server) Open(route wire.Route, handler http.Handler) {
	method, path := route.Split(":id")
	path, named := strings.CutSuffix(path, "{name}")
	if named {
		path += "*"
	}
	s.echo.Add(method, path, func(c echo.Context) error {
		if named {
			c.Request().SetPathValue("name", wildcard(c))
		}
		if id := c.Param("id"); id != "" {
			c.Request().SetPathValue("id", id)
		}
		handler.ServeHTTP(c.Response(), c.Request())
		return nil
	})
}

// wildcard returns the rest of the path, decoded once. Echo routes by the raw path if there is one, and leaves that encoded.
func wildcard(c echo.Context) string {
	if c.Request().URL.RawPath == "" {
		return c.Param("*")
	}
	rest, _ := url.PathUnescape(c.Param("*")) // net/http has refused a path that cannot be decoded
	return rest
}

// OpenWithHead mounts a GET route for anyone, and HEAD beside it.
func (s *Server) OpenWithHead(route wire.Route, handler http.Handler) {
	_, path := route.Split("{id}")
	s.Open(route, handler)
	s.Open(wire.Route("HEAD "+path), handler)
}

// Routes lists what is mounted, as "POST /v1/execute".
func (s *Server) Routes() (routes []string) {
	for _, route := range s.echo.Routes() {
		routes = append(routes, route.Method+" "+route.Path)
	}
	return routes
}

// track gives every request an id, a line in the log, and errors of the one shape.
func (s *Server) track(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		began, w := time.Now(), c.Response()
		id := c.Request().Header.Get(wire.RequestIDHeader)
		if !requestID.MatchString(id) {
			id = rand.Text()
		}
		w.Header().Set(wire.RequestIDHeader, id)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")

		ctx, writer, state := httpio.Begin(w.Writer, c.Request())
		w.Writer = writer
		ctx = api.WithRequestID(ctx, id)
		c.SetRequest(c.Request().WithContext(ctx))
		state.Route = cmp.Or(c.Path(), "unknown")
		defer state.End()
		if err := s.recovering(c, next); err != nil && !w.Committed {
			httpio.WriteError(w, c.Request(), routingError(c, err))
		}
		s.record(ctx, c, state, time.Since(began))
		return nil
	}
}

// recovering turns a panic into an error.
func (s *Server) recovering(c echo.Context, next echo.HandlerFunc) (err error) {
	defer bug.Recover(c.Request().Context(), s.config.Logger, &err)
	return next(c)
}

func routingError(c echo.Context, err error) error {
	r := c.Request()
	switch {
	case errors.Is(err, echo.ErrMethodNotAllowed):
		allowed := c.Response().Header().Get(echo.HeaderAllow)
		return api.Errorf(api.CodeMethodNotAllowed, "this route does not take %.20s; use one of: %s", r.Method, allowed)
	case errors.Is(err, echo.ErrNotFound):
		return api.Errorf(api.CodeNotFound, "there is no such route here; a gateway lists its routes at /openapi.json")
	default:
		return err
	}
}

// record logs the route's pattern and not the path, which may hold a session's id or a mistyped secret.
func (s *Server) record(ctx context.Context, c echo.Context, state *httpio.State, took time.Duration) {
	status, level := c.Response().Status, slog.LevelInfo
	switch failure := state.Failure; {
	case failure != nil && failure.Code == api.CodeUnavailable && ctx.Err() != nil:
		status = statusHungUp
	case failure != nil && failure.Status() >= http.StatusInternalServerError:
		level = slog.LevelWarn
	case failure == nil && httpio.IsToolReply(c.Request()):
		level = slog.LevelDebug // a run may have thousands, and the audit file has them
	case failure == nil && c.Request().Method != http.MethodPost && c.Request().Method != http.MethodDelete && c.Request().PathValue("name") == "":
		level = slog.LevelDebug // probes, scrapes and polls
	}
	s.config.Backend.Metrics.Request(state.Route, status, took)
	attrs := append(make([]slog.Attr, 0, 9),
		slog.String("request_id", api.RequestID(ctx)), slog.String("method", fmt.Sprintf("%.20s", c.Request().Method)),
		slog.String("route", state.Route), slog.Int("status", status), slog.Float64("duration_ms", float64(took.Microseconds())/1000),
		slog.String("key", state.Key), slog.String("remote", c.Request().RemoteAddr))
	if state.Failure != nil {
		attrs = append(attrs, slog.String("error", string(state.Failure.Code)))
	}
	if level == slog.LevelWarn && state.Failure.Code != api.CodeNoCode { // other messages quote the caller or the model
		attrs = append(attrs, slog.String("message", state.Failure.Message))
	}
	s.config.Logger.LogAttrs(ctx, level, "request", attrs...)
}
