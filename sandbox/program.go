package sandbox

import (
	"context"
	"io"
	"time"

	"github.com/blast-radius-zero/brz/sandbox/internal/protocol"
)

// The limits on one [Program]. No profile changes them, but for [Profile.Stdin].
const (
	MaxCodeBytes  = 1 << 20
	MaxStdinBytes = 8 << 20
	MaxFiles      = 1000 // each way

	DefaultQueueWait = 10 * time.Second // what a Program.MaxWait of zero means
	MaxQueueWait     = 60 * time.Second // the longest Program.MaxWait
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
	// Command is a Bash command line, in place of Code. Args are its $1, $2 and so on.
	// In a session it sees the files and leaves the interpreter alone.
	Command string
	// Stdin is standard input, which may be binary. Reading past it meets the end of the file.
	Stdin string
	Args  []string          // sys.argv[1:]
	Env   map[string]string // added to the container's few variables; in a session, for this call only
	Files []File            // written under /work
	// Tools are the caller's functions that the program may call. While it waits for one, its clock stops
	// and it holds no slot. In a session they are for this call only. A batch takes none.
	Tools []Tool

	// Context names one of a session's interpreters, which starts with its first call. Empty means the main one.
	// Each has its own variables and folder, and all share the files, the limits and the turns.
	Context string
	// Reset first ends that interpreter and the processes that it started. The call then needs no code.
	Reset bool

	// Profile names the image and the limits. Empty means the first one on offer.
	Profile string
	// Timeout lowers the profile's time limit. It starts when the program does.
	Timeout time.Duration
	// CPULimit, if set, bounds the CPU time of all its processes and threads, up to the profile's time limit. Past it the
	// status is [StatusTimeout], with [Result.CPULimited]. Timeout then leaves out the time in which the program
	// waits for a CPU, so the verdict does not depend on the machine's other work.
	CPULimit time.Duration
	// MemoryLimit, if set, lowers the profile's limit on memory, in bytes. Past it the status is [StatusMemoryLimit].
	// It counts resident memory and what the program writes to scratch, but not its input or the profile's preloads.
	MemoryLimit int64
	// Buffered runs it as `python3 main.py`, without -u. Printing is much cheaper, but output comes late,
	// and what is in the buffer is lost if the program is killed. A session's call cannot ask for it.
	Buffered bool
	// TruncateOutput lets a program that prints more than the cap go on. The start and the end are kept, with a
	// line between them that counts the bytes left out. Listeners hear the first half of the cap at once, and the rest at the end.
	TruncateOutput bool
	// MaxWait is the longest wait before [ErrBusy], for a slot, memory and a session's turn together. Zero means
	// ten seconds, and [ErrBusy] at once if [Config.Queue] calls are waiting. Up to 1,024 calls that set it may wait.
	MaxWait time.Duration
	// SkipCleanupWait returns the result at once, while the container is still being removed.
	SkipCleanupWait bool
	// Describe asks for [Result.Containment], and for a [StartEvent].
	Describe bool

	// OnEvent, if set, is told what happens during the run, one event at a time and in order.
	// A slow one does not slow the program. An error stops the program, and Run returns it.
	OnEvent func(Event) error
	// Stdout, Stderr and OnExit are shorthands. Each one that is set gets its own kind of event
	// ([StdoutEvent], [StderrEvent], [ExitEvent]) in place of OnEvent.
	Stdout, Stderr io.Writer
	OnExit         func(Result)
}

// File is a regular file under /work.
type File struct {
	Name    string // with forward slashes: "data/sales.csv"; see [CleanFileName]
	Content []byte
}

// MainFile is the name under which a program's code runs.
const MainFile = "main.py"

// IsMain reports whether the file is the program itself: "main.py" or "./main.py".
func (f File) IsMain() bool { return protocol.CleanName(f.Name) == MainFile }

type callerKey struct{}

// WithCaller names whom the calls made with the context are for. Callers take fair turns in
// the queue, see only their own sessions, and never share a container.
func WithCaller(ctx context.Context, name string) context.Context {
	return context.WithValue(ctx, callerKey{}, name)
}

type onStartKey struct{}

// WithOnStart returns a context whose runs on a [Sandbox] call started when they have their slot and container,
// and so wait no more. It may be called more than once, and must return quickly.
func WithOnStart(ctx context.Context, started func()) context.Context {
	return context.WithValue(ctx, onStartKey{}, started)
}

// Caller returns the name given to [WithCaller], or "".
func Caller(ctx context.Context) string {
	name, _ := ctx.Value(callerKey{}).(string)
	return name
}
