package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/mcptools"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/terminal"
)

// toolsFlag is the flag that run, ask and mcp share.
type toolsFlag struct {
	Tools string `placeholder:"FILE" help:"Let programs call the allowed tools of the MCP servers in this mcpServers file."`
}

func (f toolsFlag) loadTools(console *terminal.Console) (*mcptools.Servers, error) {
	servers, err := mcptools.Load(f.Tools, console.Say)
	if err != nil {
		return nil, fmt.Errorf("--tools: %w", err)
	}
	return servers, nil
}

// startTools returns all the allowed tools, or an error.
func (f toolsFlag) startTools(ctx context.Context, console *terminal.Console) (tools []sandbox.Tool, stop func(), err error) {
	if f.Tools == "" {
		return nil, func() {}, nil
	}
	servers, err := f.loadTools(console)
	if err != nil {
		return nil, nil, err
	}
	if tools, err = servers.Start(ctx); err != nil {
		servers.Close()
		return nil, nil, fmt.Errorf("--tools: %w", err)
	}
	return tools, servers.Close, nil
}

// workingTools is for a server, which goes on with the tools that it can get. The model is not shown what the others logged.
func workingTools(servers *mcptools.Servers, console *terminal.Console) func(context.Context) ([]sandbox.Tool, error) {
	return func(ctx context.Context) ([]sandbox.Tool, error) {
		tools, err := servers.Start(ctx)
		if err == nil || ctx.Err() != nil {
			return tools, ctx.Err()
		}
		console.Say("--tools: %v", err)
		return tools, errors.New("an MCP server did not start, or lacks an allowed tool; brz's log tells the user which")
	}
}
