package sandbox

import (
	"context"
	"log/slog"
	"time"
)

// None turns off [Config.Queue] or [Config.Pool], whose zero means the default.
const None = -1

// Config sets up a [Sandbox]. The zero value offers the shipped profiles on the local Docker.
type Config struct {
	// Docker is the command that reaches the engine. Empty means {"docker"}.
	Docker []string
	// Runtime is "runsc" for gVisor. Empty means the engine's default.
	Runtime string
	// Profiles are those on offer, the default first. Empty means [Profiles].
	Profiles []Profile
	// MissingImage, if set, is called to build a profile's image when it is first needed.
	// Without it, a missing image is [ErrUnavailable].
	MissingImage func(ctx context.Context, profile Profile) error
	// StartTimeout is how long a container may take to start, up to an hour; each of a profile's
	// packages adds 5 seconds. Zero means 30 seconds. Raise it on a slow host: those 5 seconds, and the
	// waits for the engine's answers, for files and for a removal, grow in proportion.
	StartTimeout time.Duration
	// Cache is a folder in which to keep the compiled supervisor and what the engine said, so that a later
	// process's first container starts sooner: during [New], even with no Pool. Only this user may be
	// able to write there. Empty means none.
	Cache string

	// Concurrency is how many programs run at once. Zero means the engine's CPUs divided
	// by the profile's, memory allowing.
	Concurrency int
	// Queue is how many calls may wait for a slot. Zero means four times the concurrency.
	Queue int
	// Pool is how many containers are kept ready for the default profile. Zero means the
	// concurrency. Another profile gets up to two once it is in use.
	Pool int
	// Reuse names the callers (see [WithCaller]) whose single runs share containers as a batch's do.
	Reuse []string

	// Sessions bounds the sessions.
	Sessions SessionLimits
	// Tools bounds tool calls.
	Tools ToolLimits
	// Name starts the id of every session and tool call, before a dot, so that a load balancer can route by it.
	// It has letters, digits, - and _. Empty means "brz".
	Name string
	// Logger hears of failures in the background. Nil means silence.
	Logger *slog.Logger
}

// SessionLimits bounds sessions. Past a count, [Sandbox.Open] answers [ErrBusy],
// unless it can end an idle session of a caller that has more than an equal share of the Total.
type SessionLimits struct {
	Idle      time.Duration // without a call; zero means 10 minutes
	Lifetime  time.Duration // in all; zero means 1 hour
	PerCaller int           // zero means 8
	Total     int           // zero means 32
}
