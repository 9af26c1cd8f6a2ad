package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
)

type runArguments struct {
	Code    string     `json:"code,omitzero" doc:"The program. Use print() for what you want to see."`
	Command string     `json:"command,omitzero" doc:"A Bash command line, in place of code. In a session it sees the files and leaves the variables alone."`
	Files   []api.File `json:"files,omitzero" doc:"Files to put in the current folder first."`
	// Env is a list because Gemini refuses the schema of a map. An object is understood too.
	Env     []string `json:"env,omitzero" doc:"Environment variables, each as NAME=value. A session keeps those of its first call; a later call's are for that call alone."`
	Profile string   `json:"profile,omitzero" doc:"The packages and limits to run with. A session keeps the one that it started with."`
	Session string   `json:"session,omitzero" doc:"Keeps variables and files between calls, and shows the last expression's value, as a notebook does. Pass \"new\" to start one, and after that the id that comes back."`
}

func (a runArguments) program() (sandbox.Program, error) {
	if a.Code == "" && a.Command == "" && (a.Session == "" || len(a.Files) == 0) {
		return sandbox.Program{}, errors.New("code: is missing; give the Python to run")
	}
	input := api.Input{Files: a.Files, Profile: a.Profile, Env: map[string]string{}}
	for _, variable := range a.Env {
		name, value, found := strings.Cut(variable, "=")
		if !found {
			return sandbox.Program{}, fmt.Errorf("env: %.60q must have the form NAME=value", variable)
		}
		input.Env[name] = value
	}
	return api.Program{Code: a.Code, Command: a.Command, Input: input}.Parse()
}

// run is one call of run_python. Each try decodes the arguments afresh, so that no file stays in memory while it runs.
type run struct {
	*tools
	placement
	call *call

	target  found           // the session, if there is one
	unknown map[string]bool // the fields that a server of an earlier release has refused
}

func (t *tools) runPython(ctx context.Context, call *call) (*sdk.CallToolResult, error) {
	r := &run{tools: t, call: call, unknown: map[string]bool{}}
	for {
		result, err := r.try(ctx)
		if err == nil {
			return t.report(ctx, result, r.placement)
		}
		if !r.again(ctx, err) {
			return nil, r.explain(ctx, err)
		}
	}
}

func (r *run) try(ctx context.Context) (sandbox.Result, error) {
	runner, program, err := r.prepare(ctx)
	if err != nil {
		return sandbox.Result{}, err
	}
	return runner.Run(r.call.forwarding(ctx), program)
}

func (r *run) prepare(ctx context.Context) (_ sandbox.Runner, program sandbox.Program, err error) {
	arguments, err := decode[runArguments](ctx, r.call)
	if err != nil {
		return nil, program, err
	}
	if program, err = arguments.program(); err != nil {
		return nil, program, err
	}
	backend, err := r.backend(ctx)
	if err != nil {
		return nil, program, err
	}
	if program.Code != "" {
		if program.Tools, err = r.functions.get(ctx); err != nil {
			return nil, program, err
		}
	}
	program.Profile, program.TruncateOutput = cmp.Or(program.Profile, r.profile), !r.unknown["truncate_output"]
	if arguments.Session == "" {
		r.script = program.Code != ""
		r.leftOut, err = r.addUserFiles(ctx, backend, &program, false)
		return backend, program, err
	}
	if r.target.Session == nil {
		options := sandbox.SessionOptions{Profile: program.Profile, Env: program.Env}
		if r.target, err = r.sessions.obtain(ctx, backend, arguments.Session, options); err != nil {
			return nil, program, err
		}
		r.session, r.fresh = r.target.ID(), r.target.fresh
	}
	if r.fresh {
		program.Env = nil // the session has them
		r.leftOut, err = r.addUserFiles(ctx, backend, &program, true)
	}
	if program.Profile = arguments.Profile; r.fresh || r.unknown["profile"] { // the sandbox refuses one that is not the session's
		program.Profile = ""
	}
	return r.target, program, err
}

// again reports whether nothing ran, and another try can do better.
func (r *run) again(ctx context.Context, err error) bool {
	if errors.Is(err, sandbox.ErrNoSession) && r.target.doubtful { // the name starts a new one
		r.sessions.forget(ctx, r.session)
		r.target = found{}
		return true
	}
	refusal, refused := errors.AsType[*sandbox.InputError](err)
	if !refused || !strings.HasPrefix(refusal.Reason, "unknown field") || r.unknown[refusal.Field] {
		return false
	}
	r.unknown[refusal.Field] = true
	return refusal.Field == "profile" || refusal.Field == "truncate_output"
}

// explain lets go of a session that the model cannot go on in, and says what to do in the terms of this tool.
func (r *run) explain(ctx context.Context, err error) error {
	refusal, refused := errors.AsType[*sandbox.InputError](err)
	switch {
	case r.target.Session == nil:
	case errors.Is(err, sandbox.ErrNoSession):
		r.sessions.forget(ctx, r.session)
		return fmt.Errorf("%w (pass %q as session)", err, newSession)
	case errors.Is(err, sandbox.ErrUnavailable) && r.target.doubtful: // its worker is gone, so let the name start afresh
		r.sessions.forget(ctx, r.session)
	case r.fresh: // the model has no id to close it by
		return errors.Join(err, r.sessions.close(context.WithoutCancel(ctx), r.target))
	case refused && refusal.Field == "profile":
		return fmt.Errorf("%w. Nothing ran. Pass %q as session with that profile, and define your variables again; "+
			"or leave out profile to go on in this session", err, newSession)
	}
	return err
}
