package mcp

import (
	"context"
	"errors"
	"maps"
	"regexp"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/blast-radius-zero/brz/sandbox"
)

const (
	newSession     = "new"
	maxLabelLength = 200
)

var sessionID = regexp.MustCompile(`^[\w-]+\.[0-9a-f]{32}$`)

// sessions remembers those that this process opened. A session's id would not need that: it works
// through any gateway, since the sandbox checks whose it is. But models also make up names of their
// own, and only this process knows which session such a name stands for.
type sessions struct {
	opening singleflight.Group // calls that bring a name at the same time share one session
	mutex   sync.Mutex
	known   map[label]sandbox.Session
}

// label is what one caller calls a session: a name, or else its id.
type label struct{ caller, name string }

// find returns the session with that id or name, or nil for an unknown name.
func (s *sessions) find(ctx context.Context, backend Backend, name string) sandbox.Session {
	if sessionID.MatchString(name) {
		return backend.Session(name)
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.known[label{sandbox.Caller(ctx), name}]
}

// obtain finds the session, or opens one.
func (s *sessions) obtain(ctx context.Context, backend Backend, name, profile string) (session sandbox.Session, fresh bool, err error) {
	if len(name) > maxLabelLength {
		return nil, false, errors.New(`session: is too long; pass "` + newSession + `" or an id`)
	}
	if name == newSession {
		session, err = s.open(ctx, backend, "", profile)
		return session, true, err
	}
	found, err, _ := s.opening.Do(sandbox.Caller(ctx)+"\x00"+name, func() (any, error) {
		if session := s.find(ctx, backend, name); session != nil {
			return session, nil
		}
		fresh = true
		return s.open(ctx, backend, name, profile)
	})
	session, _ = found.(sandbox.Session)
	return session, fresh, err
}

func (s *sessions) open(ctx context.Context, backend Backend, name, profile string) (sandbox.Session, error) {
	session, err := backend.Open(ctx, profile)
	if err != nil {
		return nil, err
	}
	if name == "" {
		name = session.ID()
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.known == nil {
		s.known = map[label]sandbox.Session{}
	}
	maps.DeleteFunc(s.known, func(_ label, old sandbox.Session) bool { return time.Now().After(old.ExpiresAt()) })
	s.known[label{sandbox.Caller(ctx), name}] = session
	return session, nil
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
