package routes

import (
	"context"
	"errors"
	"net/http"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/httpio"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

func (s *Server) mountRuns() {
	s.Guarded(wire.Execute, httpio.Streamed(s.execute))
	s.Guarded(wire.Batch, httpio.Streamed(s.batch))
	s.Guarded(wire.OpenSession, httpio.Plain(http.StatusCreated, s.openSession))
	s.Guarded(wire.CallSession, httpio.Streamed(s.callSession))
	s.Guarded(wire.CloseSession, httpio.Plain(http.StatusOK, s.closeSession))
}

// Live makes events of a program's output and exit, if the caller asked for events.
func Live(reply *httpio.Reply, program sandbox.Program) sandbox.Program {
	if reply.Streams() {
		program.Stdout, program.Stderr = reply.Writer("stdout"), reply.Writer("stderr")
		program.OnExit = func(result sandbox.Result) {
			result.Stdout, result.Stderr, result.Files = "", "", nil
			_ = reply.Event("exit", api.NewResult(result)) // a failure ends the run's context
		}
	}
	return program
}

func (s *Server) execute(ctx context.Context, reply *httpio.Reply, request api.ExecuteRequest) (any, error) {
	program, err := request.Parse()
	if err != nil {
		return nil, err
	}
	result, err := s.config.Backend.Run(ctx, Live(reply, program))
	return api.NewResult(result), err
}

func (s *Server) openSession(ctx context.Context, _ *httpio.Reply, request api.SessionRequest) (any, error) {
	session, err := s.config.Backend.Open(ctx, request.Profile)
	if err != nil {
		return nil, err
	}
	return api.Session{ID: session.ID(), ExpiresAt: session.ExpiresAt().UTC()}, nil
}

func (s *Server) callSession(ctx context.Context, reply *httpio.Reply, call api.SessionCall) (any, error) {
	program, err := call.Parse()
	if err != nil {
		return nil, err
	}
	result, err := s.config.Backend.Session(reply.PathValue("id")).Run(ctx, Live(reply, program))
	return api.NewSessionResult(result), err
}

func (s *Server) closeSession(ctx context.Context, reply *httpio.Reply, _ struct{}) (any, error) {
	err := s.config.Backend.Session(reply.PathValue("id")).Close(ctx)
	if errors.Is(err, sandbox.ErrCleanup) {
		return api.SessionClosed{CleanupSuccess: false}, nil
	}
	return api.SessionClosed{CleanupSuccess: true}, err
}
