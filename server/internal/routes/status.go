package routes

import (
	"context"
	"net/http"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/httpio"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

// readyTimeout outlasts a sandbox's own 5 s, so that the answer names the engine as the cause.
const readyTimeout = 8 * time.Second

func (s *Server) mountStatus() {
	alive := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		httpio.WriteJSON(w, http.StatusOK, wire.Health{Status: "ok"})
	})
	s.OpenWithHead(wire.Alive, alive)
	s.OpenWithHead(wire.Ready, s.ready())
	s.Guarded(wire.Metrics, httpio.WithWriteDeadline(s.config.Backend.Metrics.Handler()))
	s.Guarded(wire.Info, httpio.Plain(http.StatusOK, s.info))
}

// ready needs no key, so those who ask at the same time share one question to the backend.
func (s *Server) ready() http.Handler {
	var asking singleflight.Group
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.draining.Load() {
			httpio.WriteError(w, r, api.Errorf(api.CodeUnavailable, "this server is draining before it stops; use another"))
			return
		}
		_, err, _ := asking.Do("", func() (any, error) {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), readyTimeout)
			defer cancel()
			return nil, s.config.Backend.Ready(ctx)
		})
		if err != nil {
			httpio.WriteError(w, r, api.Errorf(api.CodeUnavailable, "%s", api.ErrorOf(err).Message))
			return
		}
		httpio.WriteJSON(w, http.StatusOK, wire.Health{Status: "ready"})
	})
}

func (s *Server) info(ctx context.Context, _ *httpio.Reply, _ struct{}) (any, error) {
	info, err := s.config.Backend.Info(ctx)
	return api.NewInfo(info, s.config.Version, s.config.Model), err
}
