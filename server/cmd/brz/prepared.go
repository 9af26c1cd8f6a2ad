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
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/setting"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/terminal"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

// runFlags are those that run and ask share.
type runFlags struct {
	inputFlags
	toolsFlag
	Out       string `short:"o" placeholder:"DIR" help:"Save the files that the program makes or changes here."`
	Overwrite bool   `help:"Let --out replace files, rather than number the new ones."`
	NoStdin   bool   `short:"n" help:"Do not read standard input."`
	JSON      bool   `help:"Print the result as JSON, in place of the program's output."`
	DryRun    bool   `help:"Print the Docker command, and run nothing."`
}

// preparedRun is one run or one task, ready to start.
type preparedRun struct {
	*backend
	console *terminal.Console
	program sandbox.Program // all but the code
	profile sandbox.Profile
	out     *hostfiles.Folder // nil without --out
	json    bool
}

// prepare sets up all that the flags describe, calls do, and cleans up.
func (f runFlags) prepare(ctx context.Context, console *terminal.Console, s *setting.Settings, do func(preparedRun) error) (err error) {
	run := preparedRun{console: console, json: f.JSON}
	if run.backend, err = connect(ctx, console, s, f.Profile, false); err != nil {
		return err
	}
	defer run.close()

	if run.program, run.profile, err = f.program(ctx, console, run.backend); err != nil {
		return err
	}
	var stopTools func()
	if run.program.Tools, stopTools, err = f.startTools(ctx, console); err != nil {
		return err
	}
	defer stopTools()
	if f.Out != "" {
		if run.out, err = hostfiles.OpenFolder(f.Out, f.Overwrite); err != nil {
			return fmt.Errorf("--out: %w", err)
		}
		defer run.out.Close()
	}
	if !f.NoStdin {
		if run.program.Stdin, err = readStdin(ctx, console, run.profile); err != nil {
			return err
		}
	}
	if !f.JSON {
		run.program.Stdout, run.program.Stderr = console.Stdout, console.Stderr
	}
	return do(run)
}

// printCommand is --dry-run. It asks the gateway, if there is one, and never the local engine.
func (f runFlags) printCommand(ctx context.Context, console *terminal.Console, s *setting.Settings) error {
	command, err := dockerCommand(ctx, console, s, f.Profile)
	if err == nil {
		_, err = fmt.Fprintln(console.Stdout, terminal.Command(command))
	}
	return err
}

func dockerCommand(ctx context.Context, console *terminal.Console, s *setting.Settings, profile string) ([]string, error) {
	if s.URL == "" {
		config, err := s.SandboxConfig(profile)
		if err != nil {
			return nil, err
		}
		return sandbox.Command(config, profile)
	}
	remote, err := connect(ctx, console, s, profile, false)
	if err != nil {
		return nil, err
	}
	found, err := remote.profile(ctx, profile)
	return found.Command, err
}

// finish saves a result's files, says what the program's own output does not, and returns the exit code.
func (r preparedRun) finish(result sandbox.Result) error {
	if result.Hint != "" && !r.json {
		r.console.Say("hint: %s", result.Hint)
	}
	if result.Cleanup == sandbox.CleanupFailed {
		r.console.Say("the engine did not confirm that the container %s is gone", result.Container)
	}
	if len(result.FilesOmitted) > 0 && !r.json {
		r.console.Say("left behind, as over the limit of %s or not safely named: %s", sandbox.FormatSize(r.profile.Files), firstFew(result.FilesOmitted))
	}
	if err := r.save(result.Files); err != nil {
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
func (r preparedRun) save(files []sandbox.File) error {
	var unsaved []string
	var failures []error
	for _, file := range files {
		if r.out == nil {
			unsaved = append(unsaved, file.Name)
		} else if path, err := r.out.Save(file); err != nil {
			failures = append(failures, fmt.Errorf("--out: %.100q was not saved: %w", file.Name, err))
		} else if wanted := r.out.Path(file.Name); path != wanted {
			r.console.Say("saved %s, as %s is taken; --overwrite replaces a file", path, wanted)
		} else {
			r.console.Say("saved %s (%s)", path, sandbox.FormatSize(int64(len(file.Content))))
		}
	}
	if len(unsaved) > 0 && !r.json {
		r.console.Say("the program made %s; add --out DIR to keep its files", firstFew(unsaved))
	}
	return errors.Join(failures...)
}

// verdict says in words how a program ended.
func (r preparedRun) verdict(result sandbox.Result) string {
	switch result.Status {
	case sandbox.StatusOK:
		return "finished in " + result.Duration.Round(time.Millisecond).String()
	case sandbox.StatusTimeout:
		if result.CPULimited {
			return "was stopped at the CPU limit of " + r.program.CPULimit.String()
		}
		return "was stopped at the time limit of " + cmp.Or(r.program.Timeout, r.profile.Timeout).String()
	case sandbox.StatusMemoryLimit:
		return "was killed at the memory limit of " + sandbox.FormatSize(cmp.Or(r.program.MemoryLimit, r.profile.Memory))
	case sandbox.StatusOutputLimit:
		return "was stopped at the output limit of " + sandbox.FormatSize(r.profile.Output)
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
