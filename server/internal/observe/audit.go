package observe

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/httpio"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

// auditLine is one run in the audit file, the end of a batch, or a session's file.
type auditLine struct {
	Time           time.Time      `json:"time"`
	RequestID      string         `json:"request_id"`
	Key            string         `json:"key"`
	Route          string         `json:"route,omitzero"`
	Kind           string         `json:"kind"`
	Batch          string         `json:"batch,omitzero"` // a caller can choose the request's id, so that cannot tie a batch's lines together
	CodeSHA256     string         `json:"code_sha256"`
	Command        bool           `json:"command,omitzero"` // the code is Bash
	Bytes          *int64         `json:"bytes,omitzero"`   // of a file, as far as it got
	Image          string         `json:"image,omitzero"`
	Container      string         `json:"container,omitzero"`
	Status         sandbox.Status `json:"status,omitzero"`
	Error          string         `json:"error,omitzero"`
	CleanupSuccess *bool          `json:"cleanup_success"`
	Code           string         `json:"code,omitzero"`
	File           string         `json:"file,omitzero"`
	Task           string         `json:"task,omitzero"`
	*toolLine
	*judgeLine
}

// audit writes the audit file, if there is one.
type audit struct {
	file     io.Writer
	withCode bool
	logger   *slog.Logger
	metrics  *Metrics
	mu       sync.Mutex
}

type taskKey struct{}

// WithTask names the task that the context's runs are for.
func WithTask(ctx context.Context, prompt string) context.Context {
	return context.WithValue(ctx, taskKey{}, prompt)
}

// begin makes the part of a line that is known before the run.
func (a *audit) begin(ctx context.Context, kind string, program sandbox.Program) auditLine {
	if a.file == nil {
		return auditLine{}
	}
	code := cmp.Or(program.Code, program.Command)
	for _, file := range program.Files {
		if code == "" && file.IsMain() {
			code = string(file.Content)
		}
	}
	sum := sha256.Sum256([]byte(code))
	line := auditLine{
		RequestID: api.RequestID(ctx), Key: sandbox.Caller(ctx), Route: httpio.StateOf(ctx).Route,
		Kind: kind, Command: program.Command != "", CodeSHA256: hex.EncodeToString(sum[:]),
	}
	if a.withCode {
		line.Code = code
		line.Task, _ = ctx.Value(taskKey{}).(string)
	}
	return line
}

// end completes a line. It reports false if the run was refused: nothing ran, so no line is written.
func (l *auditLine) end(outcome sandbox.Outcome) bool {
	l.Time, l.Image, l.Container, l.Status = time.Now().UTC(), outcome.Image, outcome.Container, outcome.Status
	if outcome.Cleanup != sandbox.CleanupUnchecked {
		l.CleanupSuccess = new(outcome.Cleanup == sandbox.CleanupConfirmed)
	}
	if outcome.Err != nil {
		l.Error = errorCode(outcome.Err)
	}
	if errors.Is(outcome.Err, wire.ErrLostTry) {
		l.CleanupSuccess = new(false)
		return true
	}
	return !refused(outcome.Err)
}

func refused(err error) bool {
	_, invalid := errors.AsType[*sandbox.InputError](err)
	return invalid || errors.Is(err, sandbox.ErrBusy) || (errors.Is(err, sandbox.ErrNoSession) && !strings.Contains(err.Error(), cutShort))
}

// cutShort is how a sandbox says that a session ended after the call had begun. Its code is that of any unknown session.
const cutShort = "no such session: it ended during this call"

func errorCode(err error) string {
	if errors.Is(err, context.Canceled) {
		return "canceled"
	}
	return string(api.ErrorOf(err).Code)
}

func (a *audit) write(line auditLine) {
	if a.file == nil {
		return
	}
	encoded, err := wire.Encode(line)
	if err == nil {
		a.mu.Lock()
		_, err = a.file.Write(append(encoded, '\n'))
		a.mu.Unlock()
	}
	if err != nil {
		a.metrics.auditFailures.Inc()
		a.logger.Error("an audit line was lost", "request_id", line.RequestID, "error", err.Error())
	}
}
