package generator

import (
	"io"

	"github.com/blast-radius-zero/brz/sandbox"
)

// The limits on one [Task].
const (
	MaxPromptBytes = 32 << 10
	MaxAttempts    = 10
	MaxTurns       = 100
)

// Task is something to do, in words, and what the code for it is given.
type Task struct {
	Prompt string
	// History holds the earlier turns, oldest first. The model sees the latest that fit.
	History []Turn
	// MaxAttempts is how often [Generator.Ask] may write and run code. Zero means 3.
	MaxAttempts int
	// Program is what each attempt runs with: files, profile, input, writers. Leave its Code empty.
	Program sandbox.Program
	// Code, if set, gets each attempt's code as it is written. That is a preview:
	// what runs is [Attempt.Code]. A failing writer stops the task.
	Code io.Writer
	// OnAttempt, if set, is called after each attempt has run.
	OnAttempt func(Attempt)
}

// Turn is an earlier task, its code and what that printed.
type Turn struct{ Prompt, Code, Output string }

// Usage counts tokens, as the model server reported them.
type Usage struct{ PromptTokens, CompletionTokens, TotalTokens int }

// Draft is code that has not run.
type Draft struct {
	Code  string
	Model string // the id that the reply named, which may not be the one asked for
	Usage Usage
}

// Attempt is one program and how it ended.
type Attempt struct {
	Number int // from 1
	Code   string
	Result sandbox.Result
}

// Answer is every attempt at a task. The last one counts.
type Answer struct {
	Attempts []Attempt
	Model    string // the id that the last reply named
	Usage    Usage  // summed over the replies
}
