package observe

import (
	"context"
	"errors"
	"iter"
	"sync"

	"github.com/blast-radius-zero/brz/sandbox"
)

// maxHeldLines bounds the audit lines that wait to hear of their batch's cleanup.
const maxHeldLines = 10_000

// Batch implements [api.Backend].
func (b *Backend) Batch(ctx context.Context, programs iter.Seq[sandbox.Program]) iter.Seq2[sandbox.Outcome, error] {
	return func(yield func(sandbox.Outcome, error) bool) {
		lines := &batchLines{audit: b.audit}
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
	audit        *audit
	mu           sync.Mutex
	begun, ended []auditLine
	lastCode     string
}

func (l *batchLines) begin(line auditLine) {
	if l.audit.file != nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		if line.Code == l.lastCode {
			line.Code = l.lastCode // one copy of a main.py that the runs share
		}
		l.begun, l.lastCode = append(l.begun, line), line.Code
	}
}

func (l *batchLines) end(outcome sandbox.Outcome) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.begun) == 0 {
		return
	}
	line := l.begun[0]
	if l.begun = l.begun[1:]; line.end(outcome) {
		l.ended = append(l.ended, line)
	}
	if len(l.ended) > maxHeldLines {
		l.audit.write(l.ended[0])
		l.ended = l.ended[1:]
	}
}

// close writes the lines. A program that was handed over and got no outcome may have run, so it has one too.
func (l *batchLines) close(err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, line := range l.ended {
		line.CleanupSuccess = new(err == nil)
		l.audit.write(line)
	}
	for _, line := range l.begun {
		if err != nil && line.end(sandbox.Outcome{Err: err}) {
			l.audit.write(line)
		}
	}
}
