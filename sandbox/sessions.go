package sandbox

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"
)

// evictionsKept is how many of the last evicted sessions can still tell their callers what happened.
const evictionsKept = 1024

var errEvicted = explained{ErrNoSession, errors.New("no such session: it was ended between calls, because another caller needed room " +
	"and your sessions held more than an equal share; open a new one, and close those that you do not need")}

// errCutShort is for a call that had begun. Gateways know it by its first words, and give the call an audit line.
var errCutShort = explained{ErrNoSession, errors.New("no such session: it ended during this call, " +
	"because it was closed, reached its lifetime, or waited for a tool while another caller needed its room; open a new one")}

// sessions is the table of the sessions that are open or being opened.
type sessions struct {
	mu      sync.Mutex
	open    map[string]*session
	evicted []sessionKey // the oldest first
}

type sessionKey struct{ id, caller string }

type session struct {
	sessionKey
	name    string // the caller's own for it, or ""
	options SessionOptions
	profile *servedProfile
	claim   *claim // to its memory

	// These are under the table's lock.
	started, expires time.Time
	idleLimit        time.Duration
	labels           map[string]string // replaced, and never changed

	life         context.Context // its cause is what a call is told
	end          context.CancelCauseFunc
	idle, expiry *time.Timer

	turn      chan struct{} // holds a token between calls; whoever has it owns these:
	container *container
	contexts  contexts
}

// reserveSession makes a session, whose turn the caller then holds, if the caller may have one more.
// If the caller has a session with that name, it returns that one and false.
func (s *Sandbox) reserveSession(caller, name string, profile *servedProfile, options SessionOptions) (*session, bool, error) {
	t, limits := &s.sessions, s.cfg.Sessions
	t.mu.Lock()
	defer t.mu.Unlock()
	if state := t.named(caller, name); state != nil {
		return state, false, nil
	}
	if own := t.of(caller); len(own) >= limits.PerCaller {
		return nil, false, busy("you have %d sessions open, which is the limit; close one: %s", len(own), listIDs(own))
	}

	now := time.Now()
	options.Env = maps.Clone(options.Env)
	state := &session{
		sessionKey: sessionKey{s.cfg.Name + "." + randomHex(16), caller}, name: name, profile: profile, options: options,
		started: now, expires: now.Add(limits.Lifetime), idleLimit: limits.Idle,
		labels: changeLabels(nil, options.Labels), turn: make(chan struct{}, 1), contexts: contexts{},
	}
	state.life, state.end = context.WithCancelCause(context.Background())
	state.claim = &claim{
		flow: flow{caller, newSessions}, wait: newWait(options.MaxWait), memory: profile.Memory,
		evict: func() {
			s.cfg.Logger.Info("ending an idle session to give another caller its share", "key", caller, "profile", profile.Name)
			s.endSession(state, errEvicted)
		},
	}
	expire := func() { s.endSession(state, ErrNoSession) }
	state.idle, state.expiry = time.AfterFunc(limits.Lifetime, expire), time.AfterFunc(limits.Lifetime, expire)
	t.open[state.id] = state
	return state, true, nil
}

// named returns the caller's session with that name, or nil. The lock must be held.
func (t *sessions) named(caller, name string) *session {
	for _, state := range t.open {
		if name != "" && state.name == name && state.caller == caller {
			return state
		}
	}
	return nil
}

// sessionContainer returns the session's container, and starts one if it has none that lives.
func (s *Sandbox) sessionContainer(ctx context.Context, state *session) (*container, error) {
	if c := state.container; c != nil {
		if !c.dead() {
			return c, nil
		}
		s.containers.discard(c)
		state.container = nil
		state.contexts.loseAll()
	}
	c, err := s.readyContainer(ctx, state.profile, tenant{session: state}, false)
	if err != nil {
		return nil, err
	}
	if state.life.Err() != nil { // it ended meanwhile, perhaps too early to see this container
		s.containers.discard(c)
		return nil, ErrNoSession
	}
	state.container = c
	return c, nil
}

// find answers another caller's session as it does one that never was.
func (t *sessions) find(id, caller string) (*session, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if state := t.open[id]; state != nil && state.caller == caller {
		return state, nil
	}
	if slices.Contains(t.evicted, sessionKey{id, caller}) {
		return nil, errEvicted
	}
	return nil, ErrNoSession
}

// untilEnded returns a context that also ends with the session.
func (s *Sandbox) untilEnded(ctx context.Context, state *session) (context.Context, context.CancelCauseFunc) {
	ctx, cancel := s.untilClosed(ctx)
	stop := context.AfterFunc(state.life, func() { cancel(context.Cause(state.life)) })
	return ctx, func(cause error) {
		stop()
		cancel(cause)
	}
}

// awaitTurn waits that long for the earlier calls, and stops the idle time.
func (state *session) awaitTurn(ctx context.Context, limit time.Duration) error {
	select {
	case <-state.turn:
		state.idle.Stop()
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(limit):
		return busy("an earlier call to this session is still running, or a file is on its way; wait for its result")
	}
}

// endTurn lets the next call in, and starts the idle time.
func (t *sessions) endTurn(state *session) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if state.life.Err() == nil {
		state.idle.Reset(state.idleLimit)
	}
	state.turn <- struct{}{}
}

// endSession starts the removal of the session's containers, and returns them.
func (s *Sandbox) endSession(state *session, cause error) []*container {
	s.sessions.mu.Lock()
	s.sessions.forget(state, cause)
	s.sessions.mu.Unlock()
	defer s.admission.release(state.claim)
	return s.containers.discardAll(func(c *container) bool { return c.tenant.session == state })
}

func (t *sessions) forget(state *session, cause error) {
	if errors.Is(cause, errEvicted) {
		t.evicted = append(t.evicted[max(0, len(t.evicted)+1-evictionsKept):], state.sessionKey)
	}
	delete(t.open, state.id)
	state.idle.Stop()
	state.expiry.Stop()
	state.end(cause)
}

func (t *sessions) forgetAll() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, state := range t.open {
		t.forget(state, errClosed)
	}
}
