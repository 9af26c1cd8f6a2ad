package api

import (
	"github.com/blast-radius-zero/brz/generator"
)

// Turn is an earlier task of the same thread.
type Turn struct {
	Prompt string `json:"prompt" schema:"optional"`
	Code   string `json:"code" schema:"optional"`
	Output string `json:"output" schema:"optional"`
	Answer string `json:"answer,omitzero" doc:"A task with steps has a turn for each: the first has the prompt, and the last the answer."`
}

// Usage counts a model's tokens.
type Usage struct {
	PromptTokens     int `json:"prompt_tokens"`
	CompletionTokens int `json:"completion_tokens"`
	TotalTokens      int `json:"total_tokens"`
}

// GenerateRequest is the body of POST /v1/generate.
type GenerateRequest struct {
	Prompt  string `json:"prompt" schema:"min=1" doc:"The task, up to 32 KiB."`
	History []Turn `json:"history,omitempty" schema:"max=100" doc:"Earlier turns, oldest first."`
	Files   []File `json:"files,omitempty" schema:"max=1001" doc:"The model is told their names and how they begin."`
	Profile string `json:"profile,omitzero" doc:"One of those in /v1/info; the first if not given."`
}

// Parse decodes the task.
func (r GenerateRequest) Parse() (generator.Task, error) {
	return AskRequest{Prompt: r.Prompt, History: r.History, Input: Input{Files: r.Files, Profile: r.Profile}}.Parse()
}

// GenerateResponse answers POST /v1/generate.
type GenerateResponse struct {
	GeneratedCode string `json:"generated_code"`
	Model         string `json:"model"`
	Usage         Usage  `json:"usage"`
	FileNotes     string `json:"file_notes,omitzero" doc:"For the person, one to a line: what the model's code for reading the files leaves out, changes or guesses."`
}

// NewGenerateResponse encodes a draft.
func NewGenerateResponse(d generator.Draft) GenerateResponse {
	return GenerateResponse{d.Code, d.Model, Usage(d.Usage), d.FileNotes}
}

// Parse decodes the draft.
func (r GenerateResponse) Parse() generator.Draft {
	return generator.Draft{Code: r.GeneratedCode, Model: r.Model, Usage: generator.Usage(r.Usage), FileNotes: r.FileNotes}
}

// CodeEvent is the data of a code event: a piece of the preview or, just before an attempt runs, its final code.
type CodeEvent struct {
	Text  string            `json:"text" doc:"A piece of a preview."`
	Draft *GenerateResponse `json:"draft,omitzero" doc:"The code that is about to run."`
}

// AskRequest is the body of POST /v1/ask.
type AskRequest struct {
	Prompt      string `json:"prompt" schema:"min=1" doc:"The task, up to 32 KiB."`
	History     []Turn `json:"history,omitempty" schema:"max=100" doc:"Earlier turns, oldest first."`
	MaxAttempts *Whole `json:"max_attempts,omitzero" schema:"min=1,max=10,default=3"`
	MaxSteps    *Whole `json:"max_steps,omitzero" schema:"min=1,max=20" doc:"In place of max_attempts: the model works in a session, sees each step's output, and ends with an answer."`
	Session     string `json:"session,omitzero" doc:"With max_steps: work in this session, and leave it open."`
	Input
	Waits
}

// NewAskRequest encodes a task. Its errors are those of [NewExecuteRequest].
func NewAskRequest(task generator.Task) (AskRequest, error) {
	run, err := NewExecuteRequest(task.Program)
	request := AskRequest{Prompt: task.Prompt, MaxAttempts: optional(Whole(task.MaxAttempts)), Input: run.Input, Waits: run.Waits}
	request.MaxSteps, request.Session = optional(Whole(task.MaxSteps)), task.Session
	for _, turn := range task.History {
		request.History = append(request.History, Turn(turn))
	}
	return request, err
}

// Parse decodes the task.
func (r AskRequest) Parse() (task generator.Task, err error) {
	task = generator.Task{Prompt: r.Prompt, MaxAttempts: int(orZero(r.MaxAttempts)), MaxSteps: int(orZero(r.MaxSteps)), Session: r.Session}
	if r.MaxSteps != nil && *r.MaxSteps < 1 {
		return task, invalid("max_steps", "must be from 1 to %d; leave it out for one program", generator.MaxSteps)
	}
	if r.MaxAttempts != nil && *r.MaxAttempts < 1 {
		return task, invalid("max_attempts", "must be 1 or more; leave it out for the default")
	}
	for _, turn := range r.History {
		task.History = append(task.History, generator.Turn(turn))
	}
	task.Program, err = ExecuteRequest{Program{Input: r.Input}, r.Waits}.Parse()
	return task, err
}

// Attempt is one round of generating and running.
type Attempt struct {
	Attempt       int    `json:"attempt" schema:"min=1"`
	GeneratedCode string `json:"generated_code"`
	Execution     Result `json:"execution"`
}

// NewAttempt encodes an attempt.
func NewAttempt(a generator.Attempt) Attempt { return Attempt{a.Number, a.Code, NewResult(a.Result)} }

// Parse decodes the attempt as [Result.Parse] does.
func (a Attempt) Parse() (generator.Attempt, error) {
	result, err := a.Execution.Parse()
	return generator.Attempt{Number: a.Attempt, Code: a.GeneratedCode, Result: result}, err
}

// AskResponse answers POST /v1/ask without max_steps.
type AskResponse struct {
	GeneratedCode string    `json:"generated_code" doc:"The last attempt's."`
	Execution     Result    `json:"execution" doc:"The last attempt's."`
	Attempts      []Attempt `json:"attempts" schema:"min=1"`
	Model         string    `json:"model"`
	Usage         Usage     `json:"usage"`
	Replies       int       `json:"replies,omitzero" doc:"How often the model was asked, if that is more than the attempts: a reply may have no code."`
	FileNotes     string    `json:"file_notes,omitzero" doc:"As from /v1/generate."`
	Error         *Error    `json:"error,omitzero" doc:"Why no further attempt could be made."`
}

// NewAskResponse encodes what [generator.Generator.Ask] returned.
func NewAskResponse(answer generator.Answer, err error) AskResponse {
	response := AskResponse{Model: answer.Model, Usage: Usage(answer.Usage), FileNotes: answer.FileNotes}
	if answer.Replies > len(answer.Attempts) {
		response.Replies = answer.Replies
	}
	for _, attempt := range answer.Attempts {
		last := NewAttempt(attempt)
		response.GeneratedCode, response.Execution = last.GeneratedCode, last.Execution
		response.Attempts = append(response.Attempts, last)
	}
	if err != nil {
		response.Error = ErrorOf(err)
	}
	return response
}
