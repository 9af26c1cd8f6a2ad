// Package history keeps a thread of tasks in a file, one JSON object a line.
package history

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/blast-radius-zero/brz/generator"
	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/sandbox/textfile"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

const (
	maxBytes  = 64 << 20 // of a file, which is read whole: thousands of turns
	maxOutput = 16 << 10 // of each stream in a turn: more than a model is ever shown
)

// Load returns the latest turns. It makes the file if there is none, so that a path that cannot be written shows at once.
func Load(path string) ([]generator.Turn, error) {
	file, content, err := open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var turns []generator.Turn
	for i, line := range bytes.Split(content, []byte("\n")) {
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		var turn api.Turn
		if err := wire.Decode(line, &turn); err != nil {
			return nil, fmt.Errorf("line %d of %s is not a turn with a prompt, code and output: %w", i+1, path, err)
		}
		turns = append(turns, generator.Turn(turn))
	}
	return turns[max(0, len(turns)-generator.MaxTurns):], nil
}

// Append adds a task, its code and what that printed.
func Append(path, prompt string, attempt generator.Attempt) error {
	output := attempt.Result.Stdout[:min(len(attempt.Result.Stdout), maxOutput)]
	if stderr := attempt.Result.Stderr; attempt.Result.Status != sandbox.StatusOK {
		output += stderr[max(0, len(stderr)-maxOutput):]
	}
	return AppendTurns(path, generator.Turn{Prompt: prompt, Code: attempt.Code, Output: strings.ToValidUTF8(output, "")})
}

// AppendTurns adds a line for each turn.
func AppendTurns(path string, turns ...generator.Turn) error {
	var lines []byte
	for _, turn := range turns {
		line, err := wire.Encode(api.Turn(turn))
		if err != nil {
			return err
		}
		lines = append(append(lines, line...), '\n')
	}
	file, content, err := open(path)
	if err != nil {
		return err
	}
	if len(content) > 0 && !bytes.HasSuffix(content, []byte("\n")) {
		lines = append([]byte("\n"), lines...)
	}
	_, err = file.Write(lines)
	return errors.Join(err, file.Close())
}

// open returns the file, ready for appending, and its text.
func open(path string) (*os.File, []byte, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return nil, nil, err
	}
	content, err := io.ReadAll(io.LimitReader(file, maxBytes+1))
	switch {
	case err != nil:
	case len(content) > maxBytes:
		err = fmt.Errorf("%s is over the limit of %s; start another thread", path, sandbox.FormatSize(maxBytes))
	case bytes.IndexByte(content, 0) >= 0:
		err = fmt.Errorf("%s is UTF-16 or binary, so a line cannot be added; save it as UTF-8", path)
	default:
		content, err = textfile.Decode(content)
	}
	if err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	return file, content, nil
}
