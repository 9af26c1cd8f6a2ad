package mcp

import (
	"context"
	"io"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/blast-radius-zero/brz/sandbox"
)

// Config sets up [Serve].
type Config struct {
	// Connect opens the backend, which may take minutes if an image must be built. It is called in
	// the background at once, and after a failure again at the next use. No call outlasts Serve.
	Connect func(context.Context) (Backend, error)
	// Profiles are described to the model until the backend answers.
	Profiles []sandbox.Profile
	// Files, if set, returns what every run and every new session is given.
	Files func() ([]sandbox.File, error)
	// Save, if set, keeps a file that a run made, and returns its path.
	Save func(sandbox.File) (string, error)
}

// Serve speaks to one client until in ends or ctx does, and then closes the sessions left open.
func Serve(ctx context.Context, config Config, in io.ReadCloser, out io.WriteCloser) error {
	life, end := context.WithCancel(ctx)
	lazy := &lazyBackend{connect: func() (Backend, error) { return config.Connect(life) }}
	lazy.current()
	defer lazy.running.Wait()
	defer end()

	t := &tools{backend: lazy.get, files: config.Files, save: config.Save, profiles: config.Profiles}
	if t.files == nil {
		t.files = func() ([]sandbox.File, error) { return nil, nil }
	}
	err := t.server().Run(withLife(ctx), &sdk.IOTransport{Reader: in, Writer: out, MaxLineLength: maxMessageBytes})

	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	t.sessions.closeAll(closing)
	return err
}

// lazyBackend connects in the background, so that the handshake never waits for Docker.
type lazyBackend struct {
	connect func() (Backend, error)
	running sync.WaitGroup

	mutex sync.Mutex
	try   *connection // nil after a failure
}

type connection struct {
	done    chan struct{}
	backend Backend
	err     error
}

func (l *lazyBackend) current() *connection {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.try == nil {
		try := &connection{done: make(chan struct{})}
		l.try = try
		l.running.Go(func() {
			defer close(try.done)
			if try.backend, try.err = l.connect(); try.err != nil {
				l.mutex.Lock()
				defer l.mutex.Unlock()
				l.try = nil
			}
		})
	}
	return l.try
}

func (l *lazyBackend) get(ctx context.Context) (Backend, error) {
	try := l.current()
	select {
	case <-try.done:
		return try.backend, try.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
