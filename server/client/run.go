package client

import (
	"context"
	"regexp"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/sandbox/textfile"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/budget"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

// Run runs a program, as [sandbox.Sandbox.Run] does. Ending the context stops it.
func (c *Client) Run(ctx context.Context, program sandbox.Program) (sandbox.Result, error) {
	return c.run(ctx, call{route: wire.Execute, repeatable: true}, &program)
}

// run makes a single run or a session's call. It empties the program once that is in
// a spool, so that a gateway has none of a large input in memory while it runs.
func (c *Client) run(ctx context.Context, run call, program *sandbox.Program) (sandbox.Result, error) {
	request, err := newRun(*program)
	if err != nil {
		return sandbox.Result{}, err
	}
	ctx, stopTools, err := c.serveTools(ctx, program)
	if err != nil {
		return sandbox.Result{}, err
	}
	defer stopTools()
	spool, err := encode(ctx, request)
	if err != nil {
		return sandbox.Result{}, err
	}
	defer spool.Close()
	var answer api.SessionResult
	run.request, run.answer, run.wholeExit = spool, &answer, wantsWholeExit(ctx, *program)
	run.maxWait = program.MaxWait
	if listen := program.Listener(); listen != nil {
		run.onEvent = func(event any) error { return relay(listen, event) }
	}
	*program = sandbox.Program{}
	budget.Of(ctx).PassedOn()

	lost, err := c.doRuns(ctx, run)
	if err != nil {
		return sandbox.Result{}, afterLoss(lost, err)
	}
	result, err := answer.Parse()
	if err != nil {
		return sandbox.Result{}, c.malformed(err)
	}
	if lost {
		result.Cleanup = sandbox.CleanupFailed
	}
	return result, nil
}

func wantsWholeExit(ctx context.Context, program sandbox.Program) bool {
	return (program.OnExit != nil || program.OnEvent != nil) && !wire.BareExit(ctx)
}

// relay passes an event on if it is a run's, and there is a listener.
func relay(listen func(sandbox.Event) error, event any) error {
	if event, ok := event.(sandbox.Event); ok && listen != nil {
		return listen(event)
	}
	return nil
}

// validID is compiled when first used, since its bound makes that slow enough to show in every start of brz.
var validID = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(wire.IDPattern) })

// Open starts a session, as [sandbox.Sandbox.Open] does.
func (c *Client) Open(ctx context.Context, profile string) (sandbox.Session, error) {
	return c.OpenWith(ctx, sandbox.SessionOptions{Profile: profile})
}

// opened checks a server's word on a session, which a gateway must be able to encode again.
func (c *Client) opened(answer api.Session) (sandbox.Session, error) {
	if _, err := answer.ExpiresAt.UTC().MarshalText(); err != nil {
		return nil, c.malformed(err)
	}
	if !validID().MatchString(answer.ID) {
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
	if !validID().MatchString(s.ID()) {
		return sandbox.Result{}, sandbox.ErrNoSession
	}
	program.SkipCleanupWait = false      // it means nothing in a session, and an earlier release refuses it
	if !utf8.ValidString(program.Code) { // as bytes it would travel as the file main.py, and not be run
		code, _ := textfile.Decode([]byte(program.Code))
		program.Code = strings.ToValidUTF8(string(code), "\uFFFD")
	}
	return s.client.run(ctx, call{route: wire.CallSession, id: s.ID()}, &program)
}

func (s session) Close(ctx context.Context) error {
	if !validID().MatchString(s.ID()) {
		return sandbox.ErrNoSession
	}
	var answer api.SessionClosed
	err := s.client.do(ctx, call{route: wire.CloseSession, id: s.ID(), answer: &answer, small: true})
	if err == nil && !answer.CleanupSuccess {
		return sandbox.ErrCleanup
	}
	return err
}
