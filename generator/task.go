package generator

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/blast-radius-zero/brz/sandbox"
)

// The limits on one [Task].
const (
	MaxPromptBytes = 32 << 10
	MaxAttempts    = 10
	MaxSteps       = 20
	MaxTurns       = 100
)

const defaultAttempts = 3

// Task is something to do, in words, and what the code for it is given.
type Task struct {
	Prompt string
	// History holds the earlier turns, oldest first. The model sees the latest that fit.
	History []Turn
	// MaxAttempts is how often [Generator.Ask] may ask the model, for code that fails or a reply with none. Zero means 3.
	MaxAttempts int
	// MaxSteps, in place of MaxAttempts, has the model work in a session and see what each step gave. Its first reply with
	// no code is the answer. After this many steps it is asked for one. The program's Files are given once, and it takes no Args.
	MaxSteps int
	// Session, with MaxSteps, is the id of a session of the caller's, which stays open. The model is told of its files and
	// variables. Empty gives the task a session of its own.
	Session string
	// Program is what each attempt runs with: files, profile, input, tools, writers. Leave its Code empty.
	Program sandbox.Program
	// Code, if set, gets each attempt's code as it is written. That is a preview:
	// what runs is [Attempt.Code]. A failing writer stops the task.
	Code io.Writer
	// OnDraft, if set, is called by Ask when an attempt's code is final, just before it runs.
	OnDraft func(Draft)
	// OnAttempt, if set, is called after each attempt has run.
	OnAttempt func(Attempt)
	// Brief saves memory for a caller that takes each attempt from OnAttempt. The attempts
	// in the [Answer] then need have no files, and only the end of their output. A step then has only its number and status.
	Brief bool
	// Park saves memory for a server. It is called just before the model first is, and the task then keeps neither
	// the History nor the program's Stdin and Files. For each attempt, fetch must return a program that has those two.
	Park func() (fetch func(context.Context) (sandbox.Program, error))
	// CalledTool is for a server that turns away some of the calls that the program's OnEvent hears.
	// It says whether any has reached its tool since it was last called. Without it, every call counts.
	CalledTool func() bool
}

// park lets go of the task's input if it has a Park. The function that it returns gives the whole program.
func (t *Task) park() func(context.Context) (sandbox.Program, error) {
	program := t.Program
	if t.Park == nil {
		return func(context.Context) (sandbox.Program, error) { return program, nil }
	}
	fetch := t.Park()
	program.Stdin, program.Files = "", nil
	t.Program, t.History, t.Park = program, nil, nil
	return func(ctx context.Context) (sandbox.Program, error) {
		whole := program
		fetched, err := fetch(ctx)
		whole.Stdin, whole.Files = fetched.Stdin, fetched.Files
		return whole, err
	}
}

func (t Task) validate() error {
	refuse := func(field string, tooLarge bool, format string, args ...any) error {
		return &sandbox.InputError{Field: field, Reason: fmt.Sprintf(format, args...), TooLarge: tooLarge}
	}
	switch {
	case len(t.Prompt) > MaxPromptBytes:
		return refuse("prompt", true, "is %d bytes, and the limit is %s; attach data as a file", len(t.Prompt), sandbox.FormatSize(MaxPromptBytes))
	case strings.TrimSpace(strings.TrimPrefix(t.Prompt, "\ufeff")) == "":
		return refuse("prompt", false, "is empty; say what the program should do")
	case t.MaxAttempts < 0 || t.MaxAttempts > MaxAttempts:
		return refuse("max_attempts", false, "must be from 1 to %d", MaxAttempts)
	case t.MaxSteps < 0 || t.MaxSteps > MaxSteps:
		return refuse("max_steps", false, "must be from 1 to %d", MaxSteps)
	case t.MaxSteps > 0 && t.MaxAttempts > 0:
		return refuse("max_attempts", false, "is not for a task with steps, where a repair is one more step; leave it out")
	case t.MaxSteps > 0 && len(t.Program.Args) > 0:
		return refuse("args", false, "are not for a task with steps, whose code runs in a session; put them in the task")
	case t.Session != "" && t.MaxSteps == 0:
		return refuse("session", false, "needs max_steps")
	case t.Session != "" && len(t.Program.Env) > 0:
		return refuse("env", false, "is set when a session is opened; leave it out")
	case len(t.History) > MaxTurns:
		return refuse("history", true, "has %d turns; send only the latest %d", len(t.History), MaxTurns)
	case t.Program.Code != "":
		return refuse("code", false, "is for the model to write; leave it out")
	case t.Program.Command != "":
		return refuse("command", false, "is not for a task, whose code the model writes; leave it out")
	case slices.ContainsFunc(t.Program.Files, sandbox.File.IsMain):
		return refuse("files", false, `"main.py" is the name of the program that the model writes; rename the file`)
	}
	return nil
}

