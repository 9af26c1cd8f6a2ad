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

// attempts keeps a task's results in spools until the answer, since each of ten may have the profile's limit in files.
type attempts struct {
	account *budget.Account
	spooled []spooledAttempt
}

// spooledAttempt is an [api.Attempt].
type spooledAttempt struct {
	Attempt       int       `json:"attempt"`
	GeneratedCode string    `json:"generated_code"`
	Execution     wire.Part `json:"execution"`
}

// add returns the attempt's event.
func (a *attempts) add(attempt generator.Attempt) wire.Part {
	spool := a.account.NewSpool()
	_ = wire.Write(spool, api.NewResult(attempt.Result)) // a spool takes anything
	a.account.ReleaseAnswer()
	spooled := spooledAttempt{attempt.Number, attempt.Code, spool.CopyTo}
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
