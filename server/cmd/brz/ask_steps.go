package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/blast-radius-zero/brz/generator"
	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/history"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/hostfiles"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/terminal"
)

const defaultSteps = 8

// exitUnanswered ends a task with steps that gave no answer, or one that rests on nothing but failed steps.
const exitUnanswered exitCode = 1

// stepCount is the value of --steps, which may be left out.
type stepCount int

// Decode implements [kong.MapperValue].
func (c *stepCount) Decode(ctx *kong.DecodeContext) error {
	next := ctx.Scan.Peek()
	count, err := strconv.Atoi(next.String())
	if err != nil && next.Type != kong.FlagValueToken {
		*c = defaultSteps
		return nil
	}
	if ctx.Scan.Pop(); count < 1 || count > generator.MaxSteps {
		return fmt.Errorf("must be from 1 to %d", generator.MaxSteps)
	}
	*c = stepCount(count)
	return nil
}

// thread is one or more tasks with steps.
type thread struct {
	preparedRun
	gen         asker
	steps       int
	turns       []generator.Turn
	historyFile string
	large       []hostfiles.OnDisk
	session     sandbox.Session // nil leaves it to the task to have one
}

// askOnce is `brz ask --steps TASK`.
func (t *thread) askOnce(ctx context.Context, prompt string) error {
	if len(t.large) > 0 { // only a session of ours takes them
		if err := t.open(ctx); err != nil {
			return err
		}
	}
	answer, err := t.ask(ctx, prompt)
	if t.session != nil {
		answer.Cleanup = t.closeSession(ctx)
	}
	return t.report(prompt, answer, err)
}

// converse takes one task after another from the terminal, in one session.
func (t *thread) converse(ctx context.Context) error {
	if err := t.open(ctx); err != nil {
		return err
	}
	defer func() {
		if t.session != nil {
			t.sayCleanup(t.closeSession(ctx))
		}
	}()
	t.console.Say("ask away; variables and files stay from one question to the next, and Ctrl-D ends")
	lines := bufio.NewScanner(interruptibleReader(ctx, os.Stdin))
	for t.console.Prompt("> "); lines.Scan(); t.console.Prompt("> ") {
		prompt := strings.TrimSpace(lines.Text())
		if prompt == "" {
			continue
		}
		answer, err := t.ask(ctx, prompt)
		if errors.Is(err, sandbox.ErrNoSession) && len(answer.Attempts) == 0 {
			t.console.Say("the session has ended, so its variables and the files that it made are gone; starting a new one")
			if err = t.open(ctx); err != nil {
				return err
			}
			answer, err = t.ask(ctx, prompt)
		}
		if err = t.report(prompt, answer, err); ctx.Err() != nil || t.console.Broken() {
			return cmp.Or(ctx.Err(), err)
		} else if err != nil && !errors.Is(err, exitUnanswered) {
			t.console.Say("%v", err)
		}
	}
	_, _ = io.WriteString(t.console.Stderr, "\n")
	return lines.Err()
}

// open starts the thread's session, and gives it the files.
func (t *thread) open(ctx context.Context) (err error) {
	if t.session, err = sandbox.SessionsOf(t.Backend).OpenWith(ctx, sandbox.SessionOptions{Profile: t.program.Profile, Env: t.program.Env}); err != nil {
		return err
	}
	if len(t.program.Files) > 0 {
		_, err = t.session.Run(ctx, sandbox.Program{Files: t.program.Files})
	}
	for _, file := range t.large {
		if err == nil {
			err = upload(ctx, sandbox.FilesOf(t.session), file)
		}
	}
	if err != nil {
		t.closeSession(ctx)
		return fmt.Errorf("--file: %w", err)
	}
	return nil
}

func (t *thread) closeSession(ctx context.Context) sandbox.Cleanup {
	err := t.session.Close(context.WithoutCancel(ctx))
	switch t.session = nil; {
	case err == nil:
		return sandbox.CleanupConfirmed
	case errors.Is(err, sandbox.ErrNoSession):
		return sandbox.CleanupUnchecked
	}
	return sandbox.CleanupFailed
}

