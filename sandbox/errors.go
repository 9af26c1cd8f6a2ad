package sandbox

import (
	"errors"
	"fmt"
)

// Test for these with [errors.Is]. The error returned says what happened and what to do.
var (
	// ErrBusy means that there was no room in time. Nothing ran: try again shortly.
	ErrBusy = errors.New("busy")
	// ErrUnavailable means that the engine, the image or the container failed,
	// or that the sandbox is closed.
	ErrUnavailable = errors.New("unavailable")
	// ErrNoSession means that the caller has no session with that id.
	ErrNoSession = errors.New("no such session: it was closed, has expired or is another caller's; open a new one")
	// ErrNoToolCall means that no call with that id waits for the caller's reply.
	ErrNoToolCall = errors.New("no such tool call: it has been answered, its time or its run has ended, or it is another caller's")
	// ErrCleanup means that the engine did not confirm that a container is gone.
	ErrCleanup = errors.New("the engine did not confirm that every container is gone")
	// ErrHandedOn is the [ErrCleanup] of a batch that left its containers to another of its series: see [WithSeries].
	ErrHandedOn = fmt.Errorf("%w: another batch of the series has them", ErrCleanup)
)

// InputError says which part of a [Program] was refused. Nothing ran.
type InputError struct {
	Field    string // as the HTTP interface names it: "code", "files", "timeout_ms"
	Reason   string
	TooLarge bool // a size or a count is over its limit
}

func (e *InputError) Error() string { return e.Field + ": " + e.Reason }

func invalid(field, format string, args ...any) error {
	return &InputError{Field: field, Reason: fmt.Sprintf(format, args...)}
}

func tooLarge(field, format string, args ...any) error {
	return &InputError{Field: field, Reason: fmt.Sprintf(format, args...), TooLarge: true}
}

// explained answers errors.Is as one of the errors above, and has a message of its own.
type explained struct{ kind, cause error }

func (e explained) Error() string   { return e.cause.Error() }
func (e explained) Unwrap() []error { return []error{e.kind, e.cause} }

func busy(format string, args ...any) error {
	return explained{ErrBusy, fmt.Errorf("busy: "+format, args...)}
}

func unavailable(format string, args ...any) error {
	return explained{ErrUnavailable, fmt.Errorf(format, args...)}
}

var errClosed = unavailable("the sandbox is shutting down; try again shortly")
