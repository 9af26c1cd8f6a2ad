package sandbox

import (
	"context"
	"time"
)

// Session is one container whose variables and files stay between calls, as in a notebook.
// Only the caller that opened it (see [WithCaller]) can use it; others get [ErrNoSession].
type Session interface {
	// ID names the session, and cannot be guessed.
	ID() string
	// ExpiresAt is when the session ends however much it is used. It is zero if not known.
	ExpiresAt() time.Time
	// Run runs Code after any call still under way. Args, Env and Profile must be empty.
	// A timeout or a flood of output interrupts the call, and keeps the state if it can.
	Run(ctx context.Context, program Program) (Result, error)
	// Close removes the container, and returns [ErrCleanup] unless the engine confirmed it.
	Close(ctx context.Context) error
}
