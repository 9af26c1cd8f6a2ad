package client

import (
	"context"
	"net/http"

	"github.com/blast-radius-zero/brz/generator"
	"github.com/blast-radius-zero/brz/server/api"
)

// Generate asks a gateway for code, as [generator.Generator.Generate] does.
func (c *Client) Generate(ctx context.Context, task generator.Task) (generator.Draft, error) {
	ask, err := api.NewAskRequest(task)
	if err != nil {
		return generator.Draft{}, err
	}
	var answer api.GenerateResponse
	request := api.GenerateRequest{Prompt: ask.Prompt, History: ask.History, Files: ask.Files, Profile: ask.Profile}
	err = c.do(ctx, call{method: http.MethodPost, path: "/v1/generate", request: request, answer: &answer,
		onEvent: func(name string, data []byte) error {
			if name != "code" {
				return nil
			}
			return c.relayCode(task, data)
		}})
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
	var last struct { // the attempts have come as events
		Model string     `json:"model"`
		Usage api.Usage  `json:"usage"`
		Error *api.Error `json:"error"`
	}
	err = c.do(ctx, call{method: http.MethodPost, path: "/v1/ask", request: request, answer: &last,
		onEvent: func(name string, data []byte) error {
			switch name {
			case "code":
				return c.relayCode(task, data)
			case "attempt":
				attempt, err := parse[api.Attempt](c, data)
				if err != nil {
					return err
				}
				if answer.Attempts = append(answer.Attempts, attempt); task.OnAttempt != nil {
					task.OnAttempt(attempt)
				}
				return nil
			default:
				return c.relay(task.Program, name, data)
			}
		}})
	answer.Model, answer.Usage = last.Model, generator.Usage(last.Usage)
	switch {
	case err == nil && last.Error != nil:
		err = c.believed(last.Error)
	case err == nil && len(answer.Attempts) == 0:
		err = c.malformed(errIncomplete)
	}
	return answer, err
}

func (c *Client) relayCode(task generator.Task, data []byte) error {
	var event api.CodeEvent
	if err := c.decode(data, &event); err != nil {
		return err
	}
	if event.Draft == nil {
		return c.writeText(task.Code, data)
	}
	if task.OnDraft != nil {
		task.OnDraft(event.Draft.Parse())
	}
	return nil
}
