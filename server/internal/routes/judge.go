package routes

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/budget"
	"github.com/blast-radius-zero/brz/server/internal/httpio"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

// What a judging may hold in memory, beside its code: judgements wait for the programs before them.
const (
	judgementBytes = 8 << 10 // for each program, with its failure
	testBytes      = 256     // for each test, and for each run of one
)

func (s *Server) judge(ctx context.Context, reply *httpio.Reply, request api.JudgeRequest) (any, error) {
	keeps := !request.StreamResults
	if !keeps && !reply.Streams() {
		return nil, &sandbox.InputError{Field: "stream_results", Reason: "needs the header Accept: " + wire.EventStream}
	}
	judging, err := request.Parse()
	if err != nil {
		return nil, err
	}
	judging.MaxWait = httpio.StateOf(ctx).WaitLeft(judging.MaxWait)
	account := budget.Of(ctx)
	if err := charge(account, judging); err != nil {
		return nil, err
	}

	results, count := account.NewSpool(), 0
	keep := func(judgement api.Judgement) {
		if count > 0 {
			_, _ = io.WriteString(results, ",")
		}
		_ = wire.Write(results, judgement) // a spool takes anything
	}
	_, _ = io.WriteString(results, "[")
	var ended error
	for judgement, err := range s.config.Backend.Judge(budget.Forwarding(ctx), judging) {
		if ended = err; err != nil {
			break
		}
		event := api.JudgementEvent{Index: count, Judgement: api.NewJudgement(judgement)}
		if keeps {
			keep(event.Judgement)
		}
		if err := reply.Send(event); err != nil {
			return nil, err
		}
		count++
		account.ReleaseAnswer() // before any wait for the caller
		reply.CatchUp()
	}
	switch _, fromWorker := errors.AsType[*api.Error](ended); {
	case errors.Is(ended, errors.ErrUnsupported) && !fromWorker:
		return nil, api.Errorf(api.CodeNotConfigured, "this server's backend does not judge")
	case ended == nil, errors.Is(ended, sandbox.ErrCleanup):
	case count == 0, !keeps, ctx.Err() != nil:
		return nil, orNotConfigured(ended)
	default: // the judgements so far outlive a backend that failed midway
		for _, tests := range testCounts(judging)[count:] {
			keep(api.NewJudgement(sandbox.Judgement{Tests: slices.Repeat([]sandbox.TestResult{{Verdict: sandbox.VerdictNotJudged}}, tests), Err: ended}))
		}
	}
	_, _ = io.WriteString(results, "]")
	return struct {
		Results wire.Part `json:"results"`
		api.JudgeResponse
	}{results.CopyTo, api.JudgeResponse{CleanupSuccess: ended == nil}}, nil
}

// testCounts returns the number of tests for each program.
func testCounts(judging sandbox.Judging) (counts []int) {
	for _, problem := range judging.Problems {
		counts = append(counts, slices.Repeat([]int{len(problem.Tests)}, len(problem.Programs))...)
	}
	return counts
}

// charge counts what stays in memory for as long as the judging takes. The tests of a large body move to
// a spool, so that the body's room can go to others once the backend has begun.
func charge(account *budget.Account, judging sandbox.Judging) error {
	size := 0
	for _, problem := range judging.Problems {
		size += len(problem.Checker) + testBytes*len(problem.Tests)
		for _, code := range problem.Programs {
			size += len(code) + judgementBytes + testBytes*len(problem.Tests)
		}
	}
	if err := account.Charge(int64(size)); err != nil || account.Body() == 0 {
		return err
	}
	spool := account.NewSpool()
	for _, problem := range judging.Problems {
		for i, test := range problem.Tests {
			problem.Tests[i] = spoolTest(spool, test)
		}
	}
	return nil
}

func spoolTest(spool *budget.Spool, test sandbox.Test) sandbox.Test {
	stdin, expected := len(test.Stdin), len(test.ExpectedStdout)
	stored := spool.Add(func(w io.Writer) {
		for _, text := range []string{test.Stdin, test.ExpectedStdout, test.Code} {
			_, _ = w.Write(wire.Bytes(text))
		}
	})
	return sandbox.Test{Load: func() (sandbox.Test, error) {
		content := make([]byte, stored.Size())
		if n, err := stored.ReadAt(content, 0); n < len(content) {
			return sandbox.Test{}, api.Errorf(api.CodeUnavailable, "cannot read a test back from its temporary file: %v", err)
		}
		text := wire.Text(content)
		return sandbox.Test{Stdin: text[:stdin], ExpectedStdout: text[stdin : stdin+expected], Code: text[stdin+expected:]}, nil
	}}
}
