// Package batchfile runs a file of programs, one JSON object a line, and writes a result line for
// each, in order and in constant memory. It can go on from the results of an interrupted run.
package batchfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"reflect"
	"sync"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

// maxWaitingBytes bounds the entries that are read and not yet written. It holds about 32,000 short
// ones, far more than any backend reads ahead, so only long expected outputs or a flood of bad lines reach it.
const maxWaitingBytes = 16 << 20

// Backend runs the programs.
type Backend interface {
	Batch(ctx context.Context, programs iter.Seq[sandbox.Program]) iter.Seq2[sandbox.Outcome, error]
	Ready(ctx context.Context) error
}

// Config sets up a [Batch].
type Config struct {
	MaxLineBytes int                              // a longer line is refused, without being held whole
	Defaults     sandbox.Program                  // for the fields that a line leaves out
	Warn         func(format string, args ...any) // hears of each line that is not run, and of ignored fields
}

// Batch is one pass over an input.
type Batch struct {
	Config
	Summary Summary // of the results written so far, those resumed from included

	// The backend reads the input in a goroutine of its own, which alone uses these.
	lines         *Lines
	known, warned []string // the fields that brz reads, and the others that it has warned of

	mutex        sync.Mutex
	waiting      []entry
	waitingBytes int
	ended        error // io.EOF, or why the input cannot be read
}

// New starts to read the input.
func New(input io.Reader, config Config) *Batch {
	return &Batch{Config: config, lines: NewLines(input, config.MaxLineBytes), known: wire.Fields(reflect.TypeFor[api.BatchRun]())}
}

// Run runs the remaining lines. Each result is one write, made as soon as those before it are.
// After an error the results so far are whole, and [Batch.Resume] can go on from them.
func (b *Batch) Run(ctx context.Context, backend Backend, results io.Writer) error {
	for b.ended == nil {
		if err := b.round(ctx, backend, results); err != nil {
			return err
		}
	}
	if errors.Is(b.ended, io.EOF) {
		return nil
	}
	return b.ended
}

// round is one call of the backend. There is a second only if the waiting entries passed their bound,
// as when a million bad lines follow a good one.
func (b *Batch) round(ctx context.Context, backend Backend, results io.Writer) error {
	for outcome, err := range backend.Batch(ctx, b.programs) {
		if _, refused := errors.AsType[*sandbox.InputError](outcome.Err); outcome.Err != nil && !refused {
			// After an interruption, or with the engine gone, every line would fail and stand in the results as done.
			err = cmp.Or(err, ctx.Err(), backend.Ready(ctx))
		}
		if err != nil {
			return err
		}
		e, found, err := b.nextSent(results)
		if !found {
			return cmp.Or(err, errors.New("there are more results than programs"))
		}
		if err := b.write(results, e, outcome); err != nil {
			return err
		}
	}
	e, found, err := b.nextSent(results)
	if found {
		return fmt.Errorf("line %d got no result", e.Line)
	}
	return cmp.Or(err, ctx.Err())
}

// programs yields those of the good lines. Every line, good or bad, joins the waiting entries.
func (b *Batch) programs(yield func(sandbox.Program) bool) {
	for full := false; !full; {
		line, err := b.lines.Next()
		var e entry
		var program sandbox.Program
		if err == nil {
			e, program = b.parse(line)
		}
		b.mutex.Lock()
		if b.ended = err; err == nil {
			b.waiting, b.waitingBytes = append(b.waiting, e), b.waitingBytes+e.size()
		}
		full = b.waitingBytes > maxWaitingBytes
		b.mutex.Unlock()
		if err != nil || e.err == nil && !yield(program) {
			return
		}
	}
}

// nextSent removes the oldest entry that went to the backend, after writing the results of the bad lines before it.
func (b *Batch) nextSent(results io.Writer) (e entry, found bool, err error) {
	for err == nil {
		if e, found = b.pop(); !found || e.err == nil {
			return e, found, nil
		}
		err = b.write(results, e, sandbox.Outcome{Err: e.err})
	}
	return e, false, err
}

func (b *Batch) pop() (e entry, found bool) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if len(b.waiting) == 0 {
		return e, false
	}
	e, b.waiting[0] = b.waiting[0], entry{}
	b.waiting, b.waitingBytes = b.waiting[1:], b.waitingBytes-e.size()
	return e, true
}

func (b *Batch) write(results io.Writer, e entry, outcome sandbox.Outcome) error {
	if outcome.Err != nil {
		b.Warn("line %d was not run: %v", e.Line, outcome.Err)
	}
	result := api.NewBatchResult(outcome, e.expected)
	line, err := wire.Encode(record{e.origin, result})
	if err != nil {
		return err
	}
	if _, err := results.Write(append(line, '\n')); err != nil {
		return err
	}
	b.Summary.add(result)
	return nil
}
