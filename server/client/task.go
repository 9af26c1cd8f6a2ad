package client

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/blast-radius-zero/brz/generator"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

// Generate asks a gateway for code, as [generator.Generator.Generate] does.
func (c *Client) Generate(ctx context.Context, task generator.Task) (generator.Draft, error) {
	ask, err := api.NewAskRequest(task)
	if err != nil {
		return generator.Draft{}, err
	}
	var answer api.GenerateResponse
	request := api.GenerateRequest{Prompt: ask.Prompt, History: ask.History, Files: ask.Files, Profile: ask.Profile}
	err = c.do(ctx, call{route: wire.Generate, request: request, answer: &answer,
		onEvent: func(event any) error { return relayTask(task, event) }})
	if err == nil && answer.GeneratedCode == "" {
		err = c.malformed(errIncomplete)
	}
	return answer.Parse(), err
}

// Ask has a gateway generate and run code, as [generator.Generator.Ask] does.
// On an error, the Answer has the attempts made so far.
func (c *Client) Ask(ctx context.Context, task generator.Task) (answer generator.Answer, err error) {
	request, err := api.NewAskRequest(task)
	if err != nil {
		return answer, err
	}
	ctx, stopTools, err := c.serveTools(ctx, &task.Program)
	if err != nil {
		return answer, err
	}
	defer stopTools()
	var last struct {
		api.StepsResponse            // which has all the fields of an AskResponse
		Execution         struct{}   `json:"execution"` // the attempts have come as events
		Attempts          []struct{} `json:"attempts"`
	}
	var attempts []generator.Attempt
	err = c.do(ctx, call{route: wire.Ask, request: request, answer: &last, wholeExit: wantsWholeExit(ctx, task.Program),
		onEvent: func(event any) error {
			if step, ok := event.(api.Step); ok {
				event, _ = step.Parse() // it was checked as it was decoded
			}
			if attempt, ok := event.(generator.Attempt); ok {
				attempts = append(attempts, attempt)
			}
			return relayTask(task, event)
		}})
	answer, _ = last.Parse() // only an attempt can be malformed
	answer.Attempts, answer.Replies = attempts, max(last.Replies, len(attempts))
	if failure, ok := errors.AsType[*api.Error](err); ok {
		answer.Cleanup = failure.Cleanup
	}
	switch {
	case err == nil && last.Error != nil:
		err = c.sanitized(last.Error)
	case err == nil && len(attempts) == 0 && (task.MaxSteps == 0 || answer.Text == ""):
		err = c.malformed(errIncomplete)
	}
	return answer, err
}

// relayTask passes an event on to whoever the task names for it.
func relayTask(task generator.Task, event any) error {
	switch event := event.(type) {
	case api.CodeEvent:
		if event.Draft != nil && task.OnDraft != nil {
			task.OnDraft(event.Draft.Parse())
		} else if event.Draft == nil && task.Code != nil {
			if _, err := io.WriteString(task.Code, event.Text); err != nil {
				return fmt.Errorf("passing on the code: %w", err)
			}
		}
	case generator.Attempt:
		if task.OnAttempt != nil {
			task.OnAttempt(event)
		}
	}
	return relay(task.Program.Listener(), event)
}
