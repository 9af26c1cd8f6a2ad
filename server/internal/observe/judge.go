package observe

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"iter"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

// judgeLine is what the audit line of a judged run adds.
type judgeLine struct {
	Test       int             `json:"test"`
	TestSHA256 string          `json:"test_sha256,omitzero"` // of the test's code, which ran too
	TestCode   string          `json:"test_code,omitzero"`
	Verdict    sandbox.Verdict `json:"verdict"`
}

// Judge implements [sandbox.Judge]. A program's lines are written before its judgement is yielded, as in [Backend.Batch].
func (b *Backend) Judge(ctx context.Context, judging sandbox.Judging) iter.Seq2[sandbox.Judgement, error] {
	return func(yield func(sandbox.Judgement, error) bool) {
		lines := newJudgeLines(b.audit, judging)
		var ended error
		defer func() { lines.close(ctx, ended) }()
		for judgement, err := range sandbox.JudgeOf(b.Backend).Judge(ctx, judging) {
			switch ended = recorded(ctx, err); {
			case err == nil:
				b.Metrics.judgement(judgement)
				lines.write(ctx, judgement)
			case errors.Is(err, sandbox.ErrCleanup):
				b.Metrics.unconfirmed.Inc()
			default:
				b.Metrics.run("judge", sandbox.Outcome{Err: ended})
			}
			if !yield(judgement, err) {
				if ended == nil {
					ended = context.Canceled
				}
				return
			}
		}
	}
}

func (m *Metrics) judgement(judgement sandbox.Judgement) {
	for _, test := range judgement.Tests {
		if m.verdicts.WithLabelValues(string(test.Verdict)).Inc(); test.Run.Status != "" {
			m.run("judge", outcomeOf(test.Run))
		}
		for _, run := range test.CheckerRuns {
			m.run("checker", outcomeOf(run))
		}
	}
	if judgement.Err != nil {
		m.run("judge", sandbox.Outcome{Err: judgement.Err})
	}
}

func outcomeOf(run sandbox.RunSummary) sandbox.Outcome {
	return sandbox.Outcome{Result: sandbox.Result{Status: run.Status, Duration: run.Duration, Queued: run.Queued, Container: run.Container, Image: run.Image}}
}

// judgeLines writes a line for each run of a judging. Each text of code is in the first line that has its hash, and in no other.
type judgeLines struct {
	batchLines
	waiting []judgedProgram // those with no judgement yet
	shown   map[string]bool // the hashes whose code has been written
}

type judgedProgram struct {
	code       string
	problem    *sandbox.Problem
	testHashes []string // "" for a test that has no code
}

func newJudgeLines(audit *audit, judging sandbox.Judging) *judgeLines {
	lines := &judgeLines{batchLines: batchLines{audit: audit, id: rand.Text()}, shown: map[string]bool{}}
	if audit.file == nil {
		return lines
	}
	for i, problem := range judging.Problems {
		hashes := make([]string, len(problem.Tests))
		for i, test := range problem.Tests {
			if test, _ := test.Loaded(); test.Code != "" { // the backend reports a test that does not load
				sum := sha256.Sum256(wire.Bytes(test.Code))
				hashes[i] = hex.EncodeToString(sum[:])
			}
		}
		for _, code := range problem.Programs {
			lines.waiting = append(lines.waiting, judgedProgram{code, &judging.Problems[i], hashes})
		}
	}
	return lines
}

func (l *judgeLines) write(ctx context.Context, judgement sandbox.Judgement) {
	if len(l.waiting) == 0 {
		return
	}
	program := l.waiting[0]
	l.waiting = l.waiting[1:]
	line := l.audit.begin(ctx, "judge", sandbox.Program{Code: program.code})
	checker := l.audit.begin(ctx, "checker", sandbox.Program{Code: program.problem.Checker})
	for i, test := range judgement.Tests[:min(len(judgement.Tests), len(program.testHashes))] {
		if test.Verdict == sandbox.VerdictSkipped {
			continue
		}
		line.judgeLine = &judgeLine{Test: i, TestSHA256: program.testHashes[i], Verdict: test.Verdict}
		if l.audit.withCode && line.TestSHA256 != "" && l.isNew(line.TestSHA256) {
			loaded, _ := program.problem.Tests[i].Loaded() // it has loaded before
			line.TestCode = loaded.Code
		}
		if test.Run.Status == "" {
			l.add(line, sandbox.Outcome{Err: judgement.Err})
			continue
		}
		l.add(line, outcomeOf(test.Run))
		checker.judgeLine = &judgeLine{Test: i, Verdict: test.Verdict}
		for _, run := range test.CheckerRuns {
			l.add(checker, outcomeOf(run))
		}
	}
}

func (l *judgeLines) add(line auditLine, outcome sandbox.Outcome) {
	if line.Batch = l.id; !l.isNew(line.CodeSHA256) {
		line.Code = ""
	}
	l.batchLines.write(begunLine{auditLine: line}, outcome)
}

func (l *judgeLines) isNew(hash string) bool {
	isNew := !l.shown[hash]
	l.shown[hash] = true
	return isNew
}

// close records the cleanup. A program with no judgement may have run, so it has a line too, unless nothing began.
func (l *judgeLines) close(ctx context.Context, err error) {
	if err != nil && !errors.Is(err, errors.ErrUnsupported) {
		if l.written != nil && refused(err) {
			err = errors.Join(err, wire.ErrLostTry) // some had begun, whatever the error says
		}
		for _, program := range l.waiting {
			l.add(l.audit.begin(ctx, "judge", sandbox.Program{Code: program.code}), sandbox.Outcome{Err: err})
		}
	}
	l.batchLines.close(err)
}
