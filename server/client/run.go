package client

import (
	"context"
	"errors"
	"net/http"
	"regexp"
	"time"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

// Run runs a program, as [sandbox.Sandbox.Run] does. Ending the context stops it.
func (c *Client) Run(ctx context.Context, program sandbox.Program) (result sandbox.Result, err error) {
	request, err := encodeRun(&program)
	if err != nil {
		return result, err
	}
	err = c.retry(ctx, func() (silent bool, err error) {
		began := time.Now()
		result, silent, err = c.execute(ctx, "/v1/execute", request, program)
		_, lost := errors.AsType[dropped](err)
		return silent && (lost || time.Since(began) < slowFailure), err
	})
	return result, err
}

// encodeRun leaves the program only its writers, so that a gateway holds one copy of a large input while it runs.
func encodeRun(program *sandbox.Program) ([]byte, error) {
	request, err := api.NewExecuteRequest(*program)
	if err != nil {
		return nil, err
	}
	*program = sandbox.Program{Stdout: program.Stdout, Stderr: program.Stderr, OnExit: program.OnExit}
	return wire.Encode(request)
}

// execute also reports whether the program's writers have heard nothing.
func (c *Client) execute(ctx context.Context, path string, request []byte, program sandbox.Program) (result sandbox.Result, silent bool, err error) {
	var answer api.SessionResult
	run, silent := call{method: http.MethodPost, path: path, request: request, answer: &answer}, true
	if isLive(program) {
		run.onEvent = func(name string, data []byte) error {
			silent = false
			return c.relay(program, name, data)
		}
	}
	if err := c.do(ctx, run); err != nil {
		return result, silent, err
	}
	if result, err = answer.Parse(); err != nil {
		return sandbox.Result{}, silent, c.malformed(err)
	}
	return result, silent, nil
}

func isLive(p sandbox.Program) bool { return p.Stdout != nil || p.Stderr != nil || p.OnExit != nil }

// relay passes an event on to whoever the program names for it.
func (c *Client) relay(program sandbox.Program, name string, data []byte) error {
	switch name {
	case "stdout":
		return c.writeText(program.Stdout, data)
	case "stderr":
		return c.writeText(program.Stderr, data)
	case "exit":
		result, err := parse[api.Result](c, data)
		if err == nil && program.OnExit != nil {
			program.OnExit(result)
		}
		return err
	default:
		return nil
	}
}

// validID admits what can stand in a path as it is.
var validID = regexp.MustCompile(`^[A-Za-z0-9_-][A-Za-z0-9_.-]{0,255}$`)

// Open starts a session, as [sandbox.Sandbox.Open] does.
func (c *Client) Open(ctx context.Context, profile string) (sandbox.Session, error) {
	var answer api.Session
	err := c.do(ctx, call{method: http.MethodPost, path: "/v1/sessions", request: api.SessionRequest{Profile: profile}, answer: &answer, small: true})
	if err != nil {
		return nil, err
	}
	if !validID.MatchString(answer.ID) {
		return nil, c.malformed(errIncomplete)
	}
	return session{c, answer}, nil
}

// Session returns a handle on an open session. It is not looked up until it is used.
func (c *Client) Session(id string) sandbox.Session { return session{c, api.Session{ID: id}} }

type session struct {
	client *Client
	known  api.Session
}

func (s session) ID() string           { return s.known.ID }
func (s session) ExpiresAt() time.Time { return s.known.ExpiresAt }

// Run is never repeated: the first try may have changed the session.
func (s session) Run(ctx context.Context, program sandbox.Program) (sandbox.Result, error) {
	if !validID.MatchString(s.ID()) {
		return sandbox.Result{}, sandbox.ErrNoSession
	}
	program.SkipCleanupWait = false
	request, err := encodeRun(&program) // the server refuses, by name, what a session does not take
	if err != nil {
		return sandbox.Result{}, err
	}
	result, _, err := s.client.execute(ctx, "/v1/sessions/"+s.ID()+"/execute", request, program)
	return result, err
}

func (s session) Close(ctx context.Context) error {
	if !validID.MatchString(s.ID()) {
		return sandbox.ErrNoSession
	}
	var answer api.SessionClosed
	err := s.client.do(ctx, call{method: http.MethodDelete, path: "/v1/sessions/" + s.ID(), answer: &answer, small: true})
	if err == nil && !answer.CleanupSuccess {
		return sandbox.ErrCleanup
	}
	return err
}
