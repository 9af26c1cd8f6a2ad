package observe

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"iter"
	"sync"
	"time"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/internal/budget"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

// Batch implements [api.Backend]. A run's line is written before its outcome is yielded, so that no
// result is delivered without one. The cleanup is known only later, and has a line of its own.
func (b *Backend) Batch(ctx context.Context, programs iter.Seq[sandbox.Program]) iter.Seq2[sandbox.Outcome, error] {
	return func(yield func(sandbox.Outcome, error) bool) {
		lines := &batchLines{audit: b.audit, id: rand.Text(), account: budget.Of(ctx)}
		fed := func(feed func(sandbox.Program) bool) {
			for program := range programs {
				lines.begin(b.audit.begin(ctx, "batch", program))
				if !feed(program) {
					return
				}
			}
		}
		var ended error
		defer func() { lines.close(ended) }()
		for outcome, err := range b.Backend.Batch(ctx, fed) {
			switch ended = recorded(ctx, err); {
			case err == nil:
				b.Metrics.run("batch", outcome)
				lines.end(outcome)
			case errors.Is(err, sandbox.ErrHandedOn):
			case errors.Is(err, sandbox.ErrCleanup):
				b.Metrics.unconfirmed.Inc()
			default:
				b.Metrics.run("batch", sandbox.Outcome{Err: ended})
			}
			if !yield(outcome, err) {
				if ended == nil {
					ended = context.Canceled
				}
				return
			}
		}
	}
}

// batchLines pairs a batch's programs, which another goroutine feeds in, with their outcomes.
type batchLines struct {
	audit   *audit
	id      string
	account *budget.Account
	mu      sync.Mutex
	begun   []begunLine
	last    begunLine
	spool   *budget.Spool
	codes   map[string]*io.SectionReader // those in the spool, by their hash
	written *auditLine                   // the last without its code, or nil
}

// begunLine may have its code in a spool, since a gateway begins all of a batch's lines at once.
type begunLine struct {
	auditLine
	code *io.SectionReader
}

func (l *batchLines) begin(line auditLine) {
	if l.audit.file != nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		line.Batch = l.id
		begun := begunLine{auditLine: line}
		if line.CodeSHA256 == l.last.CodeSHA256 { // one copy of the code that the runs share
			begun.Code, begun.code = l.last.Code, l.last.code
		} else if line.Code != "" && l.account != nil {
			begun.Code, begun.code = "", l.spooled(line)
		}
		l.begun, l.last = append(l.begun, begun), begun
	}
}

// spooled returns where the line's code lies. Each code is in the spool once, whichever runs have it.
func (l *batchLines) spooled(line auditLine) *io.SectionReader {
	if l.spool == nil {
		l.spool, l.codes = l.account.NewSpool(), map[string]*io.SectionReader{}
	}
	if l.codes[line.CodeSHA256] == nil {
		l.codes[line.CodeSHA256] = l.spool.Add(func(w io.Writer) { _, _ = w.Write(wire.Bytes(line.Code)) })
	}
	return l.codes[line.CodeSHA256]
}

func (l *batchLines) end(outcome sandbox.Outcome) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.begun) > 0 {
		l.write(l.begun[0], outcome)
		l.begun = l.begun[1:]
	}
}

func (l *batchLines) write(begun begunLine, outcome sandbox.Outcome) {
	line := begun.auditLine
	if begun.code != nil {
		code := make([]byte, begun.code.Size())
		if _, err := begun.code.ReadAt(code, 0); err != nil {
			l.audit.logger.Error("an audit line lost its code", "request_id", line.RequestID, "error", err.Error())
		} else {
			line.Code = wire.Text(code)
		}
	}
	if line.end(outcome) {
		l.audit.write(line)
		line.Code, l.written = "", &line
	}
}

// close records the cleanup. A program that was handed over and got no outcome may have run, so it has a line too.
func (l *batchLines) close(err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err != nil {
		for _, line := range l.begun {
			l.write(line, sandbox.Outcome{Err: err})
		}
	}
	if run := l.written; run != nil {
		line := auditLine{Time: time.Now().UTC(), RequestID: run.RequestID, Key: run.Key, Route: run.Route, Kind: "batch_end", Batch: l.id}
		if !errors.Is(err, sandbox.ErrHandedOn) {
			line.CleanupSuccess = new(err == nil)
		}
		l.audit.write(line)
	}
}
