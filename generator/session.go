package generator

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/blast-radius-zero/brz/sandbox"
)

// This file finds the session of a task with steps, and learns what it holds.

// removalWait bounds the wait for the removal of a task's own session, which no caller can cancel.
const removalWait = time.Minute

// openingGrace lets the opening of a session finish after its task is cancelled. Cut short, it might leave a session whose id nobody has.
const openingGrace = 2 * time.Second

// awakePause is how long a session goes without a call while the model writes.
const awakePause = time.Second

// sessions is what a [Sandbox] needs for a task with steps.
type sessions interface {
	Open(ctx context.Context, profile string) (sandbox.Session, error)
	Session(id string) sandbox.Session
}

// sessionProfile is [Generator.profileFor] for a task with steps. A caller's session has its own profile.
func (g *Generator) sessionProfile(ctx context.Context, task Task) (sandbox.Profile, error) {
	if err := task.validate(); err != nil {
		return sandbox.Profile{}, err
	}
	box, ok := g.box.(sessions)
	if !ok {
		return sandbox.Profile{}, &sandbox.InputError{Field: "max_steps", Reason: "needs sessions, and this sandbox has none"}
	}
	if task.Session != "" {
		info, err := sandbox.SessionsOf(box).InspectSession(ctx, task.Session)
		if err != nil && !errors.Is(err, errors.ErrUnsupported) {
			return sandbox.Profile{}, err
		}
		task.Program.Profile = cmp.Or(task.Program.Profile, info.Profile)
		if err == nil && task.Program.Profile != info.Profile {
			return sandbox.Profile{}, &sandbox.InputError{Field: "profile", Reason: "is not the session's, which is " + info.Profile + "; leave it out"}
		}
	}
	return g.profileFor(ctx, task)
}

// sessionFor returns the caller's session, or opens one.
func (g *Generator) sessionFor(ctx context.Context, task Task) (sandbox.Session, error) {
	box := g.box.(sessions)
	if task.Session != "" {
		return box.Session(task.Session), nil
	}
	opening, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	defer cancel(nil)
	defer context.AfterFunc(ctx, func() { time.AfterFunc(openingGrace, func() { cancel(context.Cause(ctx)) }) })()
	return sandbox.SessionsOf(box).OpenWith(opening, sandbox.SessionOptions{Profile: task.Program.Profile, Env: task.Program.Env, MaxWait: task.Program.MaxWait})
}

// keepAwake stops the session from ending as idle, until the function that it returns is called. It makes calls, and sets
// no deadline: that would outlast a process that is killed, and replace the caller's own.
func keepAwake(task context.Context, session sandbox.Session) (stop func()) {
	// Without the task's other values, by which a server would hold room for a listing until the model has replied.
	ctx, cancel := context.WithCancel(sandbox.WithCaller(context.Background(), sandbox.Caller(task)))
	detach, done := context.AfterFunc(task, cancel), make(chan struct{})
	var calls sync.WaitGroup
	calls.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(awakePause):
				_, _ = sandbox.FilesOf(session).ListFiles(ctx) // it needs no slot; the next step reports any trouble
			}
		}
	})
	return func() {
		close(done)
		calls.Wait() // a step that may not wait would find the session busy
		detach()
		cancel()
	}
}

// ownSessionEnded is [sandbox.ErrNoSession] for a caller who opened none.
type ownSessionEnded struct{ error }

func (e ownSessionEnded) Unwrap() error { return e.error }

func (ownSessionEnded) Error() string {
	return "no such session: the task's own ended before the task did. It passed BRZ_SESSION_LIFETIME, it was closed, " +
		"or another caller needed the room; ask again"
}

// remove closes a task's own session, even if the task was cancelled.
func remove(ctx context.Context, session sandbox.Session) sandbox.Cleanup {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), removalWait)
	defer cancel()
	if session.Close(ctx) != nil {
		return sandbox.CleanupFailed
	}
	return sandbox.CleanupConfirmed
}

