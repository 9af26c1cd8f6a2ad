package sandbox

import (
	"context"
	"sync"
	"time"
)

// sessions is the table of open sessions.
type sessions struct {
	mu   sync.Mutex
	open map[string]*session
}

type session struct {
	id      string
	caller  string
	name    string // the caller's own for it, or ""
	profile *servedProfile
	expires time.Time

	life         context.Context // its cause is ErrNoSession
	end          context.CancelCauseFunc
	idle, expiry *time.Timer
	idleLimit    time.Duration

	turn      chan struct{} // holds a token between calls; whoever has it owns these:
	container *container
	lost      bool // the state went, and no result has said so yet
}

// reserveSession makes a session, whose turn the caller then holds, if the limits allow one more.
// If the caller has a session with that name, it returns that one and false.
func (s *Sandbox) reserveSession(caller, name string, profile *servedProfile) (*session, bool, error) {
	t, limits := &s.sessions, s.cfg.Sessions
	t.mu.Lock()
	defer t.mu.Unlock()
	if state := t.named(caller, name); state != nil {
		return state, false, nil
	}
	own, memory := 0, profile.Memory
	for _, other := range t.open {
		memory += other.profile.Memory
		if other.caller == caller {
			own++
		}
	}
	switch {
	case own >= limits.PerCaller:
		return nil, false, busy("you have %d sessions open, which is the limit; close one", own)
	case len(t.open) >= limits.Total:
		return nil, false, busy("%d sessions are open, which is the limit; try again later", len(t.open))
	case memory+s.profiles[0].Memory > s.containers.budget:
		return nil, false, busy("one more session in the profile %q would leave no memory for runs; close one, or choose a smaller profile", profile.Name)
	}

	state := &session{
		id: s.cfg.Name + "." + randomHex(16), caller: caller, name: name, profile: profile,
		expires: time.Now().Add(limits.Lifetime), idleLimit: limits.Idle, turn: make(chan struct{}, 1),
	}
	state.life, state.end = context.WithCancelCause(context.Background())
	expire := func() { s.endSession(state) }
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
func (s *Sandbox) sessionContainer(ctx context.Context, state *session, maxWait time.Duration) (*container, error) {
	if c := state.container; c != nil {
		if !c.dead() {
			return c, nil
		}
		s.containers.discard(c)
		state.container, state.lost = nil, true
	}
	c, err := s.readyContainer(ctx, state.profile, tenant{session: state}, maxWait)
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
	return nil, ErrNoSession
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
func (s *Sandbox) endSession(state *session) []*container {
	s.sessions.mu.Lock()
	s.sessions.forget(state, ErrNoSession)
	s.sessions.mu.Unlock()
	return s.containers.discardAll(func(c *container) bool { return c.tenant.session == state })
}

func (t *sessions) forget(state *session, cause error) {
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
