package routes

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/arguments"
	"github.com/blast-radius-zero/brz/server/internal/budget"
	"github.com/blast-radius-zero/brz/server/internal/httpio"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

// OfferTools prepares a program from [Streaming] for its tools' calls, which go to the caller once they
// fit their schemas. Run the program with the context that it returns.
func (s *Server) OfferTools(ctx context.Context, reply *httpio.Reply, program *sandbox.Program) (context.Context, error) {
	switch {
	case len(program.Tools) == 0:
		return ctx, nil
	case !reply.Streams():
		return ctx, &sandbox.InputError{Field: "tools", Reason: "their calls come as events, so send the header Accept: " + wire.EventStream}
	case !s.config.Backend.TakesReplies():
		return ctx, &sandbox.InputError{Field: "tools", Reason: "this server's backend takes none"}
	}
	schemas, err := compileSchemas(ctx, program.Tools)
	if err != nil {
		return ctx, err
	}
	context.AfterFunc(ctx, s.toolRuns.begin())
	send := program.OnEvent
	program.OnEvent = func(event sandbox.Event) error {
		call, isCall := event.(sandbox.ToolCallEvent)
		if !isCall {
			return send(event)
		}
		if err := check(ctx, schemas[call.Name], call.Arguments); err != nil {
			return s.refuse(ctx, call, err)
		}
		httpio.StateOf(ctx).LeavePlace() // the tool may need it for a request of its own
		defer reply.CatchUp()
		return send(call)
	}
	return wire.WithCheckedTools(ctx), nil
}

// compileSchemas charges the request for its tools. On a worker whose gateway checks the calls, it returns no schemas.
func compileSchemas(ctx context.Context, tools []sandbox.Tool) (map[string]*arguments.Schema, error) {
	var compiler arguments.Compiler
	schemas, declared := map[string]*arguments.Schema{}, 0
	for i, tool := range tools {
		if declared += len(tool.Name) + len(tool.Description) + len(tool.Parameters); wire.CheckedTools(ctx) {
			continue
		}
		schema, err := compiler.Compile(tool.Parameters)
		if errors.Is(err, arguments.ErrTooLarge) {
			return nil, &sandbox.InputError{Field: "tools", Reason: err.Error(), TooLarge: true}
		}
		if err != nil {
			return nil, &sandbox.InputError{Field: fmt.Sprintf("tools[%d].parameters", i), Reason: err.Error()}
		}
		schemas[tool.Name] = schema
	}
	return schemas, budget.Of(ctx).Charge(int64(declared) + compiler.Bytes)
}

// check takes room for the arguments, which the sending of their event releases.
func check(ctx context.Context, schema *arguments.Schema, encoded []byte) error {
	tokens, err := arguments.CountTokens(encoded)
	if err != nil {
		return err
	}
	if err := budget.Of(ctx).HoldAnswer(ctx, int64(len(encoded)+tokens*budget.TokenBytes/2)); err != nil { // an answer counts twice
		return err
	}
	return schema.Check(encoded)
}

// refuse answers a call in its caller's place.
func (s *Server) refuse(ctx context.Context, call sandbox.ToolCallEvent, reason error) error {
	budget.Of(ctx).ReleaseAnswer()
	err := s.config.Backend.Refuse(ctx, call.ID, fmt.Sprintf("wrong arguments for %s: %v", call.Name, reason))
	if err == nil || errors.Is(err, sandbox.ErrNoToolCall) {
		return nil
	}
	return api.Errorf(api.CodeUnavailable, "a tool call could not be answered: %v", err) // not its own code, which may mean that nothing ran
}

func (s *Server) replyToTool(ctx context.Context, reply *httpio.Reply, request api.ToolReply) (any, error) {
	answer, err := request.Parse()
	if err != nil {
		return nil, err
	}
	return nil, s.config.Backend.Reply(ctx, reply.PathValue("id"), answer)
}

// AwaitTools waits until no request with tools is under way, or the context ends. Their replies need an open port.
func (s *Server) AwaitTools(ctx context.Context) {
	select {
	case <-s.toolRuns.none():
	case <-ctx.Done():
	}
}

// counter counts what is under way.
type counter struct {
	mu    sync.Mutex
	count int
	zero  chan struct{} // closed when the count next falls to zero
}

func (c *counter) begin() (end func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.count++; c.count == 1 {
		c.zero = make(chan struct{})
	}
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.count--; c.count == 0 {
			close(c.zero)
		}
	}
}

func (c *counter) none() <-chan struct{} {
	c.begin()()
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.zero
}
