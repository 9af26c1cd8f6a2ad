package gateway

import (
	"context"

	"github.com/blast-radius-zero/brz/sandbox"
)

// OpenNamed is [sandbox.Sandbox.OpenNamed]. It returns [errors.ErrUnsupported] if the backend keeps no names.
func (o *Observed) OpenNamed(ctx context.Context, name, profile string) (session sandbox.Session, started bool, err error) {
	return o.inner.OpenNamed(ctx, name, profile)
}

// FindNamed is [sandbox.Sandbox.FindNamed], where [Observed.OpenNamed] is supported.
func (o *Observed) FindNamed(ctx context.Context, name string) (sandbox.Session, error) {
	return o.inner.FindNamed(ctx, name)
}
