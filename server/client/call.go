package client

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/budget"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

const smallAnswerBytes = 1 << 20

// call is one request, and where its answer goes.
type call struct {
	route           wire.Route
	id, query       string
	request, answer any  // the request may be [encoded]
	small           bool // the answer holds no program's output

	// onEvent, if set, asks for a stream, and gets every event but the last.
	onEvent   func(event any) error
	wholeExit bool // see [wire.WholeExitHeader]

	// maxWait is the caller's own limit on waiting, or zero. All tries share it: waited is what the earlier ones took.
	maxWait, waited time.Duration

	// repeatable says that a second try does no harm, if the caller has heard nothing of the first.
	repeatable bool
	// unheard is set for a batch or a judging. It returns a request for the runs that have no outcome yet, or nil.
	unheard func() any
}

// try sends the call once, and reports whether onEvent has heard anything.
func (c *Client) try(ctx context.Context, call call) (heard bool, err error) {
	answer := c.newAnswerReader(ctx)
	defer answer.close()
	request, err := c.newRequest(answer.ctx, call)
	if err != nil {
		return false, err
	}
	if body, ok := call.request.(encoded); ok {
		setBody(request, body)
	} else if call.request != nil {
		spool, err := encode(ctx, call.request)
		if err != nil {
			return false, err
		}
		defer spool.Close()
		setBody(request, spool)
	}
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return false, c.connectionError(ctx, answer, err)
	}
	defer response.Body.Close()
	answer.body = response.Body

	limit := c.config.MaxAnswerBytes
	switch {
	case response.StatusCode/100 != 2:
		return false, c.statusError(response, answer)
	case response.StatusCode == http.StatusNoContent && call.answer == nil:
		return false, nil
	case call.onEvent != nil && strings.HasPrefix(response.Header.Get("Content-Type"), wire.EventStream):
		return c.readEvents(ctx, answer, call)
	case call.small:
		limit = smallAnswerBytes
	}
	if response.ContentLength > limit {
		return false, c.malformed(wire.ErrTooLong)
	}
	body, err := budget.Of(ctx).ReadAnswer(ctx, answer, limit)
	if err != nil {
		return false, c.connectionError(ctx, answer, err)
	}
	return false, c.malformed(wire.DecodeKnown(body, call.answer))
}

func (c *Client) newRequest(ctx context.Context, call call) (*http.Request, error) {
	method, path := call.route.Split(call.id)
	request, err := http.NewRequestWithContext(ctx, method, c.config.URL+path+call.query, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.config.Key)
	request.Header.Set("Content-Type", "application/json")
	if call.onEvent != nil {
		request.Header.Set("Accept", wire.EventStream)
	}
	if call.wholeExit {
		request.Header.Set(wire.WholeExitHeader, "1")
	}
	if call.maxWait > 0 {
		request.Header.Set(wire.MaxWaitHeader, strconv.FormatInt(max(1, (call.maxWait-call.waited).Milliseconds()), 10))
	}
	if id := api.RequestID(ctx); id != "" {
		request.Header.Set(wire.RequestIDHeader, url.PathEscape(id))
	}
	if c.config.Worker {
		request.Header.Set(wire.CallerHeader, url.PathEscape(sandbox.Caller(ctx)))
		request.Header.Set(wire.HeartbeatHeader, "1")
	}
	if name := sandbox.Series(ctx); c.config.Worker && name != "" {
		request.Header.Set(wire.SeriesHeader, url.PathEscape(name))
	}
	if c.config.Worker && wire.CheckedTools(ctx) {
		request.Header.Set(wire.CheckedToolsHeader, "1")
	}
	return request, nil
}

// readEvents bounds each event, and the sum of them, as it would one answer.
func (c *Client) readEvents(ctx context.Context, answer *answerReader, call call) (heard bool, err error) {
	account, events := budget.Of(ctx), wire.NewEvents(answer, c.config.MaxAnswerBytes)
	events.ReadLong = func(line io.Reader, limit int64) ([]byte, error) { return account.ReadAnswer(ctx, line, limit) }
	for total, exits := int64(0), int64(0); max(total, exits) <= c.config.MaxAnswerBytes; heard = true {
		name, data, err := events.Next()
		if err != nil {
			return heard, c.connectionError(ctx, answer, err)
		}
		size := int64(len(name) + len(data) + 1)
		event, err := api.DecodeEvent(name, data)
		if err != nil {
			return heard, c.malformed(err)
		}
		switch event := event.(type) {
		case api.AnswerEvent:
			err = wire.DecodeKnown(event, call.answer)
			_, _ = wire.ReadAll(answer, 64) // reaching the end keeps the connection
			return heard, c.malformed(err)
		case *api.Error:
			return heard, c.sanitized(event)
		case sandbox.ExitEvent: // a whole one repeats what other events carry, so these have a sum of their own
			exits, size = exits+size, 0
		case sandbox.ToolCallEvent: // nothing of it is kept
			size = 0
		case api.RunEvent, api.JudgementEvent:
			if call.unheard != nil { // a batch takes one for each of its runs, and no more
				size = 0
			}
		}
		total += size
		err = call.onEvent(event)
		if account.ReleaseAnswer(); err != nil {
			return true, err
		}
	}
	return heard, c.malformed(wire.ErrTooLong)
}

var errIncomplete = errors.New("it lacks what was asked for")
