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
type Backend interface {
	sandbox.Runner
	Batch(ctx context.Context, programs iter.Seq[sandbox.Program]) iter.Seq2[sandbox.Outcome, error]
	Open(ctx context.Context, profile string) (sandbox.Session, error)
	Session(id string) sandbox.Session
	Info(ctx context.Context) (sandbox.Info, error)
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
