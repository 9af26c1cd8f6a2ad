package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/blast-radius-zero/brz/sandbox/internal/protocol"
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
	// Run runs Code or Command after any call still under way. Args must be empty
	// unless it is a command, and Profile empty or the session's own.
	// A timeout or a flood of output interrupts the call, and keeps the state if it can.
	Run(ctx context.Context, program Program) (Result, error)
	// Close removes the container, and returns [ErrCleanup] unless the engine confirmed it.
	Close(ctx context.Context) error
}

// Open starts a session in the named profile; "" means the default. While a caller's sessions hold
// more than an equal share, those that are idle may be ended to make room for another caller.
func (s *Sandbox) Open(ctx context.Context, profile string) (Session, error) {
	session, _, err := s.OpenNamed(ctx, "", profile)
	return session, err
}

// OpenNamed returns the caller's session with that name, whatever its profile, or else starts one and
// reports that it did. Calls that bring one name at the same time get one session. An empty name always starts one.
func (s *Sandbox) OpenNamed(ctx context.Context, name, profile string) (session Session, started bool, err error) {
	return s.open(ctx, name, SessionOptions{Profile: profile})
}

func (s *Sandbox) open(ctx context.Context, name string, options SessionOptions) (session Session, started bool, err error) {
	ctx, cancel := s.untilClosed(ctx)
	defer cancel(nil)
	served, err := findProfile(s.profiles, options.Profile)
	if err := cmp.Or(err, options.validate(s.cfg.Sessions.Lifetime), validateWait(options.MaxWait)); err != nil {
		return nil, false, err
	}
	state, started, err := s.reserveSession(Caller(ctx), name, served, options)
	if err != nil {
		return nil, false, err
	}
	if started {
		if err := s.startSession(ctx, state, cancel); err != nil {
			s.endSession(state, ErrNoSession)
			return nil, false, err
		}
		s.sessions.endTurn(state)
	}
	s.sessions.mu.Lock()
	defer s.sessions.mu.Unlock()
	if started && options.Timeout > 0 && state.life.Err() == nil { // the wait for a container must not use it up
		state.started = time.Now()
		state.setTimeout(options.Timeout, s.cfg.Sessions.Lifetime)
	}
	return handle{s, state.id, state.expires}, started, nil
}

// startSession gets a new session its memory and its container.
func (s *Sandbox) startSession(ctx context.Context, state *session, cancel context.CancelCauseFunc) error {
	defer context.AfterFunc(state.life, func() { cancel(context.Cause(state.life)) })()
	if err := s.admission.acquire(ctx, state.claim); err != nil {
		return err
	}
	defer s.admission.freeSlot(state.claim)
	_, err := s.sessionContainer(ctx, state)
	return err
}

// FindNamed returns the caller's session that [Sandbox.OpenNamed] started under that name, or [ErrNoSession].
func (s *Sandbox) FindNamed(ctx context.Context, name string) (Session, error) {
	s.sessions.mu.Lock()
	defer s.sessions.mu.Unlock()
	if state := s.sessions.named(Caller(ctx), name); state != nil {
		return handle{s, state.id, state.expires}, nil
	}
	return nil, ErrNoSession
}

// Session returns the session with that id. Whether there is one shows when it is used.
func (s *Sandbox) Session(id string) Session { return handle{box: s, id: id} }

// handle is a [Session] by its id. The state is looked up for each call, so that it is checked against the caller.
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
	return confirmGone(ctx, h.box.endSession(state, ErrNoSession))
}

func (h handle) Run(ctx context.Context, program Program) (Result, error) {
	s, arrived := h.box, time.Now()
	state, err := s.sessions.find(h.id, Caller(ctx))
	if err != nil {
		return Result{}, err
	}
	if err := cmp.Or(program.validate(state.profile.Profile, true), s.cfg.Tools.check(program.Tools)); err != nil {
		return Result{}, err
	}

	ctx, cancel := s.untilEnded(ctx, state)
	defer cancel(nil)
	call := &claim{flow: flow{state.caller, liveCalls}, wait: newWait(program.MaxWait), weight: state.profile.weight(), session: state.claim}
	if err := state.awaitTurn(ctx, call.limit); err != nil {
		return Result{}, err
	}
	out := newOutput(program.Listener(), cancel)
	result, err := s.runCell(ctx, state, call, program, out, arrived)
	s.sessions.endTurn(state)
	return s.finish(state.profile, result, out, err)
}

// runCell makes one call. If the caller leaves, the call is interrupted and the state kept.
func (s *Sandbox) runCell(ctx context.Context, state *session, call *claim, program Program, out *output, arrived time.Time) (Result, error) {
	if err := state.contexts.admit(program); err != nil {
		return Result{}, err
	}
	if err := s.admission.acquire(ctx, call); err != nil {
		return Result{}, cmp.Or(context.Cause(state.life), err)
	}
	defer s.admission.release(call)
	c, err := s.sessionContainer(ctx, state)
	if err != nil {
		return Result{}, err
	}
	queued := time.Since(arrived)
	request := program.request(state.profile, true)
	if request.OutputsOnly = state.options.OutputsOnly; program.isCell() {
		request.Startup = state.options.Startup
	}
	defer s.offerTools(ctx, &request, program.Tools, state.profile.Profile, call, out)()
	containment := s.describe(ctx, program, c, out)
	reply, err := c.run(ctx, request, out)
	if _, refused := errors.AsType[*InputError](err); refused {
		return Result{}, err
	}
	cell := state.contexts.count(program, reply.Exit.LostContexts)
	if err != nil || reply.State == protocol.Abandoned {
		s.containers.discard(c)
		state.container = nil
		state.contexts.loseAll()
	}
	if errors.Is(context.Cause(state.life), ErrNoSession) {
		return Result{}, errCutShort
	}
	if err := cmp.Or(context.Cause(state.life), context.Cause(ctx), err); err != nil {
		return Result{}, err
	}
	result := c.result(reply, queued)
	result.Containment = containment
	result.Value = fmt.Sprintf("%.*s", maxValue, reply.Exit.Value)
	result.Cell, result.StateLost = cell, state.contexts.takeLoss(program.Context)
	return result, nil
}
