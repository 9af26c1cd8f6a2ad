package generator

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/blast-radius-zero/brz/sandbox"
)

// Sandbox is where code runs: a *sandbox.Sandbox, or the HTTP client of one.
type Sandbox interface {
	sandbox.Runner
	Info(ctx context.Context) (sandbox.Info, error)
}

// Generator asks one model for code. It is safe for concurrent use.
type Generator struct {
	chat     *chat
	box      Sandbox
	versions *sync.Map // from a profile's name to its knownVersions
}

// New checks the config. It calls neither the model nor the sandbox.
func New(config Config, box Sandbox) (*Generator, error) {
	config, err := config.normalized()
	if err != nil {
		return nil, err
	}
	return &Generator{chat: newChat(config), box: box, versions: new(sync.Map)}, nil
}

// Model returns the id of the model that is asked for.
func (g *Generator) Model() string { return g.chat.Model }

// Generate returns code for the task without running it.
// The sandbox is used only to preview files, and to learn its packages' versions.
func (g *Generator) Generate(ctx context.Context, task Task) (Draft, error) {
	messages, files, err := g.firstMessages(ctx, task)
	if err != nil {
		return Draft{}, err
	}
	task.park()
	draft, err := g.draft(ctx, task, messages)
	draft.FileNotes = files.notes
	return draft, err
}

// Ask generates code and runs it. A run that fails goes back to the model with its verdict and
// the end of its error, until one succeeds or the attempts are spent; neither is an error.
// A reply with no code spends an attempt too. On an error, the Answer still has the attempts made so far.
//
// An attempt that has called one of the program's Tools is the last, since a repair could make the
// same calls again. If it failed, its result's Hint says so.
//
// With [Task.MaxSteps] the model works in a session instead, sees what each step gave, and ends with
// [Answer.Text]. The sandbox must then also have the methods Open and Session.
func (g *Generator) Ask(ctx context.Context, task Task) (Answer, error) {
	if task.MaxSteps != 0 {
		return g.askInSteps(ctx, task)
	}
	first, files, err := g.firstMessages(ctx, task)
	if err != nil {
		return Answer{}, err
	}
	answer := Answer{FileNotes: files.notes}
	again := restated(task, files.repeated)
	fetch := task.park()
	var draft Draft
	allowed := cmp.Or(task.MaxAttempts, defaultAttempts)
	for answer.Replies < allowed {
		messages := slices.Concat(first, repairs(answer.Attempts, again))
		if errors.Is(err, ErrNoCode) {
			messages = insisting(messages)
		}
		draft, err = g.draft(ctx, task, messages)
		answer.Replies++
		answer.Usage.add(draft.Usage)
		if errors.Is(err, ErrNoCode) && !errors.Is(err, errFiltered) {
			continue
		} else if err != nil {
			return answer, err
		}
		answer.Model, draft.FileNotes = draft.Model, files.notes
		if task.OnDraft != nil {
			task.OnDraft(draft)
		}

		program, err := fetch(ctx)
		if err != nil {
			return answer, err
		}
		program.Code = draft.Code
		calledTool := task.CalledTool
		if calledTool == nil {
			calledTool = watchTools(&program)
		}
		result, err := g.box.Run(ctx, program)
		if err != nil {
			return answer, err
		}
		last := result.Status == sandbox.StatusOK
		if !last && answer.Replies < allowed && calledTool() {
			last, result.Hint = true, strings.TrimSpace(result.Hint+" "+notRepaired)
		}
		attempt := Attempt{Number: len(answer.Attempts) + 1, Code: draft.Code, Result: result}
		if task.Brief {
			answer.Attempts = append(answer.Attempts, attempt.brief())
		} else {
			answer.Attempts = append(answer.Attempts, attempt)
		}
		if task.OnAttempt != nil {
			task.OnAttempt(attempt)
		}
		if last {
			break
		}
	}
	return answer, err
}

// firstMessages checks the task, before any token is spent on it, and words it for the model.
func (g *Generator) firstMessages(ctx context.Context, task Task) ([]message, fileTexts, error) {
	profile, err := g.profileFor(ctx, task)
	if err != nil {
		return nil, fileTexts{}, err
	}
	tools, err := describeTools(task.Program.Tools, toolsOnce)
	if err != nil {
		return nil, fileTexts{}, err
	}
	found, err := g.inspect(ctx, profile, task.Program)
	if err != nil {
		return nil, fileTexts{}, err
	}
	files := describeFiles(sizesOf(task.Program.Files), found.previews)
	return conversation(paragraphs(instructions(profile, found.versions, task.Program), tools), task, files.described), files, nil
}

// profileFor returns the task's profile, if the task is valid and within its limits.
func (g *Generator) profileFor(ctx context.Context, task Task) (sandbox.Profile, error) {
	if err := task.validate(); err != nil {
		return sandbox.Profile{}, err
	}
	info, err := g.box.Info(ctx)
	if err != nil {
		return sandbox.Profile{}, err
	}
	found, err := info.Profile(task.Program.Profile)
	if err != nil {
		return sandbox.Profile{}, err
	}
	task.Program.Code = "pass"
	return found.Profile, task.Program.Validate(found.Profile)
}

// draft gets one reply and takes its code. Even with an error, it has the usage.
func (g *Generator) draft(ctx context.Context, task Task, messages []message) (Draft, error) {
	live := &liveCode{out: task.Code}
	reply, err := g.chat.complete(ctx, messages, live.add)
	draft := Draft{Model: cmp.Or(reply.model, g.chat.Model), Usage: reply.usage}
	if err != nil {
		return draft, err
	}
	tools := names{}
	tools.add(toolNames(task.Program.Tools)...)
	if draft.Code, err = g.chat.program(reply, tools); err != nil {
		return draft, err
	}
	return draft, live.finish(draft.Code)
}