// contents is what a session holds before a task's first step.
type contents struct {
	versions  map[string]string
	files     fileTexts
	variables []string // each with its type
	stateLost bool
}

// survey gives the session the task's files, and describes all that it then holds. The files are read where they are.
func (g *Generator) survey(ctx context.Context, session sandbox.Session, profile sandbox.Profile, task Task) (found contents, err error) {
	files := sizesOf(task.Program.Files)
	if task.Session != "" {
		if found.variables, found.stateLost, err = variablesOf(ctx, session, task.Program.MaxWait); err != nil {
			return found, err
		}
		held, err := sandbox.FilesOf(session).ListFiles(ctx)
		if err != nil && !errors.Is(err, errors.ErrUnsupported) {
			return found, err
		}
		files = withHeld(files, held, task.Prompt)
	}
	if len(files) == 0 && len(profile.Packages) == 0 {
		return found, nil
	}
	previewed := files[:min(len(files), maxPreviewed)]
	if g.chat.NoPreviews {
		previewed = nil
	}
	script, err := scriptFor(profile, previewed)
	if err != nil {
		return found, err
	}
	// As a command it leaves the interpreter alone. From Python 3.13 on, -c imports linecache before its code has run.
	result, err := session.Run(ctx, sandbox.Program{
		Command: `PYTHONSAFEPATH=1 PREVIEW_CACHE=/tmp/.brz-previews exec python3 -c "$@"`, Args: append([]string{script.Code}, script.Args...), Stdin: script.Stdin,
		Files: task.Program.Files, MaxWait: task.Program.MaxWait,
	})
	read := readFindings(result.Stdout)
	if g.chat.NoPreviews {
		read.previews = nil
	}
	if result.StateLost {
		found.variables, found.stateLost = nil, true
	}
	found.versions, found.files = read.versions, describeFiles(files, read.previews)
	return found, err
}

var picture = lazy(`(?i)\.(png|jpe?g|gif|svg)$|^figure-\d+\.html$`)

// withHeld adds the session's files to those that came with the task. Since only the first get a
// preview, those that the task names come early, and the charts of earlier steps last.
func withHeld(given, held []sandbox.FileInfo, prompt string) []sandbox.FileInfo {
	replaced := names{}
	for _, file := range given {
		name, _ := sandbox.CleanFileName(file.Name) // the task has been validated
		replaced.add(name)
	}
	var named, plain, pictures []sandbox.FileInfo
	for _, file := range held {
		switch {
		case replaced[file.Name]:
		case strings.Contains(prompt, file.Name):
			named = append(named, file)
		case picture.MatchString(file.Name):
			pictures = append(pictures, file)
		default:
			plain = append(plain, file)
		}
	}
	return slices.Concat(given, named, plain, pictures)
}

const maxVariables = 60

// variablesCell prints the names that earlier calls defined, the latest last. It defines none, uses none that they
// may have replaced, and imports nothing that a file could stand in for.
const variablesCell = `__import__("builtins").exec("""
import sys
own = ("In", "Out", "exit", "quit", "open", "get_ipython", "display")
found = [f"{name[:60]} ({type(value).__name__[:40]})" for name, value in sys._getframe(1).f_globals.items()
         if name.isidentifier() and name[0] != "_" and name not in own]
print("\\nvariables:", *found[-200:], sep="\\t")
""", {})`

// variablesOf asks the session itself, since a history cannot show whether its variables have survived.
func variablesOf(ctx context.Context, session sandbox.Session, wait time.Duration) (variables []string, stateLost bool, err error) {
	result, err := session.Run(ctx, sandbox.Program{Code: variablesCell, MaxWait: wait})
	for line := range strings.Lines(result.Stdout) { // a thread of an earlier call may print too
		if list, ok := strings.CutPrefix(strings.TrimSpace(line), "variables:\t"); ok {
			variables = strings.Split(list, "\t")
		}
	}
	return variables[max(0, len(variables)-maxVariables):], result.StateLost, err
}
