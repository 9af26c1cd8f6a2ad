package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/blast-radius-zero/brz/generator"
	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/history"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/hostfiles"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/setting"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/terminal"
)

type askCommand struct {
	Task string   `arg:"" optional:"" help:"What to do, in words and in quotes. With --steps on a terminal, leave it out for a conversation."`
	Args []string `arg:"" optional:"" help:"The program's arguments, after --."`
	runFlags
	MaxAttempts *int      `placeholder:"N" help:"How often the model may try, seeing its last error (3)."`
	Steps       stepCount `placeholder:"N" help:"Let the model work in a session for up to N steps (8), see each one's output, and answer in words."`
	History     string    `placeholder:"FILE" help:"Keep the thread in this file, so that the next task can follow up."`
}

func (askCommand) Help() string {
	return "The model sees the first lines of each --file, so they leave this machine. BRZ_PREVIEWS=false turns that off."
}

// asker is the local generator, or the gateway's.
type asker interface {
	Ask(ctx context.Context, task generator.Task) (generator.Answer, error)
}

func (c *askCommand) Run(ctx context.Context, console *terminal.Console, s *setting.Settings, parsed *kong.Context) error {
	if err := c.check(parsed); err != nil {
		return err
	}
	model, err := s.GeneratorConfig()
	if !c.DryRun && s.URL == "" && model.URL == "" {
		return cmp.Or(err, errors.New("no model is set: set BRZ_INFERENCE_URL (with BRZ_INFERENCE_KEY and BRZ_MODEL), "+
			"or VULTR_INFERENCE_API_KEY, or BRZ_URL and BRZ_API_KEY for a gateway that has one"))
	}
	if err := c.chooseProfile(ctx, console, s); err != nil {
		return err
	}
	if c.DryRun {
		return c.printCommand(ctx, console, s)
	}
	task := generator.Task{Prompt: c.Task, MaxAttempts: *cmp.Or(c.MaxAttempts, new(3))}
	if c.History != "" {
		if task.History, err = history.Load(c.History); err != nil {
			return fmt.Errorf("--history: %w", err)
		}
	}
	var large []hostfiles.OnDisk
	if c.Steps > 0 {
		c.large = &large
	}
	return c.prepare(ctx, console, s, func(run preparedRun) (err error) {
		gen, remote := run.Backend.(asker)
		if !remote {
			if gen, err = generator.New(model, run.Backend); err != nil {
				return err
			}
		}
		if c.Steps == 0 {
			return c.ask(ctx, run, gen, task)
		}
		t := &thread{preparedRun: run, gen: gen, steps: int(c.Steps), turns: task.History, historyFile: c.History, large: large}
		if c.Task == "" {
			return t.converse(ctx)
		}
		return t.askOnce(ctx, c.Task)
	})
}

func (c *askCommand) check(parsed *kong.Context) error {
	switch {
	case len(c.Args) > 0 && !slices.Contains(parsed.Args, "--"):
		return errors.New(`put the task in quotes, as in brz ask "Print the date"; the program's arguments go after --`)
	case c.Task == "" && !c.DryRun && (c.Steps == 0 || !terminal.Is(os.Stdin)):
		return errors.New(`give a task, as in brz ask "Print the date"; on a terminal, --steps with no task starts a conversation`)
	case c.MaxAttempts != nil && (*c.MaxAttempts < 1 || *c.MaxAttempts > generator.MaxAttempts):
		return fmt.Errorf("--max-attempts must be from 1 to %d", generator.MaxAttempts)
	case c.Steps > 0 && c.MaxAttempts != nil:
		return errors.New("--max-attempts cannot go with --steps, where a repair is one more step")
	case c.Steps > 0 && len(c.Args) > 0:
		return errors.New("with --steps the code runs in a session, which takes no arguments; put them in the task")
	}
	return nil
}

func (c *askCommand) ask(ctx context.Context, run preparedRun, gen asker, task generator.Task) error {
	task.Program = run.program
	task.Program.Args = c.Args
	if !c.JSON {
		narrate(&task, run)
	}
	answer, err := gen.Ask(ctx, task)
	if len(answer.Attempts) == 0 {
		return cmp.Or(err, errors.New("the answer has no attempt"))
	}
	// What the attempts made is kept, even if the model then failed.
	last := answer.Attempts[len(answer.Attempts)-1]
	if c.JSON {
		err = errors.Join(err, printJSON(run.console.Stdout, api.NewAskResponse(answer, err)))
	} else {
		for note := range strings.Lines(answer.FileNotes) {
			run.console.Say("note: %s", strings.TrimSpace(note))
		}
	}
	if c.History != "" {
		err = errors.Join(err, history.Append(c.History, c.Task, last))
	}
	return cmp.Or(err, run.finish(last.Result))
}

// narrate shows each attempt as it happens: its code on stderr, its output, and how it ended.
func narrate(task *generator.Task, run preparedRun) {
	console := run.console
	var preview strings.Builder
	task.Code = io.MultiWriter(&preview, console.Section("the code", console.Quote()))
	task.Program.Stdout = console.Section("its output", console.Stdout)
	task.Program.Stderr = console.Section("its output", console.Stderr)
	task.OnAttempt = func(attempt generator.Attempt) {
		if !slices.Equal(strings.Fields(preview.String()), strings.Fields(attempt.Code)) {
			_, _ = io.WriteString(console.Section("the code as it ran", console.Quote()), attempt.Code)
		}
		preview.Reset()
		proof := ""
		if attempt.Result.Cleanup == sandbox.CleanupConfirmed {
			proof = fmt.Sprintf("; its container %s is gone", attempt.Result.Container)
		}
		console.Say("attempt %d of %d %s%s", attempt.Number, task.MaxAttempts, run.verdict(attempt.Result), proof)
	}
}
