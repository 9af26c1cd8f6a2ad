package api

import (
	"github.com/blast-radius-zero/brz/generator"
	"github.com/blast-radius-zero/brz/sandbox"
)

// Step is an [Attempt] of a task with max_steps.
type Step struct {
	Attempt       int           `json:"attempt" schema:"min=1"`
	GeneratedCode string        `json:"generated_code"`
	Execution     SessionResult `json:"execution"`
	Text          string        `json:"text,omitzero" doc:"The model's words before the code."`
	Output        string        `json:"output" doc:"What the model was shown of the result. Send it back in history."`
}

// NewStep encodes a step.
func NewStep(a generator.Attempt) Step {
	return Step{a.Number, a.Code, NewSessionResult(a.Result), a.Text, a.Output}
}

// Parse decodes the step as [Result.Parse] does.
func (s Step) Parse() (generator.Attempt, error) {
	result, err := s.Execution.Parse()
	return generator.Attempt{Number: s.Attempt, Code: s.GeneratedCode, Result: result, Text: s.Text, Output: s.Output}, err
}

// stepEvent is the data of an attempt event. Only a step has an output.
type stepEvent struct {
	Step
	Output *string `json:"output" schema:"notnull" doc:"What the model was shown of the result."`
}

func (data stepEvent) parse() (any, error) {
	attempt, err := data.Parse()
	if data.Output == nil {
		return attempt, err
	}
	data.Step.Output = *data.Output
	return data.Step, err
}

// StepsResponse answers POST /v1/ask with max_steps.
type StepsResponse struct {
	Answer         string         `json:"answer" doc:"The model's last words, as Markdown. Empty if it gave none."`
	Computed       bool           `json:"computed" doc:"A step of this task ended with the status ok."`
	Warning        string         `json:"warning,omitzero" doc:"Show it with the answer: nothing ran or printed, the last step failed, the model had not finished, or it gives figures that no step printed."`
	OutOfSteps     bool           `json:"out_of_steps" doc:"The model's last reply had code, which was not run."`
	StateLost      bool           `json:"state_lost" doc:"The session lost its variables during the task, or since its last call."`
	CleanupSuccess *bool          `json:"cleanup_success" doc:"Whether the engine answered that the task's own session is gone; null with session."`
	GeneratedCode  string         `json:"generated_code" doc:"The last step's, or empty."`
	Execution      *SessionResult `json:"execution" doc:"The last step's, or null."`
	Attempts       []Step         `json:"attempts" doc:"The steps. There may be none."`
	Model          string         `json:"model"`
	Usage          Usage          `json:"usage"`
	Replies        int            `json:"replies" doc:"How often the model was asked."`
	FileNotes      string         `json:"file_notes,omitzero" doc:"As from /v1/generate."`
	Error          *Error         `json:"error,omitzero" doc:"Why the task ended after these steps, with no answer."`
}

// NewStepsResponse encodes what [generator.Generator.Ask] returned for a task with MaxSteps.
func NewStepsResponse(answer generator.Answer, err error) StepsResponse {
	response := StepsResponse{
		Answer: answer.Text, Computed: answer.Computed, Warning: answer.Warning, OutOfSteps: answer.OutOfSteps, StateLost: answer.StateLost,
		CleanupSuccess: cleanupSuccess(answer.Cleanup), Model: answer.Model, Usage: Usage(answer.Usage), Replies: answer.Replies, FileNotes: answer.FileNotes,
	}
	for _, attempt := range answer.Attempts {
		last := NewStep(attempt)
		response.GeneratedCode, response.Execution = last.GeneratedCode, &last.Execution
		response.Attempts = append(response.Attempts, last)
	}
	if err != nil {
		response.Error = ErrorOf(err)
	}
	return response
}

// Parse decodes all but the Error.
func (r StepsResponse) Parse() (generator.Answer, error) {
	answer := generator.Answer{
		Text: r.Answer, Computed: r.Computed, Warning: r.Warning, OutOfSteps: r.OutOfSteps, StateLost: r.StateLost,
		Cleanup: parseCleanup(r.CleanupSuccess), Model: r.Model, Usage: generator.Usage(r.Usage), Replies: r.Replies, FileNotes: r.FileNotes,
	}
	for _, step := range r.Attempts {
		attempt, err := step.Parse()
		if err != nil {
			return answer, err
		}
		answer.Attempts = append(answer.Attempts, attempt)
	}
	return answer, nil
}

func cleanupSuccess(cleanup sandbox.Cleanup) *bool {
	if cleanup == sandbox.CleanupUnchecked {
		return nil
	}
	return new(cleanup == sandbox.CleanupConfirmed)
}

func parseCleanup(success *bool) sandbox.Cleanup {
	switch {
	case success == nil:
		return sandbox.CleanupUnchecked
	case *success:
		return sandbox.CleanupConfirmed
	}
	return sandbox.CleanupFailed
}
