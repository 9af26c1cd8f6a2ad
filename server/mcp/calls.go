package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/blast-radius-zero/brz/sandbox"
)

// linksSince is the first version of the protocol in which a result may link to a resource.
const linksSince = "2025-06-18"

// handle turns any error into a result that the model gets to read.
func handle(tool func(context.Context, *call) (*sdk.CallToolResult, error)) sdk.ToolHandler {
	return func(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		defer reportProgress(ctx, request)()
		arguments, detached := ctx.Value(callKey{}).(*call)
		if !detached {
			arguments = &call{raw: request.Params.Arguments}
		}
		result, err := tool(ctx, arguments)
		if err != nil {
			result = textResult(err.Error())
			result.IsError = true
		}
		if request.ProtocolVersion() < linksSince {
			result.Content = slices.DeleteFunc(result.Content, func(content sdk.Content) bool {
				_, isLink := content.(*sdk.ResourceLink)
				return isLink
			})
		}
		return result, nil
	}
}

// findSession takes an id or a name.
func (t *tools) findSession(ctx context.Context, label string) (sandbox.Session, error) {
	backend, err := t.backend(ctx)
	if err != nil {
		return nil, err
	}
	session, err := t.sessions.find(ctx, backend, label)
	if err == nil && session.Session == nil {
		err = errors.New("session: is not open; give the id that " + runName + " returned")
	}
	return session.Session, err
}

type listArguments struct {
	Session string `json:"session,omitzero" doc:"List this session's files instead."`
}

func (t *tools) listSessions(ctx context.Context, call *call) (*sdk.CallToolResult, error) {
	arguments, err := decode[listArguments](ctx, call)
	if err != nil {
		return nil, err
	}
	if arguments.Session != "" {
		session, err := t.findSession(ctx, arguments.Session)
		if err != nil {
			return nil, err
		}
		return t.show(ctx, fileURI(session.ID(), ""), 0)
	}
	backend, err := t.backend(ctx)
	if err != nil {
		return nil, err
	}
	open, err := sandbox.SessionsOf(backend).ListSessions(ctx)
	var lines []section
	for _, session := range open {
		lines = append(lines, section{session.ID, fmt.Sprintf(": profile %q, open for up to %.0f more minutes", session.Profile, time.Until(session.ExpiresAt).Minutes())})
	}
	return textResult(cmp.Or(join(lines), "No session is open.")), err
}

type closeArguments struct {
	Session string `json:"session" doc:"The session's id."`
}

func (t *tools) closeSession(ctx context.Context, call *call) (*sdk.CallToolResult, error) {
	arguments, err := decode[closeArguments](ctx, call)
	if err != nil {
		return nil, err
	}
	session, err := t.findSession(ctx, arguments.Session)
	if err != nil {
		return nil, err
	}
	if err := t.sessions.close(ctx, session); err != nil {
		return nil, err
	}
	return textResult("The session is closed, and its container is confirmed gone."), nil
}
