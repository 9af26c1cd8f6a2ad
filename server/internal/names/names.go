// Package names is what the layers share to reach a session by a name that its caller chose.
package names

import (
	"context"
	"errors"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
)

// Keeper is a backend that keeps sessions' names, as [sandbox.Sandbox] does. One that only
// passes the calls on returns [errors.ErrUnsupported] if what stands behind it keeps none.
type Keeper interface {
	OpenNamed(ctx context.Context, name, profile string) (session sandbox.Session, started bool, err error)
	FindNamed(ctx context.Context, name string) (sandbox.Session, error)
}

// Answer is what a worker says of a name.
type Answer struct {
	api.Session
	Started bool `json:"started"`
}

// Of returns the backend as a Keeper. If it is none, every call returns [errors.ErrUnsupported].
func Of(backend any) Keeper {
	if keeper, ok := backend.(Keeper); ok {
		return keeper
	}
	return none{}
}

type none struct{}

func (none) OpenNamed(context.Context, string, string) (sandbox.Session, bool, error) {
	return nil, false, errors.ErrUnsupported
}

func (none) FindNamed(context.Context, string) (sandbox.Session, error) {
	return nil, errors.ErrUnsupported
}
