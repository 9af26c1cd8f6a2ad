package routes

import (
	"context"
	"errors"
	"net/http"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/httpio"
	"github.com/blast-radius-zero/brz/server/internal/names"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

// MountNames adds the routes by which gateways reach a session by its name.
func (s *Server) MountNames() {
	s.Guarded(wire.OpenNamed, httpio.Plain(http.StatusOK, s.openNamed))
	s.Guarded(wire.FindNamed, httpio.Plain(http.StatusOK, s.findNamed))
}

func (s *Server) openNamed(ctx context.Context, reply *httpio.Reply, request api.SessionRequest) (any, error) {
	return nameAnswer(s.config.Backend.OpenNamed(ctx, reply.PathValue("id"), request.Profile))
}

func (s *Server) findNamed(ctx context.Context, reply *httpio.Reply, _ struct{}) (any, error) {
	session, err := s.config.Backend.FindNamed(ctx, reply.PathValue("id"))
	return nameAnswer(session, false, err)
}

func nameAnswer(session sandbox.Session, started bool, err error) (any, error) {
	if errors.Is(err, errors.ErrUnsupported) {
		return nil, api.Errorf(api.CodeNotFound, "this worker's backend keeps no names of sessions")
	}
	if err != nil {
		return nil, err
	}
	return names.Answer{Session: api.Session{ID: session.ID(), ExpiresAt: session.ExpiresAt().UTC()}, Started: started}, nil
}
