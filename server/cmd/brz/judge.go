package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/judgefile"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/setting"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/terminal"
)

type judgeCommand struct {
	Problems string `arg:"" help:"HumanEval's file, MBPP's, or lines of task_id and tests. It may be gzipped."`
	Samples  string `arg:"" help:"Lines of task_id and completion or solution; - for standard input."`

	K           []int          `short:"k" placeholder:"K" help:"Print pass@k for these, such as 1,8. The default is 1,5,10,100."`
	Resume      string         `placeholder:"FILE" help:"Add the results that FILE lacks to it, in place of printing them."`
	Profile     string         `short:"p" placeholder:"NAME" help:"The image and limits. The default is judge, and contest for code that imports its packages."`
	Timeout     setting.Period `short:"t" placeholder:"TIME" help:"For each test. The default is 3s for HumanEval, 10s for MBPP, 30s for EvalPlus, and else the profile's."`
	CPULimit    setting.Period `placeholder:"TIME" help:"CPU time for each test. For those data sets the default is the timeout."`
	MemoryLimit setting.Size   `placeholder:"SIZE" help:"Lower the profile's memory limit: 256MiB."`
}

// progressInterval is how often a log, which has no progress bar, hears how far the judging is.
const progressInterval = 10 * time.Second

func (c *judgeCommand) Run(ctx context.Context, console *terminal.Console, s *setting.Settings) error {
	judging, err := c.read(ctx, console)
	if err != nil {
		return err
	}
	b, err := connect(ctx, console, s, c.Profile, false)
	if err != nil {
		return err
	}
	defer b.close()
	info, err := b.Info(ctx)
	if err != nil {
		return err
	}
	if err := judging.Prepare(info, c.Profile); err != nil {
		return err
	}
	results := console.Stdout
	if c.Resume != "" {
		file, err := judging.Resume(c.Resume)
		if err != nil {
			return fmt.Errorf("--resume: %w", err)
		}
		defer file.Close()
		results = file
		console.Say("%s has %d results; adding the rest to it", c.Resume, judging.Score.Samples)
	}

	start := time.Now()
	err = judging.Run(ctx, b.Backend, results, showProgress(console, judging.Score.Samples, judging.Total()))
	console.HideProgress()
	if judging.Score.Samples < judging.Total() {
		if judging.Score.Samples > 0 && !console.Broken() {
			console.Say("stopped after %s\nto go on, repeat the command with --resume and the file that has the results", judging.Score)
		}
		return err
	}
	console.Say("%s (%s)", judging.Score, time.Since(start).Round(time.Millisecond))
	for _, line := range judging.Score.Report(c.K) {
		console.Say("%s", line)
	}
	if err == nil && judging.Score.NotJudged() > 0 {
		return exitBadLines
	}
	return err
}

func (c *judgeCommand) read(ctx context.Context, console *terminal.Console) (*judgefile.Judging, error) {
	if slices.ContainsFunc(c.K, func(k int) bool { return k < 1 }) {
		return nil, errors.New("-k takes numbers of 1 or more, such as 1,10")
	}
	judging := judgefile.New(judgefile.Config{Warn: console.Say, CheckLimits: checkLimitFlags, Limits: sandbox.Program{
		Timeout: time.Duration(c.Timeout), CPULimit: time.Duration(c.CPULimit), MemoryLimit: int64(c.MemoryLimit),
	}})
	read := func(path string, into func(io.Reader) error) error {
		input, err := openInput(path)
		if err != nil {
			return err
		}
		defer input.Close()
		if err := into(interruptibleReader(ctx, input)); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		return nil
	}
	if err := read(c.Samples, judging.ReadSamples); err != nil {
		return nil, err
	}
	return judging, read(c.Problems, judging.ReadProblems)
}

// showProgress returns the function to call after each sample.
func showProgress(console *terminal.Console, done, total int) func() {
	bar, said, isLog := console.ShowProgress(io.Discard, done, total), time.Now(), !terminal.Is(os.Stderr)
	return func() {
		_, _ = bar.Write(nil)
		if done++; isLog && time.Since(said) > progressInterval {
			console.Say("judged %d of %d", done, total)
			said = time.Now()
		}
	}
}
