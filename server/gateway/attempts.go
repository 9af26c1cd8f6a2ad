package gateway

import (
	"io"

	"github.com/blast-radius-zero/brz/generator"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/budget"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

// taskBytes is what a task holds beside its body: the conversation, the model's reply, and its brief attempts.
const taskBytes = 512 << 10

// stepBytes is what each step adds to that: the start and the end of its code and output, in the conversation and in a request to the model.
const stepBytes = 48 << 10

// attempts keeps a task's results in spools until the answer, since each of ten may have the profile's limit in files.
type attempts struct {
	account *budget.Account
	spooled []spooledAttempt
	steps   []spooledStep
}

// spooledAttempt is an [api.Attempt].
type spooledAttempt struct {
	Attempt       int       `json:"attempt"`
	GeneratedCode string    `json:"generated_code"`
	Execution     wire.Part `json:"execution"`
}

func (a *attempts) spool(value any) wire.Part {
	spool := a.account.NewSpool()
	_ = wire.Write(spool, value) // a spool takes anything
	return spool.CopyTo
}

// add returns the attempt's event.
func (a *attempts) add(attempt generator.Attempt) wire.Part {
	spooled := spooledAttempt{attempt.Number, attempt.Code, a.spool(api.NewResult(attempt.Result))}
	a.account.ReleaseAnswer()
	a.spooled = append(a.spooled, spooled)
	return func(w io.Writer) error { return wire.WriteEvent(w, wire.AttemptEvent, spooled) }
}

// into returns the answer with the whole attempts in place of its brief ones.
func (a *attempts) into(answer api.AskResponse) any {
	return struct {
		GeneratedCode string           `json:"generated_code"`
		Execution     wire.Part        `json:"execution"`
		Attempts      []spooledAttempt `json:"attempts"`
		api.AskResponse
	}{answer.GeneratedCode, a.spooled[len(a.spooled)-1].Execution, a.spooled, answer}
}

// spooledStep is an [api.Step].
type spooledStep struct {
	Attempt       int       `json:"attempt"`
	GeneratedCode wire.Part `json:"generated_code"`
	Execution     wire.Part `json:"execution"`
	Text          wire.Part `json:"text,omitzero"`
	Output        string    `json:"output"`
}

// addStep is [attempts.add] for a step.
func (a *attempts) addStep(step generator.Attempt) wire.Part {
	spooled := spooledStep{Attempt: step.Number, GeneratedCode: a.spool(step.Code), Execution: a.spool(api.NewSessionResult(step.Result)), Output: step.Output}
	if step.Text != "" {
		spooled.Text = a.spool(step.Text)
	}
	a.account.ReleaseAnswer()
	a.steps = append(a.steps, spooled)
	return func(w io.Writer) error { return wire.WriteEvent(w, wire.AttemptEvent, spooled) }
}

// intoSteps is [attempts.into] for a task with steps.
func (a *attempts) intoSteps(answer api.StepsResponse) any {
	if len(a.steps) == 0 {
		return answer
	}
	last := a.steps[len(a.steps)-1]
	return struct {
		api.StepsResponse
		GeneratedCode wire.Part     `json:"generated_code"`
		Execution     wire.Part     `json:"execution"`
		Attempts      []spooledStep `json:"attempts"`
	}{answer, last.GeneratedCode, last.Execution, a.steps}
}
