package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

const smallAnswerBytes = 1 << 20

// call is one request, and where its answer goes.
type call struct {
	method, path    string
	request, answer any  // a request that is a []byte is already JSON
	small           bool // the answer holds no program's output
	// onEvent, if set, asks for a stream, and gets every event but the last.
	onEvent func(name string, data []byte) error
	// unbounded lifts the limit on a stream's total, for an onEvent that counts its events.
	unbounded bool
}

func (c *Client) do(ctx context.Context, call call) error {
	watch := c.watch(ctx)
	defer watch.stop()
	request, err := c.newRequest(watch.ctx, call)
	if err != nil {
		return err
	}
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return c.lost(ctx, watch, err)
	}
	defer response.Body.Close()
	watch.body = response.Body

	limit := c.config.MaxAnswerBytes
	switch {
	case response.StatusCode/100 != 2:
		return c.refusal(response, watch)
	case call.onEvent != nil && strings.HasPrefix(response.Header.Get("Content-Type"), wire.EventStream):
		return c.readEvents(ctx, watch, call)
	case call.small:
		limit = smallAnswerBytes
	}
	if response.ContentLength > limit {
		return c.malformed(wire.ErrTooLong)
	}
	body, err := wire.ReadAll(watch, limit)
	if err != nil {
		return c.lost(ctx, watch, err)
	}
	return c.decode(body, call.answer)
}

func (c *Client) newRequest(ctx context.Context, call call) (*http.Request, error) {
	var body io.Reader
	if encoded, ok := call.request.([]byte); ok {
		body = bytes.NewReader(encoded)
	} else if call.request != nil {
		encoded, err := wire.Encode(call.request)
		if err != nil {
			return nil, err
		}
		body = bytes.NewReader(encoded)
	}
	request, err := http.NewRequestWithContext(ctx, call.method, c.config.URL+call.path, body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.config.Key)
	request.Header.Set("Content-Type", "application/json")
	if call.onEvent != nil {
		request.Header.Set("Accept", wire.EventStream)
	}
	if id := api.RequestID(ctx); id != "" {
		request.Header.Set(wire.RequestIDHeader, url.PathEscape(id))
	}
	if c.config.Worker {
		request.Header.Set(wire.CallerHeader, url.PathEscape(sandbox.Caller(ctx)))
		request.Header.Set(wire.HeartbeatHeader, "1")
	}
	return request, nil
}

func (c *Client) readEvents(ctx context.Context, watch *watch, call call) error {
	events := wire.NewEvents(watch, c.config.MaxAnswerBytes)
	for total := int64(0); call.unbounded || total <= c.config.MaxAnswerBytes; {
		name, data, err := events.Next()
		if err != nil {
			return c.lost(ctx, watch, err)
		}
		switch name {
		case "result":
			_, _ = wire.ReadAll(watch, 64) // reaching the end keeps the connection
			return c.decode(data, call.answer)
		case "error":
			return c.failure(data, 0)
		}
		watch.shrink() // before onEvent, which a slow reader can hold up
		if err := call.onEvent(name, data); err != nil {
			return err
		}
		total += int64(len(name) + len(data) + 1)
	}
	return c.malformed(wire.ErrTooLong)
}

func (c *Client) decode(data []byte, into any) error {
	return c.malformed(wire.DecodeKnown(data, into))
}

// parser is one of package api's answers.
type parser[T any] interface{ Parse() (T, error) }

// parse decodes and checks an event's data.
func parse[Wire parser[T], T any](c *Client, data []byte) (value T, err error) {
	var encoded Wire
	if err := c.decode(data, &encoded); err != nil {
		return value, err
	}
	value, err = encoded.Parse()
	return value, c.malformed(err)
}

func (c *Client) writeText(to io.Writer, data []byte) error {
	text, err := parse[api.Text](c, data)
	if err != nil || to == nil {
		return err
	}
	if _, err := io.WriteString(to, text); err != nil {
		return fmt.Errorf("passing on the output: %w", err)
	}
	return nil
}

var errIncomplete = errors.New("it lacks what was asked for")
