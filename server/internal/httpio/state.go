// Package httpio reads requests and writes answers for every way in, so that all of them
// have the same bounds on size and slowness, and the same shape of error.
package httpio

import (
	"context"
	"net/http"
	"time"

	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

// State is what the layers of a server learn about one request.
type State struct {
	Route   string     // the pattern that matched
	Key     string     // the caller's name, once it is known
	Bodies  *Bodies    // the caller's bounds on a body
	Failure *api.Error // what the caller was told, if it was an error

	bodyRead bool
	reserved int64 // of Bodies' budget
}

type stateKey struct{}

// Begin starts a request's state, which the caller must End.
func Begin(w http.ResponseWriter, r *http.Request) (context.Context, *State) {
	state := &State{bodyRead: r.ContentLength == 0}
	if !state.bodyRead { // net/http waits for a body that no handler wanted
		setReadDeadline(w, time.Now().Add(wire.ReadStall))
	}
	return context.WithValue(r.Context(), stateKey{}, state), state
}

// End gives back the request's room in the budget.
func (s *State) End() { s.release(s.reserved) }

// StateOf returns the context's state, or a blank one.
func StateOf(ctx context.Context) *State {
	if state, ok := ctx.Value(stateKey{}).(*State); ok {
		return state
	}
	return &State{}
}

// Setting a deadline fails only on a closed connection, which the next read or write reports,
// or on a writer that has no connection.

func setReadDeadline(w http.ResponseWriter, deadline time.Time) {
	_ = http.NewResponseController(w).SetReadDeadline(deadline)
}

func setWriteDeadline(w http.ResponseWriter, deadline time.Time) {
	_ = http.NewResponseController(w).SetWriteDeadline(deadline)
}
