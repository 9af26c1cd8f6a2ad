package sandbox

import (
	"cmp"
	"context"
	"maps"
	"time"
	"unicode/utf8"
)

const (
	maxLabels, maxLabelBytes = 64, 16 * kib
	maxStartupBytes          = 64 * kib
)

// SessionUpdate is a change to an open session. A zero field changes nothing.
type SessionUpdate struct {
	// Timeout ends the session this long from now, and from then on it does not end for being idle.
	// It may be at most the sandbox's lifetime for a session, and the deadline never passes the end of that.
	Timeout time.Duration
	// Labels are the caller's own notes, which the container never sees: up to 64, of 16 KiB in all.
	// These are added to those that the session has. An empty value removes one.
	Labels map[string]string
}

// UpdateSession implements [SessionManager].
func (s *Sandbox) UpdateSession(ctx context.Context, id string, update SessionUpdate) (SessionInfo, error) {
	state, err := s.sessions.find(id, Caller(ctx))
	if err != nil {
		return SessionInfo{}, err
	}
	s.sessions.mu.Lock()
	defer s.sessions.mu.Unlock()
	labels, lifetime := changeLabels(state.labels, update.Labels), s.cfg.Sessions.Lifetime
	if err := cmp.Or(context.Cause(state.life), validateTimeout(update.Timeout, lifetime), validateLabels(labels)); err != nil {
		return SessionInfo{}, err
	}
	state.labels = labels
	state.setTimeout(update.Timeout, lifetime)
	return state.info(), nil
}

// setTimeout needs the table's lock.
func (state *session) setTimeout(timeout, lifetime time.Duration) {
	if timeout == 0 {
		return
	}
	now := time.Now()
	timeout = min(timeout, lifetime-now.Sub(state.started))
	state.expires, state.idleLimit = now.Add(timeout), lifetime
	state.expiry.Reset(timeout)
	state.idle.Stop()
}

func changeLabels(labels, changes map[string]string) map[string]string {
	if len(changes) == 0 {
		return labels
	}
	changed := map[string]string{}
	maps.Copy(changed, labels)
	maps.Copy(changed, changes)
	maps.DeleteFunc(changed, func(_, value string) bool { return value == "" })
	return changed
}

func (o SessionOptions) validate(lifetime time.Duration) error {
	if len(o.Startup) > maxStartupBytes {
		return tooLarge("startup", "%d bytes is over the limit of %s; put the rest in a file", len(o.Startup), FormatSize(maxStartupBytes))
	}
	return cmp.Or(validateEnv(o.Env), validateTimeout(o.Timeout, lifetime), validateLabels(o.Labels))
}

func validateTimeout(timeout, lifetime time.Duration) error {
	if timeout < 0 || timeout > lifetime {
		return invalid("timeout_ms", "a session may live for up to %s here; ask for less, or raise BRZ_SESSION_LIFETIME", lifetime)
	}
	return nil
}

func validateLabels(labels map[string]string) error {
	total := 0
	for name, value := range labels {
		if total += len(name) + len(value); total > maxLabelBytes || len(labels) > maxLabels {
			return tooLarge("labels", "a session may have %d, of %s in all", maxLabels, FormatSize(maxLabelBytes))
		}
		if name == "" || !utf8.ValidString(name) || !utf8.ValidString(value) {
			return invalid("labels", "each needs a name, and must be UTF-8 text")
		}
	}
	return nil
}