func (t *thread) ask(ctx context.Context, prompt string) (generator.Answer, error) {
	task := generator.Task{Prompt: prompt, MaxSteps: t.steps, Program: t.program, History: t.turns[max(0, len(t.turns)-generator.MaxTurns):]}
	if t.session != nil {
		task.Session, task.Program.Files, task.Program.Env = t.session.ID(), nil, nil
	}
	if !t.json {
		t.narrate(&task)
	}
	return t.gen.Ask(ctx, task)
}

// narrate shows each step on stderr as it happens, and leaves stdout to the answer.
func (t *thread) narrate(task *generator.Task) {
	console := t.console
	var preview strings.Builder
	output := console.Section("its output", console.Stderr)
	task.Code = io.MultiWriter(&preview, console.Section("the code", console.Quote()))
	task.Program.Stdout, task.Program.Stderr = output, output
	task.OnDraft = func(draft generator.Draft) {
		if !slices.Equal(strings.Fields(preview.String()), strings.Fields(draft.Code)) {
			_, _ = io.WriteString(console.Section("the code as it runs", console.Quote()), draft.Code)
		}
		preview.Reset()
	}
	task.OnAttempt = func(step generator.Attempt) {
		if step.Result.Value != "" {
			_, _ = io.WriteString(output, step.Result.Value)
		}
		console.Say("step %d %s", step.Number, t.verdict(step.Result))
		if step.Result.StateLost {
			console.Say("the session lost its variables")
		}
		if step.Result.Hint != "" {
			console.Say("hint: %s", step.Result.Hint)
		}
	}
}

// report keeps what the steps made, even if the task then failed, and prints the answer.
func (t *thread) report(prompt string, answer generator.Answer, failure error) error {
	if failure != nil && len(answer.Attempts) == 0 {
		t.sayCleanup(answer.Cleanup)
		return failure
	}
	turns := answer.Turns(prompt)
	t.turns = append(t.turns, turns...)
	files, omitted := written(answer.Attempts)
	err := errors.Join(failure, t.save(files))
	if t.historyFile != "" {
		err = errors.Join(err, history.AppendTurns(t.historyFile, turns...))
	}
	if t.json {
		err = errors.Join(err, printJSON(t.console.Stdout, api.NewStepsResponse(answer, failure)))
	} else {
		err = errors.Join(err, t.printAnswer(answer, omitted))
	}
	if err == nil && (answer.Text == "" || answer.OutOfSteps || len(answer.Attempts) > 0 && !answer.Computed) {
		return exitUnanswered
	}
	return err
}

func (t *thread) printAnswer(answer generator.Answer, omitted []string) (err error) {
	if len(omitted) > 0 {
		t.console.Say("left behind, as over the limit of %s or not safely named: %s", sandbox.FormatSize(t.profile.Files), firstFew(omitted))
	}
	for note := range strings.Lines(answer.FileNotes) {
		t.console.Say("note: %s", strings.TrimSpace(note))
	}
	t.sayCleanup(answer.Cleanup)
	if answer.Text != "" {
		// Unlike a program, a model has no use for colours, with which it could hide the warning.
		_, err = io.WriteString(t.console.Section("the answer", t.console.Stdout), terminal.Escape(answer.Text, "\n\t")+"\n")
	}
	if answer.Warning != "" {
		t.console.Say("warning: %s", answer.Warning)
	}
	return err
}

func (t *thread) sayCleanup(cleanup sandbox.Cleanup) {
	switch cleanup {
	case sandbox.CleanupConfirmed:
		t.console.Say("the session's container is gone")
	case sandbox.CleanupFailed:
		t.console.Say("the engine did not confirm that the session's container is gone")
	case sandbox.CleanupUnchecked:
	}
}

// written returns each file as the last step to write it left it, and the names of those that did not come back.
func written(steps []generator.Attempt) (files []sandbox.File, omitted []string) {
	later := map[string]bool{}
	for _, step := range slices.Backward(steps) {
		for _, file := range step.Result.Files {
			if !later[file.Name] {
				later[file.Name], files = true, append(files, file)
			}
		}
		for _, name := range step.Result.FilesOmitted {
			if !later[name] {
				later[name], omitted = true, append(omitted, name)
			}
		}
	}
	slices.SortFunc(files, func(a, b sandbox.File) int { return strings.Compare(a.Name, b.Name) })
	return files, omitted
}
