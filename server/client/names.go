package client

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/names"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

// OpenNamed is [sandbox.Sandbox.OpenNamed] on a worker. For a gateway, or
// a worker of a release that keeps no names, it returns [errors.ErrUnsupported].
func (c *Client) OpenNamed(ctx context.Context, name, profile string) (session sandbox.Session, started bool, err error) {
	if name == "" {
		session, err = c.Open(ctx, profile)
		return session, err == nil, err
	}
	return c.callNamed(ctx, name, call{route: wire.OpenNamed, request: api.SessionRequest{Profile: profile}})
}

// FindNamed is [sandbox.Sandbox.FindNamed], where [Client.OpenNamed] is supported.
func (c *Client) FindNamed(ctx context.Context, name string) (sandbox.Session, error) {
	session, _, err := c.callNamed(ctx, name, call{route: wire.FindNamed, repeatable: true})
	return session, err
}

// callNamed sends a hash, which can stand in a path and in a load balancer's log.
// It covers the caller, so that a name that many callers choose is spread over the workers.
func (c *Client) callNamed(ctx context.Context, name string, named call) (sandbox.Session, bool, error) {
	if !c.config.Worker {
		return nil, false, fmt.Errorf("%w: only a worker keeps names of sessions; use Open and the id", errors.ErrUnsupported)
	}
	var answer names.Answer
	named.id = fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q%s", sandbox.Caller(ctx), name)))
	named.answer, named.small = &answer, true
	if err := c.do(ctx, named); err != nil {
		return nil, false, err
	}
	session, err := c.opened(answer.Session)
	return session, answer.Started, err
}
