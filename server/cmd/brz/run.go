package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/hostfiles"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/setting"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/terminal"
)

type runCommand struct {
	Script string   `arg:"" name:"file" optional:"" help:"The script, or - for standard input."`
	Args   []string `arg:"" optional:"" help:"The script's arguments, after --."`
	runFlags
}

func (c *runCommand) Run(ctx context.Context, console *terminal.Console, s *setting.Settings) error {
	if c.DryRun {
		return c.printCommand(ctx, console, s)
	}
	if c.Script == "" {
		return errors.New("name a script, as in `brz run script.py`, or - for standard input")
	}
	script, err := readScript(ctx, c.Script)
	if err != nil {
		return err
	}
	c.NoStdin = c.NoStdin || c.Script == "-"
	var large []hostfiles.OnDisk
	c.large = &large
	return c.prepare(ctx, console, s, func(run preparedRun) error {
		program, err := withScript(run.program, script)
		if err != nil {
			return err
		}
		program.Args = c.Args
		result, err := run.runWithLarge(ctx, program, large)
		if err != nil {
			return err
		}
		if c.JSON {
			err = printJSON(console.Stdout, api.NewResult(result))
		} else if result.Status != sandbox.StatusOK && result.Status != sandbox.StatusError {
			console.Say("the program %s", run.verdict(result))
		}
		return cmp.Or(err, run.finish(result))
	})
}

// withScript adds the script as the file main.py, so that Python's own rules decode it.
func withScript(program sandbox.Program, script []byte) (sandbox.Program, error) {
	i := slices.IndexFunc(program.Files, sandbox.File.IsMain)
	if i < 0 {
		program.Files = append(slices.Clip(program.Files), sandbox.File{Name: sandbox.MainFile, Content: script})
	} else if !bytes.Equal(program.Files[i].Content, script) {
		return program, errors.New("--file has a main.py, which is the name that the script takes in the sandbox; rename it or leave it out")
	}
	return program, nil
}
