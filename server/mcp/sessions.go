package mcp

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"regexp"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/internal/names"
)

const (
	newSession     = "new"
	maxLabelLength = 200
)

var sessionID = regexp.MustCompile(`^[\w-]+\.[0-9a-f]{32}$`)

// sessions finds a session by its id, or by a name that a model made up.
//
// An id works through any gateway, since the sandbox checks whose it is. A name does if the sandbox keeps it.
// This process remembers the names too, for where that fails: a worker of an earlier
// release keeps none, and a load balancer may send the question to the wrong worker.
type sessions struct {
	keeper  names.Keeper       // keeps none on stdio, where a name is its one client's own
	opening singleflight.Group // calls that bring a name at the same time share one session
	mutex   sync.Mutex
	known   map[label]sandbox.Session
}

// label is what one caller calls a session: a name, or else its id.
type label struct{ caller, name string }

// found is a session, or none.
type found struct {
	sandbox.Session
	fresh    bool // this call started it
	doubtful bool // this process remembers it and the sandbox does not, so it has probably ended
}

// find returns the session with that id or name, and none for an unknown name.
func (s *sessions) find(ctx context.Context, backend Backend, name string) (found, error) {
	if sessionID.MatchString(name) {
		return found{Session: backend.Session(name)}, nil
	}
	session, err := s.keeper.FindNamed(ctx, name)
	unknown := errors.Is(err, sandbox.ErrNoSession)
	if err == nil {
		s.remember(ctx, name, session)
	} else if !unknown && !errors.Is(err, errors.ErrUnsupported) {
		return found{}, err
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	remembered := s.known[label{sandbox.Caller(ctx), name}]
	return found{Session: cmp.Or(session, remembered), doubtful: unknown && remembered != nil}, nil
}

// obtain finds the session, or opens one.
func (s *sessions) obtain(ctx context.Context, backend Backend, name string, options sandbox.SessionOptions) (found, error) {
	if len(name) > maxLabelLength {
		return found{}, errors.New(`session: is too long; pass "` + newSession + `" or an id`)
	}
	if name == newSession {
		return s.open(ctx, backend, "", options)
	}
	first := false
	shared, err, _ := s.opening.Do(sandbox.Caller(ctx)+"\x00"+name, func() (any, error) {
		first = true
		if session, err := s.find(ctx, backend, name); err != nil || session.Session != nil {
			return session, err
		}
		return s.open(ctx, backend, name, options)
	})
	session, _ := shared.(found)
	session.fresh = session.fresh && first
	return session, err
}

func (s *sessions) open(ctx context.Context, backend Backend, name string, options sandbox.SessionOptions) (session found, err error) {
	named := name != "" && len(options.Env) == 0 // a sandbox takes a name or variables, so with both only this process has the name
	if named {
		session.Session, session.fresh, err = s.keeper.OpenNamed(ctx, name, options.Profile)
	}
	if !named || errors.Is(err, errors.ErrUnsupported) {
		session.fresh = true
		session.Session, err = sandbox.SessionsOf(backend).OpenWith(ctx, options)
	}
	if err == nil {
		s.remember(ctx, cmp.Or(name, session.ID()), session.Session)
	}
	return session, err
}

func (s *sessions) remember(ctx context.Context, name string, session sandbox.Session) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.known == nil {
		s.known = map[label]sandbox.Session{}
	}
	maps.DeleteFunc(s.known, func(_ label, old sandbox.Session) bool { return time.Now().After(old.ExpiresAt()) })
	s.known[label{sandbox.Caller(ctx), name}] = session
}

func (s *sessions) forget(ctx context.Context, id string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	maps.DeleteFunc(s.known, func(l label, session sandbox.Session) bool {
		return l.caller == sandbox.Caller(ctx) && session.ID() == id
	})
}

func (s *sessions) close(ctx context.Context, session sandbox.Session) error {
	s.forget(ctx, session.ID())
	return session.Close(ctx)
}

// closeAll ignores failures: a session that it misses ends when it has been idle long enough.
func (s *sessions) closeAll(ctx context.Context) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	var closing sync.WaitGroup
	for _, session := range s.known {
		closing.Go(func() { _ = session.Close(ctx) })
	}
	closing.Wait()
}