// Turn is an earlier task, its code and what that printed. A task with steps has a turn for
// each: the first has the Prompt, and the last the Answer. [Answer.Turns] makes them.
type Turn struct{ Prompt, Code, Output, Answer string }

// Usage counts tokens, as the model server reported them.
type Usage struct{ PromptTokens, CompletionTokens, TotalTokens int }

func (u *Usage) add(more Usage) {
	u.PromptTokens += more.PromptTokens
	u.CompletionTokens += more.CompletionTokens
	u.TotalTokens += more.TotalTokens
}

// Draft is code that has not run.
type Draft struct {
	Code  string
	Model string // the id that the reply named, which may not be the one asked for
	Usage Usage
	// FileNotes tells the person what the model was told: which rows and cells the code for reading
	// the files leaves out or changes, and what it guesses. Each note is one line. Show them with the result.
	FileNotes string
}

// Attempt is one program and how it ended.
type Attempt struct {
	Number int // from 1
	Code   string
	Result sandbox.Result

	// Only a step has these.
	Text   string // the model's words before the code
	Output string // what the model was shown of the result
}

// brief keeps more output than a repair shows the model.
func (a Attempt) brief() Attempt {
	const kept = 8 << 10
	a.Result.Stdout, a.Result.Stderr = strings.Clone(tail(a.Result.Stdout, kept)), strings.Clone(tail(a.Result.Stderr, kept))
	a.Result.Files, a.Result.FilesOmitted, a.Result.Outputs = nil, nil, nil
	if e := a.Result.Exception; e != nil {
		a.Result.Exception = &sandbox.Exception{Name: e.Name, Message: fmt.Sprintf("%.*s", kept, e.Message), Traceback: strings.Clone(tail(e.Traceback, kept))}
	}
	return a
}

// Answer is every attempt at a task. The last one counts.
type Answer struct {
	Attempts  []Attempt
	Model     string // the id that the last reply named
	Usage     Usage  // summed over the replies
	Replies   int    // how often the model was asked: more than the attempts if a reply had no code
	FileNotes string // as in [Draft]

	// The rest is for a task with MaxSteps, whose steps are the Attempts. There may be none.

	Text     string // the model's answer, as Markdown
	Computed bool   // a step ended with the status ok
	// Warning is for the person: nothing ran or printed, the last step failed, the model had not finished,
	// or the Text has figures that no step printed. Show it with the Text.
	Warning    string
	OutOfSteps bool            // the model's last reply had code, which was not run
	StateLost  bool            // the session lost its variables during the task, or since its last call
	Cleanup    sandbox.Cleanup // of the task's own session; it is set with an error too
}

// Turns returns what a task with steps adds to the History of the next.
func (a Answer) Turns(prompt string) []Turn {
	turns := make([]Turn, max(1, len(a.Attempts)))
	for i, step := range a.Attempts {
		turns[i] = Turn{Code: step.Code, Output: step.Output}
	}
	turns[0].Prompt, turns[len(turns)-1].Answer = prompt, a.Text
	return turns
}
