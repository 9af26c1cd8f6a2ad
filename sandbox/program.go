package sandbox

import (
	"context"
	"io"
	"time"
)

// The limits on one [Program] that no profile changes.
const (
	MaxCodeBytes  = 1 << 20
	MaxStdinBytes = 8 << 20
	MaxFiles      = 1000             // each way
	MaxQueueWait  = 60 * time.Second // the longest Program.MaxWait
)

// Runner runs one program. [Sandbox], [Session] and the HTTP client are Runners.
type Runner interface {
	Run(ctx context.Context, program Program) (Result, error)
}

// Program is some Python and what it is given. It runs as `python3 -u main.py` in /work.
type Program struct {
	// Code is the text of main.py. Leave it empty to give main.py among the
	// Files, whose bytes Python then decodes by its own rules.
	Code string
	// Stdin is standard input, which may be binary. Reading past it meets the end of the file.
	Stdin string
	Args  []string          // sys.argv[1:]
	Env   map[string]string // added to the container's few variables
	Files []File            // written under /work

	// Profile names the image and the limits. Empty means the first one on offer.
	Profile string
	// Timeout lowers the profile's time limit. It starts when the program does.
	Timeout time.Duration
	// MaxWait is the longest wait for a free slot before [ErrBusy]. Zero means ten seconds
	// in the short queue of [Config.Queue]. A call that sets it may wait in a deep one.
	MaxWait time.Duration
	// SkipCleanupWait returns the result at once, while the container is still being removed.
	SkipCleanupWait bool

	// Stdout and Stderr, if set, also get the output as it is printed, in pieces that never
	// split a character. A slow writer does not slow the program; a failing one stops it.
	Stdout, Stderr io.Writer
	// OnExit, if set, is called after the last output and before the wait for cleanup.
	OnExit func(Result)
}

// File is a regular file under /work.
type File struct {
	Name    string // relative, with forward slashes: "data/sales.csv"
	Content []byte
}

// MainFile is the name under which a program's code runs.
const MainFile = "main.py"

// IsMain reports whether the file is the program itself: "main.py" or "./main.py".
func (f File) IsMain() bool { return cleanName(f.Name) == MainFile }

type callerKey struct{}

// WithCaller names whom the calls made with the context are for. Callers take fair turns in
// the queue, see only their own sessions, and never share a container.
func WithCaller(ctx context.Context, name string) context.Context {
	return context.WithValue(ctx, callerKey{}, name)
}

// Caller returns the name given to [WithCaller], or "".
func Caller(ctx context.Context) string {
	name, _ := ctx.Value(callerKey{}).(string)
	return name
}
