package mcp

import (
	"context"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/blast-radius-zero/brz/sandbox"
)

// functions are what [Config.Tools] returns. A nil one has none.
type functions struct {
	found   chan struct{} // closed once the rest is set
	tools   []sandbox.Tool
	missing error
}

func findFunctions(ctx context.Context, find func(context.Context) ([]sandbox.Tool, error)) *functions {
	if find == nil {
		return nil
	}
	f := &functions{found: make(chan struct{})}
	go func() {
		defer close(f.found)
		f.tools, f.missing = find(ctx)
	}()
	return f
}

// get waits for the tools.
func (f *functions) get(ctx context.Context) ([]sandbox.Tool, error) {
	if f == nil {
		return nil, nil
	}
	select {
	case <-f.found:
		return f.tools, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// describe adds their signatures to the tool that runs code.
func (f *functions) describe(ctx context.Context, run *sdk.Tool) {
	tools, err := f.get(ctx)
	if f == nil || err != nil {
		return
	}
	if f.missing != nil {
		run.Description += "\nSome functions are missing: " + clipped(f.missing.Error(), maxNoteBytes)
	}
	if len(tools) == 0 {
		return
	}
	// Clients go by these hints when they decide whether to ask the user, and a function may do anything.
	run.Annotations = &sdk.ToolAnnotations{DestructiveHint: new(true), OpenWorldHint: new(true)}
	run.Description += "\nThe code can call these functions with no import. They act outside the container, and raise ToolError if they fail. " +
		"You see only what the code prints of their results."
	for _, tool := range tools {
		run.Description += "\n\n" + tool.Signature()
	}
}
