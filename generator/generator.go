package generator

import (
	"cmp"
	"context"
	"slices"

	"github.com/blast-radius-zero/brz/sandbox"
)

// Sandbox is where code runs: a *sandbox.Sandbox, or the HTTP client of one.
type Sandbox interface {
	sandbox.Runner
	Info(ctx context.Context) (sandbox.Info, error)
}

// Generator asks one model for code. It is safe for concurrent use.
type Generator struct {
	chat *chat
	box  Sandbox
}

// New checks the config. It calls neither the model nor the sandbox.
func New(config Config, box Sandbox) (*Generator, error) {
	config, err := config.normalized()
	if err != nil {
		return nil, err
	}
	return &Generator{chat: newChat(config), box: box}, nil
}

// Model returns the id of the model that is asked for.
func (g *Generator) Model() string { return g.chat.Model }

// Generate returns code for the task without running it. The sandbox is used only to preview files.
func (g *Generator) Generate(ctx context.Context, task Task) (Draft, error) {
	messages, err := g.firstMessages(ctx, task)
	if err != nil {
		return Draft{}, err
	}
	return g.draft(ctx, task, messages)
}

// Ask generates code and runs it. A run that fails goes back to the model with its verdict and
// the end of its error, until one succeeds or the attempts are spent; neither is an error.
// On an error, the Answer still has the attempts made so far.
func (g *Generator) Ask(ctx context.Context, task Task) (Answer, error) {
	var answer Answer
	messages, err := g.firstMessages(ctx, task)
	if err != nil {
		return answer, err
	}
	for number := 1; number <= cmp.Or(task.MaxAttempts, defaultAttempts); number++ {
		draft, err := g.draft(ctx, task, slices.Concat(messages, repairs(answer.Attempts)))
		answer.Usage.add(draft.Usage)
		if err != nil {
			return answer, err
		}
		answer.Model = draft.Model
		if task.OnDraft != nil {
			task.OnDraft(draft)
		}

		program := task.Program
		program.Code = draft.Code
		result, err := g.box.Run(ctx, program)
		if err != nil {
			return answer, err
		}
		attempt := Attempt{Number: number, Code: draft.Code, Result: result}
		if task.Brief {
			answer.Attempts = append(answer.Attempts, attempt.brief())
		} else {
			answer.Attempts = append(answer.Attempts, attempt)
		}
		if task.OnAttempt != nil {
			task.OnAttempt(attempt)
		}
		if answer.Attempts[number-1].Result.Status == sandbox.StatusOK {
			break
		}
	}
	return answer, nil
}

// firstMessages checks the task, before any token is spent on it, and words it for the model.
func (g *Generator) firstMessages(ctx context.Context, task Task) ([]message, error) {
	if err := task.validate(); err != nil {
		return nil, err
	}
	info, err := g.box.Info(ctx)
	if err != nil {
		return nil, err
	}
	found, err := info.Profile(task.Program.Profile)
	if err != nil {
		return nil, err
	}
	profile, program := found.Profile, task.Program
	program.Code = "pass"
	if err := program.Validate(profile); err != nil {
		return nil, err
	}
	files, err := g.describeFiles(ctx, profile, program)
	if err != nil {
		return nil, err
	}
	return conversation(profile, task, files), nil
}

// draft gets one reply and takes its code. Even with an error, it has the usage.
func (g *Generator) draft(ctx context.Context, task Task, messages []message) (Draft, error) {
	live := &liveCode{out: task.Code}
	reply, err := g.chat.complete(ctx, messages, live.add)
	draft := Draft{Model: cmp.Or(reply.model, g.chat.Model), Usage: reply.usage}
	if err != nil {
		return draft, err
	}
	if draft.Code, err = g.chat.program(reply); err != nil {
		return draft, err
	}
	return draft, live.finish(draft.Code)
}
