package client

import (
	"cmp"
	"context"
	"errors"
	"io"
	"iter"
	"time"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/budget"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

// Judge judges any number of programs, as [sandbox.Sandbox.Judge] does. It sends them in requests
// within the server's limits, and a test travels once for all the programs of a request.
// All text must be UTF-8.
func (c *Client) Judge(ctx context.Context, judging sandbox.Judging) iter.Seq2[sandbox.Judgement, error] {
	return func(yield func(sandbox.Judgement, error) bool) {
		j := &judge{client: c, judging: judging, yield: yield, room: budget.Of(ctx).Body()}
		err := j.run(ctx)
		if err == nil && j.unconfirmed {
			err = sandbox.ErrCleanup
		}
		if err != nil && !errors.Is(err, errStopped) {
			yield(sandbox.Judgement{}, afterLoss(j.unconfirmed, err))
		}
	}
}

// judge is one call of [Client.Judge].
type judge struct {
	client  *Client
	judging sandbox.Judging
	yield   func(sandbox.Judgement, error) bool
	room    int64 // what a gateway holds for the body, in which its tests can be loaded

	left        []sandbox.Problem // the current request's programs that have no judgement yet
	started     bool              // a judgement was yielded
	unconfirmed bool              // some container is not known to be gone
}

func (j *judge) run(ctx context.Context) error {
	requests, err := splitJudging(j.judging, j.client.config.Worker)
	if err == nil && len(requests) != 1 { // a refusal should come before anything runs, and count the problems as the caller does
		err = j.validate(ctx)
	}
	if err != nil {
		return err
	}
	for _, j.left = range requests {
		for busyTries := 0; len(j.left) > 0; busyTries++ {
			switch err := j.send(ctx); {
			case err == nil, len(j.left) == 0 && errors.Is(err, sandbox.ErrUnavailable): // only the word on cleanup was lost
			case errors.Is(err, sandbox.ErrBusy) && j.started && busyTries < maxBusyTries:
				if err := pause(ctx, min(max(api.ErrorOf(err).RetryAfter, time.Second), sandbox.MaxQueueWait)); err != nil {
					return err
				}
			default:
				return err
			}
		}
	}
	return nil
}

func (j *judge) validate(ctx context.Context) error {
	info, err := j.client.Info(ctx)
	if err != nil {
		return err
	}
	profile, err := info.Profile(j.judging.Profile)
	if err != nil {
		return err
	}
	return j.judging.Validate(profile.Profile)
}

// send makes one call for the programs that are left, and yields their judgements.
func (j *judge) send(ctx context.Context) error {
	body, err := j.encode(ctx)
	if err != nil {
		return err
	}
	defer func() { body.Close() }()
	unheard := func() any {
		if len(j.left) == 0 {
			return nil
		}
		again, err := j.encode(ctx)
		if err != nil {
			return nil // the caller hears why the last try failed
		}
		body.Close()
		body = again
		return body
	}
	var answer api.JudgeResponse
	lost, err := j.client.doRuns(ctx, call{
		route: wire.Judge, request: body, answer: &answer, onEvent: j.hear, repeatable: true, unheard: unheard, maxWait: j.judging.MaxWait,
	})
	if err == nil && len(j.left) > 0 {
		err = j.client.malformed(errIncomplete)
	}
	j.unconfirmed = j.unconfirmed || lost || (err == nil && !answer.CleanupSuccess)
	return err
}

func (j *judge) hear(event any) error {
	if event == nil {
		return nil // of a later release
	}
	heard, ok := event.(api.JudgementEvent)
	if !ok || len(j.left) == 0 || len(heard.Tests) != len(j.left[0].Tests) {
		return j.client.malformed(errors.New("it has an event that was not asked for"))
	}
	judgement, err := heard.Parse()
	if err != nil {
		return j.client.malformed(err)
	}
	if heard.Error != nil {
		judgement.Err = j.client.sanitized(heard.Error)
	}
	if j.left[0].Programs = j.left[0].Programs[1:]; len(j.left[0].Programs) == 0 {
		j.left = j.left[1:]
	}
	if j.started = true; !j.yield(judgement, nil) {
		return errStopped
	}
	return nil
}

// encode writes the request for the programs that are left, with one test in memory at a time.
// A gateway has its body's room only for that long.
func (j *judge) encode(ctx context.Context) (*budget.Spool, error) {
	account := budget.Of(ctx)
	if j.room > 0 && account.Body() == 0 {
		if err := account.RegainBody(ctx, j.room); err != nil {
			return nil, err
		}
	}
	defer account.PassedOn()
	waits, _ := api.NewExecuteRequest(sandbox.Program{MaxWait: j.judging.MaxWait}) // it has no text to refuse
	request := api.JudgeRequest{Profile: j.judging.Profile, MaxWaitMS: waits.MaxWaitMS, StreamResults: true}
	if len(j.judging.Problems) == 1 { // so that a refusal names its fields as the library does
		request.Problem = api.NewProblem(j.left[0])
		return encode(ctx, struct {
			Tests wire.Part `json:"tests"`
			api.JudgeRequest
		}{testsPart(j.left[0].Tests), request})
	}
	type problem struct {
		Tests wire.Part `json:"tests"`
		api.Problem
	}
	var problems []problem
	for _, p := range j.left {
		problems = append(problems, problem{testsPart(p.Tests), api.NewProblem(p)})
	}
	return encode(ctx, struct {
		Problems []problem `json:"problems"`
		api.JudgeRequest
	}{problems, request})
}

func testsPart(tests []sandbox.Test) wire.Part {
	return func(w io.Writer) error {
		_, _ = io.WriteString(w, "[") // a spool takes anything
		for i, test := range tests {
			if i > 0 {
				_, _ = io.WriteString(w, ",")
			}
			test, err := test.Loaded()
			if err = cmp.Or(err, wire.Write(w, api.NewTest(test))); err != nil {
				return err
			}
		}
		_, err := io.WriteString(w, "]")
		return err
	}
}
