package image

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/blast-radius-zero/brz/sandbox/internal/docker"
)

// command is interrupted when the context ends, not killed, so that it can tidy up.
func command(ctx context.Context, words ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 10 * time.Second // for mmdebstrap to unmount and delete its tree, before it is killed
	return cmd
}

func (b *builder) docker(ctx context.Context, args ...string) *exec.Cmd {
	return command(ctx, slices.Concat(b.Docker, args)...)
}

// inspect returns the labels of a local image.
func (b *builder) inspect(ctx context.Context, name string) (labels map[string]string, found bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	answer, err := docker.Inspect(func(args []string) ([]byte, error) {
		var stderr strings.Builder
		cmd := b.docker(ctx, args...)
		cmd.Stderr = &stderr
		stdout, err := cmd.Output()
		if err != nil {
			return nil, docker.CLI(b.Docker).Explain(err, stderr.String())
		}
		return stdout, nil
	}, "{{json .Config.Labels}}", name)
	switch {
	case errors.Is(err, docker.ErrNoImage):
		return nil, false, nil
	case err != nil:
		return nil, false, err
	}
	return labels, true, json.Unmarshal(answer, &labels)
}

func output(cmd *exec.Cmd) (string, error) {
	var stderr docker.Tail
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	return string(stdout), explain(err, stderr)
}

// stream runs a long command, showing its output but for a stdout that is already taken.
func (b *builder) stream(cmd *exec.Cmd, stdin io.Reader) error {
	var last docker.Tail
	cmd.Stdin, cmd.Stderr = stdin, io.MultiWriter(&last, b.Progress)
	if cmd.Stdout == nil {
		cmd.Stdout = cmd.Stderr
	}
	err := cmd.Run()
	return explain(err, last)
}

// explain adds the end of a command's output, where the reason for a failure is.
func explain(err error, last docker.Tail) error {
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		return err
	}
	plain := strings.NewReplacer("\x1b[91m", "", "\x1b[0m", "").Replace(string(last))
	return fmt.Errorf("%w: %s", err, strings.TrimSpace(strings.ToValidUTF8(plain, "")))
}
