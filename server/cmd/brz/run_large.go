package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/sandbox/textfile"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/hostfiles"
)

// runWithLarge runs the program. Only a session takes files as streams, so if there
// are large ones it opens one for this run alone, and starts main.py there as a command.
func (r preparedRun) runWithLarge(ctx context.Context, program sandbox.Program, large []hostfiles.OnDisk) (result sandbox.Result, err error) {
	if len(large) == 0 {
		return r.Run(ctx, program)
	}
	if len(program.Tools) > 0 {
		return result, fmt.Errorf("--tools cannot go with files past the profile's limit of %s; send less", sandbox.FormatSize(r.profile.Files))
	}
	session, err := sandbox.SessionsOf(r.Backend).OpenWith(ctx, sandbox.SessionOptions{Profile: program.Profile, Env: program.Env})
	if err != nil {
		return result, fmt.Errorf("--file: files past %s need a session: %w", sandbox.FormatSize(r.profile.Files), err)
	}
	defer func() {
		result.Cleanup = sandbox.CleanupConfirmed
		if session.Close(context.WithoutCancel(ctx)) != nil {
			result.Cleanup = sandbox.CleanupFailed
		}
	}()
	for _, file := range large {
		if err := upload(ctx, sandbox.FilesOf(session), file); err != nil {
			return result, fmt.Errorf("--file: %s: %w", file.Name, err)
		}
	}
	script := &program.Files[slices.IndexFunc(program.Files, sandbox.File.IsMain)]
	if text, damage := textfile.Decode(script.Content); damage == nil {
		script.Content = text
	}
	program.Command, program.Env = `exec python3 main.py "$@"`, nil
	if !program.Buffered {
		program.Command = `exec python3 -u main.py "$@"`
	}
	return session.Run(ctx, program)
}

func upload(ctx context.Context, to sandbox.SessionFiles, file hostfiles.OnDisk) error {
	content, err := os.Open(file.Path)
	if err != nil {
		return err
	}
	return errors.Join(to.PutFile(ctx, file.Name, content, file.Size), content.Close())
}
