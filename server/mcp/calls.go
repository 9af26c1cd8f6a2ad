package mcp

import (
	"context"
	"errors"
	"fmt"
	"slices"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

// handle decodes a call's arguments, and turns any error into a result that the model gets to read.
func handle[Arguments any](call func(context.Context, Arguments) (*sdk.CallToolResult, error)) sdk.ToolHandler {
	return func(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		defer reportProgress(ctx, request)()
		var arguments Arguments
		var result *sdk.CallToolResult
		var err error
		if raw := request.Params.Arguments; len(raw) > 0 {
			err = wire.Decode(raw, &arguments)
		}
		if err == nil {
			result, err = call(ctx, arguments)
		}
		if err != nil {
			result = textResult(err.Error())
			result.IsError = true
		}
		return result, nil
	}
}

type runArguments struct {
	Code    string     `json:"code" doc:"The program. Use print() for what you want to see."`
	Files   []api.File `json:"files,omitzero" doc:"Files to put in the current folder first."`
	Profile string     `json:"profile,omitzero" doc:"The packages and limits to run with. A session keeps the one that it started with."`
	Session string     `json:"session,omitzero" doc:"Keeps variables and files between calls, and shows the last expression's value, as a notebook does. Pass \"new\" to start one, and after that the id that comes back."`
}

func (t *tools) runPython(ctx context.Context, arguments runArguments) (*sdk.CallToolResult, error) {
	program, err := api.Program{Code: arguments.Code, Input: api.Input{Files: arguments.Files, Profile: arguments.Profile}}.Parse()
	if err != nil {
		return nil, err
	}
	if program.Code == "" {
		return nil, errors.New("code: is missing; give the Python to run")
	}
	backend, err := t.backend(ctx)
	if err != nil {
		return nil, err
	}
	if arguments.Session != "" {
		return t.runInSession(ctx, backend, arguments.Session, program)
	}
	result, err := t.runWithFiles(ctx, backend, program)
	if err != nil {
		return nil, err
	}
	return t.report(result, ""), nil
}

// runWithFiles adds the user's files to a program, but for those that it brings itself.
func (t *tools) runWithFiles(ctx context.Context, runner sandbox.Runner, program sandbox.Program) (sandbox.Result, error) {
	files, err := t.files()
	if err != nil {
		return sandbox.Result{}, err
	}
	for _, file := range files {
		if !slices.ContainsFunc(program.Files, func(own sandbox.File) bool { return own.Name == file.Name }) {
			program.Files = append(program.Files, file)
		}
	}
	return runner.Run(ctx, program)
}

func (t *tools) runInSession(ctx context.Context, backend Backend, label string, program sandbox.Program) (*sdk.CallToolResult, error) {
	session, err := t.sessions.obtain(ctx, backend, label, program.Profile)
	if err != nil {
		return nil, err
	}
	cell := program
	cell.Profile = ""
	var result sandbox.Result
	note := "Session: " + session.ID()
	if session.fresh {
		note += "\nThis session is new. Pass that id as session to go on in it."
		result, err = t.runWithFiles(ctx, session, cell)
	} else {
		result, err = session.Run(ctx, cell)
	}
	switch {
	case errors.Is(err, sandbox.ErrNoSession):
		if t.sessions.forget(ctx, session.ID()); session.doubtful {
			return t.runInSession(ctx, backend, label, program)
		}
		return nil, fmt.Errorf("%w (pass %q as session)", err, newSession)
	case errors.Is(err, sandbox.ErrUnavailable) && session.doubtful: // its worker is gone, so let the name start afresh
		t.sessions.forget(ctx, session.ID())
		return nil, err
	case err != nil && session.fresh: // the model has no id to close it by
		return nil, errors.Join(err, t.sessions.close(context.WithoutCancel(ctx), session))
	case err != nil:
		return nil, err
	}
	return t.report(result, note), nil
}

type closeArguments struct {
	Session string `json:"session" doc:"The session's id."`
}

func (t *tools) closeSession(ctx context.Context, arguments closeArguments) (*sdk.CallToolResult, error) {
	backend, err := t.backend(ctx)
	if err != nil {
		return nil, err
	}
	session, err := t.sessions.find(ctx, backend, arguments.Session)
	if err != nil {
		return nil, err
	}
	if session.Session == nil {
		return nil, errors.New("session: is not open; give the id that " + runName + " returned")
	}
	if err := t.sessions.close(ctx, session); err != nil {
		return nil, err
	}
	return textResult("The session is closed, and its container is confirmed gone."), nil
}
