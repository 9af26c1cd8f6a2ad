package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/hostfiles"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/setting"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/terminal"
)

// inputFlags say what a program is given.
type inputFlags struct {
	Profile     string         `short:"p" placeholder:"NAME" help:"The image and limits: default, judge, data, contest or your own."`
	Timeout     setting.Period `short:"t" placeholder:"TIME" help:"Lower the profile's time limit: 5, 5s or 500ms."`
	CPULimit    setting.Period `name:"cpu-limit" placeholder:"TIME" help:"Limit the CPU time of all its processes. Waiting for a CPU is then off the clock."`
	MemoryLimit setting.Size   `placeholder:"SIZE" help:"Lower the profile's memory limit: 64MiB."`
	Buffered    bool           `help:"Buffer output as plain python3 does, which makes printing much cheaper."`
	Files       []string       `name:"file" short:"f" sep:"none" placeholder:"PATH" help:"Copy in a file or a folder. Repeatable."`
	Env         []string       `short:"e" sep:"none" placeholder:"NAME=VALUE" help:"Set a variable; NAME alone passes on your own. Repeatable."`

	large *[]hostfiles.OnDisk // if set, it gets the files past the profile's limit, which are otherwise refused
}

// program returns a program with no code or input yet, and the profile that it will meet.
func (f inputFlags) program(ctx context.Context, console *terminal.Console, b *backend) (sandbox.Program, sandbox.Profile, error) {
	program := sandbox.Program{Profile: f.Profile, Timeout: time.Duration(f.Timeout), Env: map[string]string{}}
	program.CPULimit, program.MemoryLimit, program.Buffered = time.Duration(f.CPULimit), int64(f.MemoryLimit), f.Buffered
	found, err := b.profile(ctx, f.Profile)
	profile := found.Profile
	if err != nil {
		return program, profile, err
	}
	if err := checkLimitFlags(program, profile); err != nil {
		return program, profile, err
	}
	for _, entry := range f.Env {
		name, value, found := strings.Cut(entry, "=")
		if !found {
			value, found = os.LookupEnv(name)
		}
		if !found {
			return program, profile, fmt.Errorf("--env: you have no variable %s to pass on; write %[1]s=VALUE", name)
		}
		program.Env[name] = value
	}
	var skipped []string
	if f.large == nil {
		program.Files, skipped, err = hostfiles.Read(f.Files, profile.Files)
	} else {
		program.Files, *f.large, skipped, err = hostfiles.ReadOrFind(f.Files, profile.Files, profile.WorkSize)
	}
	if err != nil {
		return program, profile, fmt.Errorf("--file: %w", err)
	}
	if len(skipped) > 0 {
		console.Say("left out, as hidden, linked or special: %s; name one with --file to send it", firstFew(skipped))
	}
	return program, profile, nil
}

// checkLimitFlags names the flag, where the sandbox would name a field of JSON.
func checkLimitFlags(limits sandbox.Program, profile sandbox.Profile) error {
	const tooHigh = "%s can only lower the %s profile's limit of %s; choose another --profile"
	switch {
	case limits.Timeout > profile.Timeout:
		return fmt.Errorf(tooHigh, "--timeout", profile.Name, profile.Timeout)
	case limits.CPULimit > profile.Timeout:
		return fmt.Errorf(tooHigh, "--cpu-limit", profile.Name, profile.Timeout)
	case limits.MemoryLimit > profile.Memory:
		return fmt.Errorf(tooHigh, "--memory-limit", profile.Name, sandbox.FormatSize(profile.Memory))
	}
	return nil
}

// readScript returns the bytes of a file, or with "-" of standard input, for the sandbox to decode.
func readScript(ctx context.Context, path string) ([]byte, error) {
	file, err := openInput(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return readAll(ctx, file, "the script", sandbox.MaxCodeBytes)
}

// readStdin returns piped input. A terminal gives none.
func readStdin(ctx context.Context, console *terminal.Console, profile sandbox.Profile) (string, error) {
	if terminal.Is(os.Stdin) {
		return "", nil
	}
	// A pipe that a parent left open would look like a hang. Most real input has ended by then.
	notice := time.AfterFunc(5*time.Second, func() {
		console.Say("waiting for standard input to end; if there is none, add --no-stdin")
	})
	defer notice.Stop()
	input, err := readAll(ctx, os.Stdin, "standard input", profile.StdinLimit())
	return string(input), err
}

func openInput(path string) (*os.File, error) {
	if path == "-" {
		return os.Stdin, nil
	}
	return os.Open(path)
}

func readAll(ctx context.Context, r io.Reader, what string, limit int64) ([]byte, error) {
	content, err := io.ReadAll(interruptibleReader(ctx, io.LimitReader(r, limit+1)))
	if int64(len(content)) > limit {
		return nil, fmt.Errorf("%s is over the limit of %s; pass data with --file", what, sandbox.FormatSize(limit))
	}
	return content, err
}

// interruptibleReader fails when the context ends, even in a read from a pipe that never closes.
func interruptibleReader(ctx context.Context, r io.Reader) io.Reader {
	reader, writer := io.Pipe()
	context.AfterFunc(ctx, func() { writer.CloseWithError(ctx.Err()) })
	go func() {
		_, err := io.Copy(writer, r)
		writer.CloseWithError(err)
	}()
	return reader
}

func firstFew(names []string) string {
	const shown = 8
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}
