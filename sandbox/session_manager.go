package sandbox

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"
)

// SessionManager opens sessions with more than a profile, and describes those that are open.
// [Sandbox] and the HTTP client are SessionManagers; [SessionsOf] finds it behind an interface.
type SessionManager interface {
	// OpenWith starts a session, as [Sandbox.Open] does.
	OpenWith(ctx context.Context, options SessionOptions) (Session, error)
	// ListSessions returns the caller's own, the oldest first.
	ListSessions(ctx context.Context) ([]SessionInfo, error)
	// InspectSession returns [ErrNoSession] unless the caller has that session. It neither waits for a call nor counts as one.
	InspectSession(ctx context.Context, id string) (SessionInfo, error)
	// UpdateSession changes the deadline or the labels. It too does not wait for a call.
	UpdateSession(ctx context.Context, id string, update SessionUpdate) (SessionInfo, error)
}

// SessionOptions describe a session to open.
type SessionOptions struct {
	Profile string // empty means the first on offer
	// Env is added to the variables of every call and command. They are set before Python starts,
	// so a session that has any waits for a new container.
	Env map[string]string
	// Startup is plain Python, of up to 64 KiB, that each new interpreter runs as part of its first call.
	// If it fails, so does that call, and the next one tries again.
	Startup string
	// OutputsOnly keeps what a cell displays to [Result.Outputs], and its traceback
	// to [Result.Exception]. Neither is printed, and a picture is not saved as a file.
	OutputsOnly bool
	// MaxWait is the longest wait for room, as in [Program].
	MaxWait time.Duration

	Timeout time.Duration     // as in [SessionUpdate]
	Labels  map[string]string // as in [SessionUpdate]
}

// SessionInfo describes an open session.
type SessionInfo struct {
	ID                   string
	Profile              string
	StartedAt, ExpiresAt time.Time
	Labels               map[string]string
}

// SessionsOf returns the backend as a [SessionManager]. If it is none, OpenWith
// calls its Open when the options have only a profile, and all else returns [errors.ErrUnsupported].
func SessionsOf(backend interface {
	Open(ctx context.Context, profile string) (Session, error)
},
) SessionManager {
	if manager, ok := backend.(SessionManager); ok {
		return manager
	}
	return onlyOpen(backend.Open)
}

type onlyOpen func(ctx context.Context, profile string) (Session, error)

func (open onlyOpen) OpenWith(ctx context.Context, options SessionOptions) (Session, error) {
	if len(options.Env)+len(options.Labels) > 0 || options.Startup != "" || options.OutputsOnly || options.Timeout != 0 {
		return nil, errUnsupported
	}
	return open(ctx, options.Profile)
}

func (onlyOpen) ListSessions(context.Context) ([]SessionInfo, error) { return nil, errUnsupported }

func (onlyOpen) InspectSession(context.Context, string) (SessionInfo, error) {
	return SessionInfo{}, errUnsupported
}

func (onlyOpen) UpdateSession(context.Context, string, SessionUpdate) (SessionInfo, error) {
	return SessionInfo{}, errUnsupported
}

// OpenWith implements [SessionManager].
func (s *Sandbox) OpenWith(ctx context.Context, options SessionOptions) (Session, error) {
	session, _, err := s.open(ctx, "", options)
	return session, err
}

// ListSessions implements [SessionManager].
func (s *Sandbox) ListSessions(ctx context.Context) ([]SessionInfo, error) {
	s.sessions.mu.Lock()
	defer s.sessions.mu.Unlock()
	return s.sessions.of(Caller(ctx)), nil
}

// InspectSession implements [SessionManager].
func (s *Sandbox) InspectSession(ctx context.Context, id string) (SessionInfo, error) {
	return s.UpdateSession(ctx, id, SessionUpdate{})
}

// of describes a caller's sessions, the oldest first. The lock must be held.
func (t *sessions) of(caller string) (own []SessionInfo) {
	for _, state := range t.open {
		if state.caller == caller {
			own = append(own, state.info())
		}
	}
	slices.SortFunc(own, func(a, b SessionInfo) int { return a.StartedAt.Compare(b.StartedAt) })
	return own
}

// listIDs names sessions in a message, which has room for only so many.
func listIDs(sessions []SessionInfo) string {
	var ids []string
	for _, session := range sessions[:min(len(sessions), 32)] {
		ids = append(ids, session.ID)
	}
	return strings.Join(ids, ", ")
}

// info needs the table's lock.
func (state *session) info() SessionInfo {
	return SessionInfo{ID: state.id, Profile: state.profile.Name, StartedAt: state.started, ExpiresAt: state.expires, Labels: maps.Clone(state.labels)}
}
