package docker

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// connection is a running `docker system dial-stdio`, whose pipes lead to the engine's HTTP API.
type connection struct {
	requests io.Writer
	answers  *bufio.Reader
}

// Connect returns a client that puts its questions through one process, since starting Docker's client
// costs far more than an answer. The engine is still asked each time. It is for one goroutine, until done.
//
// A question that gets no plain answer that way is asked again by its own command. So errors read the
// same with and without a connection, and a client that has no such command works too.
func (c Client) Connect(ctx context.Context) (_ Client, done func()) {
	ctx, cancel := context.WithTimeout(ctx, c.Patience)
	cmd := c.Command(ctx, "system", "dial-stdio")
	requests, requestsErr := cmd.StdinPipe()
	answers, answersErr := cmd.StdoutPipe()
	if requestsErr != nil || answersErr != nil || cmd.Start() != nil {
		return c, cancel
	}
	c.connection = &connection{requests, bufio.NewReader(answers)}
	return c, func() {
		cancel()
		_ = cmd.Wait() // it was killed
	}
}

// get returns the body of a whole and successful answer from Docker's own engine, or else nil.
// Podman's imitation of this API does not say that it is Podman, which needs other flags.
func (c *connection) get(path string) []byte {
	if c == nil || c.requests == nil {
		return nil
	}
	requests := c.requests
	c.requests = nil // after a failure, the next answer might be the rest of this one
	if _, err := fmt.Fprintf(requests, "GET %s HTTP/1.1\r\nHost: docker\r\n\r\n", path); err != nil {
		return nil
	}
	answer, err := http.ReadResponse(c.answers, nil)
	if err != nil {
		return nil
	}
	defer answer.Body.Close()
	body, err := io.ReadAll(answer.Body)
	if err != nil || answer.StatusCode != http.StatusOK || !strings.HasPrefix(answer.Header.Get("Server"), "Docker/") {
		return nil
	}
	c.requests = requests
	return body
}
