package client

import (
	"context"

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
	if err := c.do(ctx, call{route: wire.OpenSession, request: request, answer: &answer, small: true}); err != nil {
		return nil, err
	}
	return c.opened(answer)
}

// ListSessions implements [sandbox.SessionManager]. Of a fleet, it has those on the worker that answers.
func (c *Client) ListSessions(ctx context.Context) ([]sandbox.SessionInfo, error) {
	var answer api.SessionList
	if err := c.do(ctx, call{route: wire.ListSessions, answer: &answer, small: true, repeatable: true}); err != nil {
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
	if !validID().MatchString(id) {
		return sandbox.SessionInfo{}, sandbox.ErrNoSession
	}
	var answer api.SessionInfo
	if err := c.do(ctx, call{route: wire.InspectSession, id: id, answer: &answer, small: true, repeatable: true}); err != nil {
		return sandbox.SessionInfo{}, err
	}
	return c.sessionInfo(answer)
}

func (c *Client) sessionInfo(sent api.SessionInfo) (sandbox.SessionInfo, error) {
	if _, err := c.opened(api.Session{ID: sent.ID, ExpiresAt: sent.ExpiresAt}); err != nil {
		return sandbox.SessionInfo{}, err
	}
	return sandbox.SessionInfo(sent), nil
}
