package mcp

import (
	"context"
	"errors"
	"slices"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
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

type closeArguments struct {
	Session string `json:"session" doc:"The session's id."`
}

func (t *tools) closeSession(ctx context.Context, call *call) (*sdk.CallToolResult, error) {
	arguments, err := decode[closeArguments](ctx, call)
	if err != nil {
		return nil, err
	}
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
