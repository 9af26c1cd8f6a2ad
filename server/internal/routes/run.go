package routes

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/batches"
	"github.com/blast-radius-zero/brz/server/internal/budget"
	"github.com/blast-radius-zero/brz/server/internal/httpio"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

func (s *Server) mountRuns() {
	s.Guarded(wire.Execute, httpio.Streamed(s.execute))
	s.Guarded(wire.Batch, httpio.Streamed(s.batch))
	s.Guarded(wire.Judge, httpio.Streamed(s.judge))
	s.Guarded(wire.OpenSession, httpio.Plain(http.StatusCreated, s.openSession))
	s.Guarded(wire.CallSession, httpio.Streamed(s.callSession))
	s.Guarded(wire.ReplyToTool, httpio.Plain(http.StatusNoContent, s.replyToTool))
	s.Guarded(wire.CloseSession, httpio.Plain(http.StatusOK, s.closeSession))
}

// Streaming makes the program's events the reply's, if the caller asked for events.
func Streaming(ctx context.Context, reply *httpio.Reply, program sandbox.Program) sandbox.Program {
	if !reply.Streams() {
		return program
	}
	// OnEvent gets the kinds of event that have no shorthand. Those are set too, since someone's own backend may know only them.
	program.OnEvent = func(event sandbox.Event) error { return reply.Send(event) }
	program.Stdout = reply.Writer(func(text string) any { return sandbox.StdoutEvent{Text: text} })
	program.Stderr = reply.Writer(func(text string) any { return sandbox.StderrEvent{Text: text} })
	program.OnExit = func(result sandbox.Result) {
		if wire.BareExit(ctx) {
			result.Stdout, result.Stderr, result.Value, result.Files = "", "", "", nil
			result.Exception, result.Outputs = nil, nil
		}
		_ = reply.Send(sandbox.ExitEvent{Result: result}) // a failure ends the run's context
	}
	return program
}

// run serves a single run and a session's call alike. The library refuses, by name, what a session does not take.
func (s *Server) run(ctx context.Context, reply *httpio.Reply, runner sandbox.Runner, request api.ExecuteRequest) (sandbox.Result, error) {
	program, err := request.Parse()
	if err != nil {
		return sandbox.Result{}, err
	}
	program.MaxWait = httpio.StateOf(ctx).WaitLeft(program.MaxWait)
	program = Streaming(ctx, reply, program)
	if ctx, err = s.OfferTools(ctx, reply, &program); err != nil {
		return sandbox.Result{}, err
	}
	return runner.Run(budget.Forwarding(ctx), program)
}

func (s *Server) execute(ctx context.Context, reply *httpio.Reply, request api.ExecuteRequest) (any, error) {
	result, err := s.run(ctx, reply, s.config.Backend, request)
	return api.NewResult(result), err
}

func (s *Server) batch(ctx context.Context, reply *httpio.Reply, request api.BatchRequest) (any, error) {
	if ms := request.MaxWaitMS; ms != nil && *ms > 0 && int64(*ms) <= sandbox.MaxQueueWait.Milliseconds() { // any other is refused below
		*ms = api.Whole(httpio.StateOf(ctx).WaitLeft(time.Duration(*ms) * time.Millisecond).Milliseconds())
	}
	if !request.StreamResults {
		return batches.Collect(ctx, s.config.Backend, request, func(i int, result api.BatchResult) error {
			return reply.Send(api.RunExitEvent{Index: i, BatchResult: batches.Verdict(result)})
		})
	}
	if !reply.Streams() {
		return nil, &sandbox.InputError{Field: "stream_results", Reason: "needs the header Accept: " + wire.EventStream}
	}
	err := batches.Each(ctx, s.config.Backend, request, func(i int, result api.BatchResult) error {
		defer reply.CatchUp()
		return reply.Send(api.RunEvent{Index: i, BatchResult: result})
	})
	if errors.Is(err, sandbox.ErrCleanup) {
		return api.BatchResponse{HandedOn: errors.Is(err, sandbox.ErrHandedOn)}, nil
	}
	return api.BatchResponse{CleanupSuccess: true}, err
}

func (s *Server) openSession(ctx context.Context, _ *httpio.Reply, request api.SessionOptions) (any, error) {
	options, err := request.Parse()
	if err != nil {
		return nil, err
	}
	options.MaxWait = httpio.StateOf(ctx).WaitLeft(options.MaxWait)
	session, err := s.config.Backend.OpenWith(ctx, options)
	if err != nil {
		return nil, orNotConfigured(err)
	}
	return api.Session{ID: session.ID(), ExpiresAt: session.ExpiresAt().UTC()}, nil
}

func (s *Server) callSession(ctx context.Context, reply *httpio.Reply, request api.ExecuteRequest) (any, error) {
	result, err := s.run(ctx, reply, s.config.Backend.Session(reply.PathValue("id")), request)
	return api.NewSessionResult(result), err
}

func (s *Server) closeSession(ctx context.Context, reply *httpio.Reply, _ struct{}) (any, error) {
	err := s.config.Backend.Session(reply.PathValue("id")).Close(ctx)
	if errors.Is(err, sandbox.ErrCleanup) {
		return api.SessionClosed{CleanupSuccess: false}, nil
	}
	return api.SessionClosed{CleanupSuccess: true}, err
}
