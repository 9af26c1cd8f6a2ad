package mcp

import (
	"context"
	"io"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/sync/singleflight"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/internal/names"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

// Config sets up [Serve].
type Config struct {
	// Connect opens the backend, which may take minutes if an image must be built. It is called in
	// the background at once, and after a failure again at the next use. No call outlasts Serve.
	Connect func(context.Context) (Backend, error)
	// Profiles are described to the model until the backend answers.
	Profiles []sandbox.Profile
	// Profile is for calls that name none. Empty means the backend's first.
	Profile string
	// Files, if set, returns what every run and every new session is given.
	Files func() ([]sandbox.File, error)
	// FilesWithin, if set, is used in place of Files. It returns as many as fit in that size and count,
	// and a few words on each that it left out, which the model is told.
	FilesWithin func(size int64, count int) (files []sandbox.File, leftOut []string)
	// Tools, if set, returns the functions that programs may call. It is called once, in the background, and the list of
	// MCP's tools waits for it. With an error, the model gets both the tools and the error's text.
	Tools func(context.Context) ([]sandbox.Tool, error)
	// Save, if set, keeps a file that a run made, and returns its path.
	Save func(sandbox.File) (string, error)
}

// Serve speaks to one client until in ends or ctx does, and then closes the sessions left open.
func Serve(ctx context.Context, config Config, in io.ReadCloser, out io.WriteCloser) error {
	life, end := context.WithCancel(ctx)
	lazy := &lazyBackend{connect: func() (Backend, error) {
		if life.Err() != nil {
			return nil, life.Err()
		}
		return config.Connect(life)
	}}
	lazy.try()
	functions := findFunctions(life, config.Tools)
	defer func() { _, _ = functions.get(context.WithoutCancel(ctx)) }()
	defer func() { <-lazy.try() }() // waits for one that is under way
	defer end()

	t := &tools{
		backend: lazy.get, files: config.userFiles(), save: config.Save, profiles: config.Profiles, profile: config.Profile,
		sessions: sessions{keeper: names.Of(nil)}, kept: newKept(nil), functions: functions,
	}
	defer t.kept.dropAll()
	err := t.server().Run(withLife(ctx), &sdk.IOTransport{Reader: in, Writer: out, MaxLineLength: wire.MaxMCPBytes})

	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	t.sessions.closeAll(closing)
	return err
}

// lazyBackend connects in the background, so that the handshake never waits for Docker.
type lazyBackend struct {
	connect    func() (Backend, error)
	connecting singleflight.Group
	backend    Backend // used only inside connecting; nil until a try succeeds
}

// try joins the try that is under way, or starts one.
func (l *lazyBackend) try() <-chan singleflight.Result {
	return l.connecting.DoChan("", func() (_ any, err error) {
		if l.backend == nil {
			if l.backend, err = l.connect(); err != nil {
				l.backend = nil
			}
		}
		return l.backend, err
	})
}

func (l *lazyBackend) get(ctx context.Context) (Backend, error) {
	select {
	case tried := <-l.try():
		backend, _ := tried.Val.(Backend)
		return backend, tried.Err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
