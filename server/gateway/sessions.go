package gateway

import (
	"context"

	"github.com/blast-radius-zero/brz/sandbox"
)

// OpenWith implements [sandbox.SessionManager].
func (o *Observed) OpenWith(ctx context.Context, options sandbox.SessionOptions) (sandbox.Session, error) {
	return o.inner.OpenWith(ctx, options)
}

// ListSessions implements [sandbox.SessionManager].
func (o *Observed) ListSessions(ctx context.Context) ([]sandbox.SessionInfo, error) {
	return o.inner.ListSessions(ctx)
}

// InspectSession implements [sandbox.SessionManager].
func (o *Observed) InspectSession(ctx context.Context, id string) (sandbox.SessionInfo, error) {
	return o.inner.InspectSession(ctx, id)
}

// UpdateSession implements [sandbox.SessionManager].
func (o *Observed) UpdateSession(ctx context.Context, id string, update sandbox.SessionUpdate) (sandbox.SessionInfo, error) {
	return o.inner.UpdateSession(ctx, id, update)
}
