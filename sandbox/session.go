package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
)

// maxValue bounds [Result.Value], in characters. The supervisor ends a longer one with "...".
const maxValue = 64*kib + len("...")

// Session is one container whose variables and files stay between calls, as in a notebook.
// Only the caller that opened it (see [WithCaller]) can use it; others get [ErrNoSession].
type Session interface {
	// ID names the session, and cannot be guessed.
	ID() string
	// ExpiresAt is when the session ends however much it is used. It is zero if not known.
	ExpiresAt() time.Time
	// Run runs Code after any call still under way. Args, Env and Profile must be empty.
	// A timeout or a flood of output interrupts the call, and keeps the state if it can.
	Run(ctx context.Context, program Program) (Result, error)
	// Close removes the container, and returns [ErrCleanup] unless the engine confirmed it.
	Close(ctx context.Context) error
}

// Open starts a session in the named profile; "" means the default.
func (s *Sandbox) Open(ctx context.Context, profile string) (Session, error) {
	ctx, cancel := s.during(ctx)
	defer cancel(nil)
	offer, err := s.offer(profile)
	if err != nil {
		return nil, err
	}
	state, err := s.reserveSession(Caller(ctx), offer)
	if err != nil {
		return nil, err
	}
	if _, err := s.sessionContainer(ctx, state, 0); err != nil {
		s.endSession(state)
		return nil, err
	}
	s.sessions.rest(state)
	return handle{s, state.id, state.expires}, nil
}

// Session returns the session with that id. Whether there is one shows when it is used.
func (s *Sandbox) Session(id string) Session { return handle{box: s, id: id} }

type handle struct {
	box     *Sandbox
	id      string
	expires time.Time
}

func (h handle) ID() string           { return h.id }
func (h handle) ExpiresAt() time.Time { return h.expires }

func (h handle) Close(ctx context.Context) error {
	state, err := h.box.sessions.find(h.id, Caller(ctx))
	if err != nil {
		return err
	}
	return confirmGone(ctx, h.box.endSession(state))
}

func (h handle) Run(ctx context.Context, program Program) (Result, error) {
	s, arrived := h.box, time.Now()
	state, err := s.sessions.find(h.id, Caller(ctx))
	if err != nil {
		return Result{}, err
	}
	if err := program.validateCell(state.offer.Profile); err != nil {
		return Result{}, err
	}
	program.Profile = state.offer.Name

	ctx, cancel := s.during(ctx)
	defer cancel(nil)
	defer context.AfterFunc(state.life, func() { cancel(context.Cause(state.life)) })()
	select {
	case <-state.turn:
	case <-ctx.Done():
		return Result{}, context.Cause(ctx)
	case <-time.After(cmp.Or(program.MaxWait, defaultWait)):
		return Result{}, busy("an earlier call to this session is still running; wait for its result")
	}
	state.idle.Stop()
	out := newOutput(state.offer.Output, program.Stdout, program.Stderr, cancel)
	result, err := s.runCell(ctx, state, program, out, arrived)
	s.sessions.rest(state)
	return s.deliver(program, result, out, err)
}

func (p Program) validateCell(profile Profile) error {
	switch {
	case p.Code == "" && len(p.Files) == 0:
		return invalid("code", "give the code to run")
	case len(p.Args) > 0:
		return invalid("args", "a session's call takes none")
	case len(p.Env) > 0:
		return invalid("env", "a session's call takes none; set os.environ in the code")
	case p.Profile != "" && p.Profile != profile.Name:
		return invalid("profile", "this session was opened with %q; open another for a different one", profile.Name)
	}
	return p.validateInput(profile, false)
}

// runCell makes one call. If the caller leaves, the call is interrupted and the state kept.
func (s *Sandbox) runCell(ctx context.Context, state *session, program Program, out *output, arrived time.Time) (Result, error) {
	release, err := s.admission.acquire(ctx, party{caller: state.caller}, state.offer.weight(), program.MaxWait)
	if err != nil {
		return Result{}, err
	}
	defer release()
	c, err := s.sessionContainer(ctx, state, program.MaxWait)
	if err != nil {
		return Result{}, err
	}

	o := newOrder(program, state.offer, program.Files)
	o.Cell = new(strings.ToValidUTF8(string(readableSource([]byte(program.Code), true)), "\uFFFD"))
	queued := time.Since(arrived)
	c.send(o)
	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(interrupted)
		c.interrupt()
	})
	report, err := c.receive(o, out)
	if !stop() {
		<-interrupted // so that it cannot land in the next call
	}

	if _, refused := errors.AsType[*InputError](err); refused {
		return Result{}, err
	}
	if err != nil || report.abandoned {
		s.fleet.discard(c)
		state.container = nil
	}
	state.lost = state.lost || err != nil || report.exited.StateLost
	if err := cmp.Or(context.Cause(state.life), context.Cause(ctx), err); err != nil {
		return Result{}, err
	}
	result := c.result(report, queued)
	result.Value = fmt.Sprintf("%.*s", maxValue, report.exited.Value)
	result.StateLost, state.lost = state.lost, false
	return result, nil
}
