// Package mcp offers the sandbox to agents as Model Context Protocol tools:
// over streamable HTTP with [Handler], and over standard input and output with [Serve].
package mcp

import (
	"context"
	"runtime/debug"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/internal/bug"
)

// Backend runs the code: a *sandbox.Sandbox, or the HTTP client of one.
type Backend interface {
	sandbox.Runner
	Open(ctx context.Context, profile string) (sandbox.Session, error)
	Session(id string) sandbox.Session
	Info(ctx context.Context) (sandbox.Info, error)
}

// tools is what both transports share.
type tools struct {
	backend   func(context.Context) (Backend, error)
	files     userFiles                          // given to every run and every new session; may be nil
	save      func(sandbox.File) (string, error) // nil returns files in the result
	profiles  []sandbox.Profile                  // described while the backend does not answer
	profile   string                             // for a call that names none
	sessions  sessions
	kept      *kept
	functions *functions // may be nil
}

func (t *tools) server() *sdk.Server {
	version := "dev"
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" {
		version = build.Main.Version
	}
	server := sdk.NewServer(&sdk.Implementation{Name: "brz", Title: "Blast Radius Zero", Version: version},
		&sdk.ServerOptions{Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}, Resources: &sdk.ResourceCapabilities{}}})
	server.AddTool(runTool(nil, nil), handle(t.runPython))
	server.AddTool(closeTool(), handle(t.closeSession))
	server.AddTool(readTool(), handle(t.readFile))
	server.AddTool(listTool(), handle(t.listSessions))
	server.AddResourceTemplate(fileTemplate(), t.readResource)
	server.AddReceivingMiddleware(recovering, endWithLife, t.describing)
	return server
}

type lifeKey struct{}

// withLife stores ctx in itself. The SDK passes on a context's values but not its cancellation,
// so endWithLife takes it out again to stop a call whose client has gone.
func withLife(ctx context.Context) context.Context { return context.WithValue(ctx, lifeKey{}, ctx) }

func endWithLife(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		if life, ok := ctx.Value(lifeKey{}).(context.Context); ok {
			defer context.AfterFunc(life, cancel)()
		}
		return next(ctx, method, request)
	}
}

// recovering keeps a panic from ending the process. The SDK runs each call in a goroutine of its own, out of a server's reach.
func recovering(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (result sdk.Result, err error) {
		defer bug.Recover(ctx, nil, &err)
		return next(ctx, method, request)
	}
}
