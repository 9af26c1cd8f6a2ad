package gateway

import (
	"context"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/blast-radius-zero/brz/generator"
	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/budget"
	"github.com/blast-radius-zero/brz/server/internal/httpio"
	"github.com/blast-radius-zero/brz/server/internal/observe"
	"github.com/blast-radius-zero/brz/server/internal/routes"
)

// model serves the routes that call one.
type model struct {
	generator *generator.Generator
	metrics   *observe.Metrics
	callers   callers
	routes    *routes.Server
}

func (m model) name() string {
	if m.generator == nil {
		return ""
	}
	return m.generator.Model()
}

func (m model) allowance(ctx context.Context) *allowance {
	return m.callers.byName[sandbox.Caller(ctx)].tasks
}

func (m model) limited(next http.Handler) http.Handler {
	if m.generator == nil {
		return orNotConfigured(nil, "no model is set up: set VULTR_INFERENCE_API_KEY, or BRZ_INFERENCE_URL and BRZ_MODEL, "+
			"on the gateway; /v1/execute works without one")
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := budget.Of(r.Context()).Charge(taskBytes); err != nil {
			httpio.WriteError(w, r, err)
			return
		}
		tasks := m.allowance(r.Context())
		if err := tasks.enter(); err != nil {
			httpio.WriteError(w, r, err)
			return
		}
		defer tasks.leave()
		next.ServeHTTP(w, r)
	})
}

func codeEvent(text string) any { return api.CodeEvent{Text: text} }

func (m model) generate(ctx context.Context, reply *httpio.Reply, request api.GenerateRequest) (any, error) {
	task, err := request.Parse()
	if err != nil {
		return nil, err
	}
	task.Code = reply.Writer(codeEvent)
	task.Park = func() func(context.Context) (sandbox.Program, error) {
		budget.Of(ctx).TrimBody(0)
		return nil // nothing is run
	}
	began := time.Now()
	draft, err := m.generator.Generate(observe.WithTask(ctx, task.Prompt), task)
	if m.metrics.Tokens(draft.Usage); err == nil {
		m.metrics.Stage("generate", time.Since(began))
	}
	return api.NewGenerateResponse(draft), err
}

// parker keeps a task's input in a spool while the model writes. Each attempt has it in memory until that is passed on.
func parker(ctx context.Context, input api.Input) func() func(context.Context) (sandbox.Program, error) {
	return func() func(context.Context) (sandbox.Program, error) {
		fetch := httpio.Park(ctx, api.Program{Input: input})
		budget.Of(ctx).Forward()
		budget.Of(ctx).ReleaseAnswer() // that of the previews
		return func(ctx context.Context) (sandbox.Program, error) {
			program, err := fetch(ctx)
			if err != nil {
				return sandbox.Program{}, err
			}
			return program.Parse()
		}
	}
}

// stdinParker is [parker] for a task with steps, whose session keeps the files.
func stdinParker(ctx context.Context, text, base64 string) func() func(context.Context) (sandbox.Program, error) {
	park, size := parker(ctx, api.Input{Stdin: text, StdinBase64: base64}), len(text)+len(base64)
	return func() func(context.Context) (sandbox.Program, error) {
		budget.Of(ctx).TrimBody(int64(size))
		return park()
	}
}

// noteCalls returns a function that says whether the program's OnEvent has heard a tool call since the last time.
func noteCalls(program *sandbox.Program) (called func() bool) {
	var heard atomic.Bool
	if send := program.OnEvent; send != nil {
		program.OnEvent = func(event sandbox.Event) error {
			if _, isCall := event.(sandbox.ToolCallEvent); isCall {
				heard.Store(true)
			}
			return send(event)
		}
	}
	return func() bool { return heard.Swap(false) }
}

func (m model) ask(ctx context.Context, reply *httpio.Reply, request api.AskRequest) (any, error) {
	task, err := request.Parse()
	if err != nil {
		return nil, err
	}
	began := time.Now()
	task.Code, task.Program = reply.Writer(codeEvent), routes.Streaming(ctx, reply, task.Program)
	task.CalledTool = noteCalls(&task.Program) // beneath the check of their arguments
	if ctx, err = m.routes.OfferTools(ctx, reply, &task.Program); err != nil {
		return nil, err
	}
	task.OnDraft = func(draft generator.Draft) {
		m.metrics.Stage("generate", time.Since(began))
		_ = reply.Send(api.CodeEvent{Draft: new(api.NewGenerateResponse(draft))}) // a failure ends the task's context
	}
	made := attempts{account: budget.Of(ctx)}
	task.Brief, task.Park = true, parker(ctx, request.Input)
	add, inSteps := made.add, task.MaxSteps > 0
	if inSteps {
		if err := made.account.Charge(stepBytes * int64(min(task.MaxSteps, generator.MaxSteps))); err != nil {
			return nil, err
		}
		add, task.Park = made.addStep, stdinParker(ctx, request.Stdin, request.StdinBase64)
	}
	task.OnAttempt = func(attempt generator.Attempt) {
		began = time.Now()
		_ = reply.SendPart(add(attempt))
	}
	answer, err := m.generator.Ask(observe.WithTask(sandbox.WithOnStart(ctx, made.account.PassedOn), task.Prompt), task)
	m.metrics.Tokens(answer.Usage)
	for range answer.Replies - 1 {
		m.allowance(ctx).charge()
	}
	if err != nil && (len(answer.Attempts) == 0 || ctx.Err() != nil) {
		return nil, withCleanup(err, answer.Cleanup)
	}
	if inSteps {
		return made.intoSteps(api.NewStepsResponse(answer, err)), nil
	}
	return made.into(api.NewAskResponse(answer, err)), nil
}

// withCleanup makes an error report the removal of its task's session, if that had one.
func withCleanup(err error, cleanup sandbox.Cleanup) error {
	if cleanup == sandbox.CleanupUnchecked {
		return err
	}
	failure := *api.ErrorOf(err)
	failure.Cleanup = cleanup
	return &failure
}
