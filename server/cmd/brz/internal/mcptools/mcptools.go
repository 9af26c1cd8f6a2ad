// Package mcptools offers the allowed tools of the MCP servers in an mcpServers file to programs.
package mcptools

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/blast-radius-zero/brz/sandbox"
)

// Servers are those of a file that have allowed tools. No other is ever started.
type Servers struct{ servers []*server }

// Load reads the file, and starts nothing. Say is told what the user should know, then and later.
func Load(path string, say func(format string, args ...any)) (*Servers, error) {
	written, err := readFile(path)
	if err != nil {
		return nil, err
	}
	var servers []*server
	for _, name := range slices.Sorted(maps.Keys(written)) {
		switch e, off, err := parseEntry(written[name], path); {
		case err != nil:
			return nil, fmt.Errorf("the server %q: %w", name, err)
		case len(e.Allow) > 0:
			servers = append(servers, &server{entry: e, name: name, names: map[string]string{}, say: say, turn: semaphore.NewWeighted(1)})
		case !off:
			say(`--tools: the server %q is not started; list the tools that programs may call, as "allow": ["TOOL"]`, name)
		}
	}
	nameTools(servers)
	for _, s := range servers {
		for _, tool := range s.Allow {
			if s.names[tool] != tool {
				say("--tools: programs call %q of the server %q as %s", tool, s.name, s.names[tool])
			}
		}
	}
	return &Servers{servers}, nil
}

// Start starts the servers together. If some fail, it returns the tools of the others with its error.
func (s *Servers) Start(ctx context.Context) ([]sandbox.Tool, error) {
	tools, failures := make([][]sandbox.Tool, len(s.servers)), make([]error, len(s.servers))
	var starting sync.WaitGroup
	for i, server := range s.servers {
		starting.Go(func() {
			var err error
			if tools[i], err = server.tools(ctx); err != nil {
				failures[i] = fmt.Errorf("the server %q %w", server.name, err)
			}
		})
	}
	starting.Wait()
	return slices.Concat(tools...), errors.Join(failures...)
}

// Close ends the servers, and whatever they started.
func (s *Servers) Close() {
	var closing sync.WaitGroup
	for _, server := range s.servers {
		closing.Go(server.close)
	}
	closing.Wait()
}
