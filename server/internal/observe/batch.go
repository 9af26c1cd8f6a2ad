package observe

import (
	"context"
	"crypto/rand"
	"errors"
	"iter"
	"sync"
	"time"

	"github.com/blast-radius-zero/brz/sandbox"
)

// Batch implements [api.Backend]. A run's line is written before its outcome is yielded, so that no
// result is delivered without one. The cleanup is known only later, and has a line of its own.
func (b *Backend) Batch(ctx context.Context, programs iter.Seq[sandbox.Program]) iter.Seq2[sandbox.Outcome, error] {
	return func(yield func(sandbox.Outcome, error) bool) {
		lines := &batchLines{audit: b.audit, id: rand.Text()}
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
	audit    *audit
	id       string
	mu       sync.Mutex
	begun    []auditLine
	lastCode string
	written  *auditLine // the last, or nil
}

func (l *batchLines) begin(line auditLine) {
	if l.audit.file != nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		if line.Code == l.lastCode {
			line.Code = l.lastCode // one copy of a main.py that the runs share
		}
		line.Batch = l.id
		l.begun, l.lastCode = append(l.begun, line), line.Code
	}
}

func (l *batchLines) end(outcome sandbox.Outcome) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.begun) > 0 {
		l.write(l.begun[0], outcome)
		l.begun = l.begun[1:]
	}
}

func (l *batchLines) write(line auditLine, outcome sandbox.Outcome) {
	if line.end(outcome) {
		l.audit.write(line)
		l.written = &line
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
		l.audit.write(auditLine{
			Time: time.Now().UTC(), RequestID: run.RequestID, Key: run.Key, Route: run.Route,
			Kind: "batch_end", Batch: l.id, CleanupSuccess: new(err == nil),
		})
	}
}
