package mcptools

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/sync/semaphore"

	"github.com/blast-radius-zero/brz/sandbox"
)

// startWait leaves time for npx or uvx to fetch a server, within the minute that MCP's clients wait for a list of tools.
const startWait = 45 * time.Second

var errSlowStart = fmt.Errorf("it did not answer in %s", startWait)

// server is one that has allowed tools.
type server struct {
	entry
	name  string
	names map[string]string // the Python name of each allowed tool
	say   func(format string, args ...any)

	turn   *semaphore.Weighted // guards what follows
	link   *link
	closed bool
}

// linked returns the connection, and makes a new one if there is none that works.
func (s *server) linked(ctx context.Context) (_ *link, err error) {
	if err := s.turn.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer s.turn.Release(1)
	switch {
	case s.closed:
		return nil, errors.New("brz is ending")
	case s.link != nil && !s.link.broken.Load():
		return s.link, nil
	case s.link != nil:
		s.link.close()
		s.say("--tools: starting the server %q again", s.name)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, startWait, errSlowStart)
	defer cancel()
	s.link, err = connect(ctx, s.entry)
	return s.link, err
}

func (s *server) close() {
	_ = s.turn.Acquire(context.Background(), 1) // cannot fail
	defer s.turn.Release(1)
	if s.closed = true; s.link != nil {
		s.link.close()
	}
}

// tools starts the server, and returns those of its allowed tools that it has.
func (s *server) tools(ctx context.Context) (tools []sandbox.Tool, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, startWait, errSlowStart)
	defer cancel()
	link, err := s.linked(ctx)
	if err != nil {
		return nil, fmt.Errorf("did not start: %w", err)
	}
	listed, err := link.list(ctx)
	if err != nil {
		return nil, fmt.Errorf("did not list its tools: %w", link.explain(err))
	}
	var has, lacks []string
	for _, tool := range listed {
		if name, allowed := s.names[tool.Name]; allowed && !slices.Contains(has, tool.Name) {
			tools = append(tools, sandbox.Tool{Name: name, Description: tool.docstring(), Parameters: tool.InputSchema, Call: s.caller(tool)})
		}
		has = append(has, tool.Name)
	}
	for _, name := range s.Allow {
		if !slices.Contains(has, name) {
			lacks = append(lacks, fmt.Sprintf("%q", name))
		}
	}
	if len(lacks) > 0 {
		err = fmt.Errorf("has no tool %s; allow takes these names: %.2000s", strings.Join(lacks, " or "), strings.Join(has, ", "))
	}
	return tools, err
}

func (l *link) list(ctx context.Context) (tools []declared, err error) {
	for cursor := ""; ; {
		raw, err := exactly(ctx, func(ctx context.Context) error {
			_, err := l.session.ListTools(ctx, &sdk.ListToolsParams{Cursor: cursor})
			return err
		})
		var page struct {
			Tools      []declared
			NextCursor string
		}
		if err == nil {
			err = json.Unmarshal(raw, &page)
		}
		if tools, cursor = append(tools, page.Tools...), page.NextCursor; err != nil || cursor == "" {
			return tools, err
		}
	}
}

// caller never repeats a call, which may have had its effect. Why a server failed goes only to the user.
func (s *server) caller(tool declared) func(context.Context, json.RawMessage) (any, error) {
	return func(ctx context.Context, arguments json.RawMessage) (any, error) {
		link, err := s.linked(ctx)
		if err != nil {
			s.say("--tools: the server %q did not start: %v", s.name, err)
			return nil, fmt.Errorf("the MCP server %q has stopped, and did not start again", s.name)
		}
		raw, err := exactly(ctx, func(ctx context.Context) error {
			_, err := link.session.CallTool(ctx, &sdk.CallToolParams{Name: tool.Name, Arguments: arguments})
			return err
		})
		switch {
		case err == nil:
			return tool.value(raw)
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case refusal(err) != nil:
			return nil, errors.New(refusal(err).Message)
		}
		if !errors.Is(err, &jsonrpc.Error{Code: codeRejected}) { // one failed HTTP request must not end the calls beside it
			link.broken.Store(true)
		}
		if errors.Is(err, bufio.ErrTooLong) {
			return nil, fmt.Errorf("the MCP server %q sent an answer of more than %s and was cut off, so this call may or may not have had its effect; "+
				"ask for less at a time", s.name, sandbox.FormatSize(maxMessageBytes))
		}
		s.say("--tools: the server %q failed in a call of %s: %v", s.name, tool.Name, link.explain(err))
		return nil, fmt.Errorf("the MCP server %q stopped or could not be reached, so this call may or may not have had its effect; "+
			"a later call may work", s.name)
	}
}
