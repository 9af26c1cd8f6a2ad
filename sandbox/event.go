package sandbox

import (
	"encoding/json"
	"fmt"
	"io"
)

// Event is something that happens during a run: a [StartEvent], a [StdoutEvent], a [StderrEvent],
// a [ToolCallEvent] or an [ExitEvent]. Later releases may add kinds, so ignore those that you do not know.
type Event interface{ isEvent() }

// StartEvent says that the program has its container and waits no more. It needs [Program.Describe].
// It comes again if that container turns out dead before the program has begun.
type StartEvent struct{ Container string }

// StdoutEvent is a piece of standard output. Pieces never split a character.
type StdoutEvent struct{ Text string }

// StderrEvent is a piece of standard error. Pieces never split a character.
type StderrEvent struct{ Text string }

// ToolCallEvent is a call of a [Tool] that has no Call. The program waits for [Sandbox.Reply].
type ToolCallEvent struct {
	ID        string // cannot be guessed, and starts with [Config.Name] and a dot
	Name      string
	Arguments json.RawMessage // an object
}

// ExitEvent comes after the last output and before the wait for cleanup.
// Its result is whole but for [Result.Cleanup].
type ExitEvent struct{ Result Result }

func (StartEvent) isEvent()    {}
func (StdoutEvent) isEvent()   {}
func (StderrEvent) isEvent()   {}
func (ToolCallEvent) isEvent() {}
func (ExitEvent) isEvent()     {}

// Listener returns a function that gives each event to the one of the program's Stdout, Stderr,
// OnExit and OnEvent that takes it, or nil if none is set. It is for those who implement a [Runner].
func (p Program) Listener() func(Event) error {
	stdout, stderr, onExit, onEvent := p.Stdout, p.Stderr, p.OnExit, p.OnEvent // not p, whose input may be large
	if stdout == nil && stderr == nil && onExit == nil && onEvent == nil {
		return nil
	}
	return func(event Event) (err error) {
		if e, ok := event.(StdoutEvent); ok && stdout != nil {
			_, err = io.WriteString(stdout, e.Text)
		} else if e, ok := event.(StderrEvent); ok && stderr != nil {
			_, err = io.WriteString(stderr, e.Text)
		} else if e, ok := event.(ExitEvent); ok && onExit != nil {
			onExit(e.Result)
		} else if onEvent != nil {
			err = onEvent(event)
		}
		if err != nil {
			return fmt.Errorf("passing on the program's output: %w", err)
		}
		return nil
	}
}
