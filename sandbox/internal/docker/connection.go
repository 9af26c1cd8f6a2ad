package docker

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
)

// connection reaches the engine's HTTP API through the pipes of `docker system dial-stdio`.
type connection struct {
	transport     http.Transport
	engine        [3]string   // as chosen at the start
	worked, fails atomic.Bool // it is given up only if it has never worked
}

// chosenEngine returns the settings by which a new command picks its engine. After `docker context use`,
// containers start on another engine, and the first one would call each of them gone.
func chosenEngine() [3]string {
	var config struct{ CurrentContext string }
	folder := cmp.Or(os.Getenv("DOCKER_CONFIG"), filepath.Join(os.Getenv("HOME"), ".docker"))
	text, _ := os.ReadFile(filepath.Join(folder, "config.json"))
	_ = json.Unmarshal(text, &config) // without the file, the client has its default context
	return [3]string{os.Getenv("DOCKER_HOST"), os.Getenv("DOCKER_CONTEXT"), config.CurrentContext}
}

// Connect returns a client that puts its questions through one process, since starting Docker's client
// costs far more than an answer. The engine is still asked each time. Calling done ends the process.
//
// A question that gets no plain answer that way is asked again by its own command. So errors read the
// same with and without a connection, and a client that has no such command works too.
func (c Client) Connect() (_ Client, done func()) {
	life, end := context.WithCancel(context.Background())
	var running sync.RWMutex // read-locked by each process
	c.connection = &connection{engine: chosenEngine(), transport: http.Transport{
		MaxConnsPerHost: 1, DisableCompression: true,
		DialContext: func(context.Context, string, string) (net.Conn, error) {
			running.RLock()
			ours, theirs := net.Pipe()
			go func() {
				defer running.RUnlock()
				c.relay(life, theirs)
			}()
			return ours, nil
		},
	}}
	return c, func() {
		end()
		running.Lock()
		defer running.Unlock()
		c.connection.transport.CloseIdleConnections()
	}
}

// relay joins conn to the engine until either hangs up.
func (c CLI) relay(ctx context.Context, conn net.Conn) {
	defer conn.Close()
	ctx, kill := context.WithCancel(ctx)
	defer kill()
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	cmd := c.Command(ctx, "system", "dial-stdio")
	cmd.Stdout = conn
	requests, err := cmd.StdinPipe()
	if err != nil {
		return
	}
	go func() {
		defer kill()
		_, _ = io.Copy(requests, conn)
	}()
	_ = cmd.Run() // the question's own command will say what is wrong
}

// get returns the body of a whole and successful answer from Docker's own engine, or else nil.
// Podman's imitation of this API does not say that it is Podman, which needs other flags.
func (c *connection) get(ctx context.Context, path string) []byte {
	if c == nil || (c.fails.Load() && !c.worked.Load()) || c.engine != chosenEngine() {
		return nil
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://docker"+path, http.NoBody)
	if err != nil {
		return nil
	}
	answer, err := c.transport.RoundTrip(request)
	if err != nil {
		c.fails.Store(true)
		return nil
	}
	defer answer.Body.Close()
	if !strings.HasPrefix(answer.Header.Get("Server"), "Docker/") {
		c.fails.Store(true)
		return nil
	}
	c.worked.Store(true)
	body, err := io.ReadAll(answer.Body)
	if err != nil || answer.StatusCode != http.StatusOK {
		return nil
	}
	return body
}
