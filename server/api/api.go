// Package api is the HTTP interface's vocabulary: its JSON types, its errors and its OpenAPI document.
//
// A NewX function turns one of the library's values into JSON's form, and a Parse method turns it back,
// checking it on the way. To call a server, use package client.
package api

import (
	"context"
	"iter"

	"github.com/blast-radius-zero/brz/sandbox"
)

// Backend runs code for a server. [sandbox.Sandbox] and the HTTP client are Backends.
// Its methods are called at the same time, and for the caller that [sandbox.Caller] names. An error that
// is not one of package sandbox's is reported as [CodeUnavailable]. It will gain no methods.
type Backend interface {
	// Run returns an error only if there is no verdict, and the context's cause if that ended it.
	sandbox.Runner
	// Batch yields one outcome for each program, in order. An error is the last thing that it yields.
	Batch(ctx context.Context, programs iter.Seq[sandbox.Program]) iter.Seq2[sandbox.Outcome, error]
	// Open starts a session, which outlives the context.
	Open(ctx context.Context, profile string) (sandbox.Session, error)
	// Session never fails: an unknown id, or another caller's, gives [sandbox.ErrNoSession] when it is used.
	Session(id string) sandbox.Session
	// Info lists at least one profile, the default first.
	Info(ctx context.Context) (sandbox.Info, error)
	// Ready returns nil if a run could start now, and else says what to mend.
	Ready(ctx context.Context) error
}

type requestIDKey struct{}

// WithRequestID sets the id under which calls made with the context are logged and audited,
// on every machine. It has up to 64 letters, digits, dots, colons, - and _.
func WithRequestID(ctx context.Context, id string) context.Context {
	return context.WithValue(ctx, requestIDKey{}, id)
}

// RequestID returns the id given to [WithRequestID], or "".
func RequestID(ctx context.Context) string {
	id, _ := ctx.Value(requestIDKey{}).(string)
	return id
}
