// Package httpio reads requests and writes answers for every way in, so that all of them
// have the same bounds on size and slowness, and the same shape of error.
package httpio

import (
	"context"
	"net/http"
	"time"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/budget"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

// State is what the layers of a server learn about one request.
type State struct {
	Route   string        // the pattern that matched
	Key     string        // the caller's name, once it is known
	Failure *api.Error    // what the caller was told, if it was an error
	Waited  time.Duration // for room for its body
	// LeavePlace stops counting the request against its key's limit on those under way. It may be called again.
	LeavePlace func()

	account  *budget.Account
	info     func(context.Context) (sandbox.Info, error)
	visit    visit
	bodyRead bool
	maxBody  int64         // the route's own limit, or zero
	maxWait  time.Duration // from its header, or zero
}

type stateKey struct{}

// stateWriter lets those who have only the writer find the state.
type stateWriter struct {
	http.ResponseWriter
	state *State
}

func (w stateWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// Begin starts a request's state, which the caller must End. The answer must go through the writer that it returns.
func Begin(w http.ResponseWriter, r *http.Request) (context.Context, http.ResponseWriter, *State) {
	state := &State{bodyRead: r.ContentLength == 0, visit: beginVisit(r), maxWait: maxWaitOf(r), LeavePlace: func() {}}
	if !state.bodyRead { // net/http waits for a body that no handler wanted
		setReadDeadline(w, time.Now().Add(wire.ReadStall))
	}
	return context.WithValue(r.Context(), stateKey{}, state), stateWriter{w, state}, state
}

// End gives back all that the request holds.
func (s *State) End() {
	s.account.Close()
	s.visit.end()
}

// Bounds are a server's bounds on the requests of known callers.
type Bounds struct {
	Budget *budget.Budget
	Info   func(context.Context) (sandbox.Info, error) // its profiles set the limit on one body
}

// Admit charges a request to its caller, and returns it with a context that names both caller and account.
func (b Bounds) Admit(r *http.Request, caller string) (*http.Request, error) {
	state, share := StateOf(r.Context()), caller
	if IsToolReply(r) { // it has a share of its own, since the requests that fill the caller's may all be waiting for it
		share += "\x00replies"
	}
	state.Key, state.account, state.info = caller, b.Budget.Open(share), b.Info
	err := state.account.Charge(budget.RequestBytes + headBytes(r) + unreadBytes(r))
	if err == nil && r.Method == http.MethodPost { // the others ask for little, and may be how a key makes room
		err = state.account.CheckBacklog()
	}
	if err == nil {
		state.visit.admit()
	}
	return r.WithContext(budget.With(sandbox.WithCaller(r.Context(), caller), state.account)), err
}

// IsToolReply reports whether the request's route is [wire.ReplyToTool].
func IsToolReply(r *http.Request) bool {
	_, path := wire.ReplyToTool.Split(":id")
	return StateOf(r.Context()).Route == path
}

// headBytes is the memory of a request's line and headers.
func headBytes(r *http.Request) int64 {
	const entryBytes = 128
	size := int64(3 * len(r.RequestURI))
	for name, values := range r.Header {
		for _, value := range values {
			size += int64(entryBytes + len(name) + len(value))
		}
	}
	return size
}

// unreadBytes is what HTTP/2 may take in of a body that nobody reads yet.
func unreadBytes(r *http.Request) int64 {
	switch {
	case r.ProtoMajor == 1, r.ContentLength >= 0 && r.ContentLength <= budget.Small:
		return 0
	case r.ContentLength < 0:
		return ReceiveWindow
	}
	return min(r.ContentLength, ReceiveWindow)
}

// accountOf returns the account of the request that the writer answers, or nil.
func accountOf(w http.ResponseWriter) *budget.Account {
	switch w := w.(type) {
	case stateWriter:
		return w.state.account
	case interface{ Unwrap() http.ResponseWriter }:
		return accountOf(w.Unwrap())
	default:
		return nil
	}
}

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
