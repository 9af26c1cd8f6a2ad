package sandbox

import "time"

// Status is the verdict on a program.
type Status string

// The verdicts.
const (
	StatusOK          Status = "ok"           // exit code 0
	StatusError       Status = "error"        // another exit code
	StatusTimeout     Status = "timeout"      // stopped at the limit on time or on CPU time
	StatusMemoryLimit Status = "memory_limit" // killed at the memory limit
	StatusOutputLimit Status = "output_limit" // printed more than the cap
	StatusKilled      Status = "killed"       // ended by another signal
)

// Cleanup is what is known of a container's removal.
type Cleanup string

// The states of a removal.
const (
	CleanupUnchecked Cleanup = ""          // the caller did not wait, or the container lives on
	CleanupConfirmed Cleanup = "confirmed" // the engine answered that the container does not exist
	CleanupFailed    Cleanup = "failed"    // the engine did not say so; the removal is being retried
)

// Result is how a program ended and what it left.
type Result struct {
	Status Status
	// Stdout and Stderr are the bytes that the program wrote, up to the cap, whatever ended it.
	Stdout, Stderr string
	ExitCode       int    // the program's own, or -1 if it had none
	Signal         string // such as "SIGSEGV", if a signal ended it

	// Completed says that the status is ok and the program ran off the end of its code. It is false after sys.exit or
	// os._exit, even on the last line, and for a command. It stops accidents, not a program that sets out to lie.
	Completed bool

	TimedOut      bool
	CPULimited    bool // it timed out by [Program.CPULimit], and not by the clock
	OutputLimited bool // it printed more than the cap, so Stdout and Stderr are not all of it
	OOMKilled     bool // some process of the run was killed for memory, perhaps only a child

	// Exception is the one that ended the program, or nil. SystemExit is an exit, and gives only an ExitCode.
	Exception *Exception

	Files        []File   // the new or changed regular files under /work, by name
	FilesOmitted []string // those left behind: over a limit, or with a name that is not safe
	Hint         string   // advice from brz, such as the profile that has a missing module

	Duration   time.Duration // from the program's start to its end
	Queued     time.Duration // the wait for a slot and a container
	CPU        time.Duration // summed over all its processes
	PeakMemory int64         // the largest process's resident size, in bytes

	Container string // the container's name
	Image     string // the image's id
	Cleanup   Cleanup
	// Containment is the limits and the Docker command that applied. It is nil without [Program.Describe].
	Containment *Containment

	// Value is the repr of a session call's last expression; "" for a statement or None.
	Value string
	// Outputs is what a session's call displayed, in order.
	Outputs []Output
	// Cell is the number of a session's call among those that its interpreter has run, from 1. It is 0 for a command.
	Cell int
	// StateLost says that a session's interpreter died, and its variables with it.
	StateLost bool
}

// Passes reports whether the program succeeded and printed the expected text,
// but for whitespace at the ends of lines and at the end of the text.
func (r Result) Passes(expectedStdout string) bool {
	return r.Status == StatusOK && CompareLines.matches(r.Stdout, expectedStdout, 0)
}

// Outcome is one run of a batch: a Result, or in Err the reason why brz could not make that run.
type Outcome struct {
	Result
	Err error
}
