package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"golang.org/x/sys/unix"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/hostfiles"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/terminal"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

// singleFlags are those that run and ask share.
type singleFlags struct {
	inputFlags
	Out       string `short:"o" placeholder:"DIR" help:"Save the files that the program makes or changes here."`
	Overwrite bool   `help:"Let --out replace files, rather than number the new ones."`
	NoStdin   bool   `short:"n" help:"Do not read standard input."`
	JSON      bool   `help:"Print the result as JSON, in place of the program's output."`
	DryRun    bool   `help:"Print the Docker command, and run nothing."`
}

// single is one run or one task, ready to start.
type single struct {
	*backend
	console *terminal.Console
	program sandbox.Program // all but the code
	profile sandbox.Profile
	out     *hostfiles.Folder // nil without --out
	json    bool
}

// with prepares all that the flags describe, calls do, and cleans up.
func (f singleFlags) with(ctx context.Context, console *terminal.Console, s *settings, do func(single) error) (err error) {
	one := single{console: console, json: f.JSON}
	if one.backend, err = s.connect(ctx, console, f.Profile, false); err != nil {
		return err
	}
	defer one.closeAloud(console)

	if one.program, one.profile, err = f.program(ctx, console, one.backend); err != nil {
		return err
	}
	if f.Out != "" {
		if one.out, err = hostfiles.OpenFolder(f.Out, f.Overwrite); err != nil {
			return fmt.Errorf("--out: %w", err)
		}
		defer one.out.Close()
	}
	if !f.NoStdin {
		if one.program.Stdin, err = readStdin(ctx, console); err != nil {
			return err
		}
	}
	if !f.JSON {
		one.program.Stdout, one.program.Stderr = console.Stdout, console.Stderr
	}
	return do(one)
}

// printCommand is --dry-run.
func (f singleFlags) printCommand(ctx context.Context, console *terminal.Console, s *settings) error {
	command, err := f.command(ctx, console, s)
	if err == nil {
		_, err = fmt.Fprintln(console.Stdout, terminal.Command(command))
	}
	return err
}

// command asks the gateway, if there is one, and never the local engine.
func (f singleFlags) command(ctx context.Context, console *terminal.Console, s *settings) ([]string, error) {
	if s.URL == "" {
		config, err := s.sandboxConfig(f.Profile)
		if err != nil {
			return nil, err
		}
		return sandbox.Command(config, f.Profile)
	}
	remote, err := s.connect(ctx, console, f.Profile, false)
	if err != nil {
		return nil, err
	}
	offered, err := remote.profile(ctx, f.Profile)
	return offered.Command, err
}

// conclude saves a result's files, says what the program's own output does not, and returns the exit code.
func (s single) conclude(result sandbox.Result) error {
	if result.Hint != "" && !s.json {
		s.console.Say("hint: %s", result.Hint)
	}
	if result.Cleanup == sandbox.CleanupFailed {
		s.console.Say("the engine did not confirm that the container %s is gone", result.Container)
	}
	if len(result.FilesOmitted) > 0 && !s.json {
		s.console.Say("left behind, as over the limit of %s or not safely named: %s", sandbox.FormatSize(s.profile.Files), some(result.FilesOmitted))
	}
	if err := s.save(result.Files); err != nil {
		return err
	}
	switch result.Status {
	case sandbox.StatusOK, sandbox.StatusError:
		return exitCode(result.ExitCode)
	case sandbox.StatusTimeout:
		return exitTimeout
	case sandbox.StatusKilled:
		if signal := unix.SignalNum(result.Signal); signal != 0 {
			return exitSignal + exitCode(signal)
		}
	}
	return exitLimit
}

// save writes all the files that it can, even when one fails.
func (s single) save(files []sandbox.File) error {
	var unsaved []string
	var failures []error
	for _, file := range files {
		if s.out == nil {
			unsaved = append(unsaved, file.Name)
		} else if path, err := s.out.Save(file); err != nil {
			failures = append(failures, fmt.Errorf("--out: %.100q was not saved: %w", file.Name, err))
		} else if wanted := s.out.Path(file.Name); path != wanted {
			s.console.Say("saved %s, as %s is taken; --overwrite replaces a file", path, wanted)
		} else {
			s.console.Say("saved %s (%s)", path, sandbox.FormatSize(int64(len(file.Content))))
		}
	}
	if len(unsaved) > 0 && !s.json {
		s.console.Say("the program made %s; add --out DIR to keep its files", some(unsaved))
	}
	return errors.Join(failures...)
}

// verdict says in words how a program ended.
func (s single) verdict(result sandbox.Result) string {
	switch result.Status {
	case sandbox.StatusOK:
		return "finished in " + result.Duration.Round(time.Millisecond).String()
	case sandbox.StatusTimeout:
		return "was stopped at the time limit of " + cmp.Or(s.program.Timeout, s.profile.Timeout).String()
	case sandbox.StatusMemoryLimit:
		return "was killed at the memory limit of " + sandbox.FormatSize(s.profile.Memory)
	case sandbox.StatusOutputLimit:
		return "was stopped at the output limit of " + sandbox.FormatSize(s.profile.Output)
	case sandbox.StatusKilled:
		return "was killed by " + result.Signal
	default:
		return fmt.Sprint("failed with exit code ", result.ExitCode)
	}
}

func printJSON(w io.Writer, value any) error {
	line, err := wire.Encode(value)
	if err == nil {
		_, err = w.Write(append(line, '\n'))
	}
	return err
}
