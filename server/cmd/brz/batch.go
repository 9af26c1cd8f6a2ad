package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/batchfile"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/setting"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/terminal"
)

type batchCommand struct {
	Input string `arg:"" name:"file" help:"One JSON object a line, such as {\"id\": 1, \"code\": \"print(1)\"}; - for standard input."`
	inputFlags
	Script string `placeholder:"FILE" help:"The program for the lines that give no code."`
	Resume string `placeholder:"FILE" help:"Add the results that FILE lacks to it, in place of printing them."`
}

// maxLineBytes leaves room on one line for the largest shipped profile's files, in base64.
const maxLineBytes = 128 << 20

// exitBadLines says that every line has its result line, and that some were not run.
const exitBadLines exitCode = 1

func (c *batchCommand) Run(ctx context.Context, console *terminal.Console, s *setting.Settings) error {
	input, err := openInput(c.Input)
	if err != nil {
		return err
	}
	defer input.Close()
	b, err := connect(ctx, console, s, c.Profile, false)
	if err != nil {
		return err
	}
	defer b.close()
	defaults, err := c.defaults(ctx, console, b)
	if err != nil {
		return err
	}

	total := countLines(input)
	batch := batchfile.New(interruptibleReader(ctx, input), batchfile.Config{MaxLineBytes: maxLineBytes, Defaults: defaults, Warn: console.Say})
	results := console.Stdout
	if c.Resume != "" {
		file, err := batch.Resume(c.Resume)
		if err != nil {
			return fmt.Errorf("--resume: %w", err)
		}
		defer file.Close()
		results = file
		console.Say("%s has %d results; adding the rest to it", c.Resume, batch.Summary.Lines)
	}

	start := time.Now()
	err = batch.Run(ctx, b, console.ShowProgress(results, batch.Summary.Lines, total))
	console.HideProgress()
	switch {
	case err == nil:
		console.Say("%s (%s)", batch.Summary, time.Since(start).Round(time.Millisecond))
	case batch.Summary.Lines > 0 && !console.Broken():
		console.Say("stopped after %s\nto go on, repeat the command with --resume and the file that has the results", batch.Summary)
	}
	if err == nil && batch.Summary.NotRun > 0 {
		return exitBadLines
	}
	return err
}

func (c *batchCommand) defaults(ctx context.Context, console *terminal.Console, b *backend) (sandbox.Program, error) {
	program, _, err := c.program(ctx, console, b)
	program.MaxWait = sandbox.MaxQueueWait
	if err != nil || c.Script == "" {
		return program, err
	}
	script, err := readScript(ctx, c.Script)
	if err != nil {
		return program, fmt.Errorf("--script: %w", err)
	}
	return withScript(program, script)
}

// countLines returns the total for a progress bar, or -1 if none is shown or the input can be read only once.
func countLines(input *os.File) int {
	if info, err := input.Stat(); err == nil && info.Mode().IsRegular() && terminal.Is(os.Stderr) {
		if total, err := batchfile.Count(io.NewSectionReader(input, 0, info.Size())); err == nil {
			return total
		}
	}
	return -1
}
