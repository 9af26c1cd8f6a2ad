package client

import (
	"context"
	"time"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

// OpenWith implements [sandbox.SessionManager].
func (c *Client) OpenWith(ctx context.Context, options sandbox.SessionOptions) (sandbox.Session, error) {
	request, err := api.NewSessionOptions(options)
	if err != nil {
		return nil, err
	}
	var answer api.Session
	if err := c.do(ctx, call{route: wire.OpenSession, request: request, answer: &answer, small: true, maxWait: options.MaxWait}); err != nil {
		return nil, err
	}
	return c.opened(answer)
}

// ListSessions implements [sandbox.SessionManager]. Of a fleet, it has those on the worker that answers.
func (c *Client) ListSessions(ctx context.Context) ([]sandbox.SessionInfo, error) {
	var answer api.SessionList
	if err := c.do(ctx, call{route: wire.ListSessions, answer: &answer, repeatable: true}); err != nil {
		return nil, err
	}
	var sessions []sandbox.SessionInfo
	for _, sent := range answer.Sessions {
		info, err := c.sessionInfo(sent)
		if err != nil {
			return nil, err
		}
		sessions = append(sessions, info)
	}
	return sessions, nil
}

// InspectSession implements [sandbox.SessionManager].
func (c *Client) InspectSession(ctx context.Context, id string) (sandbox.SessionInfo, error) {
	return c.describe(ctx, call{route: wire.InspectSession, id: id})
}

// UpdateSession implements [sandbox.SessionManager].
func (c *Client) UpdateSession(ctx context.Context, id string, update sandbox.SessionUpdate) (sandbox.SessionInfo, error) {
	request, err := api.NewSessionUpdate(update)
	if err != nil {
		return sandbox.SessionInfo{}, err
	}
	return c.describe(ctx, call{route: wire.UpdateSession, id: id, request: request})
}

// describe makes a call that is answered by one session's description.
func (c *Client) describe(ctx context.Context, about call) (sandbox.SessionInfo, error) {
	if !validID().MatchString(about.id) {
		return sandbox.SessionInfo{}, sandbox.ErrNoSession
	}
	var answer api.SessionInfo
	about.answer, about.small, about.repeatable = &answer, true, true
	if err := c.do(ctx, about); err != nil {
		return sandbox.SessionInfo{}, err
	}
	return c.sessionInfo(answer)
}

func (c *Client) sessionInfo(sent api.SessionInfo) (sandbox.SessionInfo, error) {
	for _, moment := range []time.Time{sent.StartedAt, sent.ExpiresAt} {
		if _, err := c.opened(api.Session{ID: sent.ID, ExpiresAt: moment}); err != nil {
			return sandbox.SessionInfo{}, err
		}
	}
	return sandbox.SessionInfo(sent), nil
}
