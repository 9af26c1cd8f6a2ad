package budget

import (
	"context"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
)

// HoldBody takes room for a body, or for more of it. A large one may wait, as long as [Config.Wait].
func (a *Account) HoldBody(ctx context.Context, size int64) error {
	if a == nil || size <= Small {
		return a.Charge(copies * size)
	}
	ctx, cancel := context.WithTimeout(ctx, a.budget.wait)
	defer cancel()
	if a.RegainBody(ctx, size) != nil {
		return api.Errorf(api.CodeBusy, "busy: too many large bodies are under way; try again shortly, or raise BRZ_BODY_BUDGET")
	}
	return nil
}

// RegainBody takes room for the large body of work that has begun, and so is not refused. It fails only if the context ends.
func (a *Account) RegainBody(ctx context.Context, size int64) error {
	taken, ok := a.budget.bodies.take(ctx, a.key, size, a.body.Load())
	if !ok {
		return context.Cause(ctx)
	}
	a.body.Add(taken)
	return nil
}

// Body returns the room that the account holds for a large body.
func (a *Account) Body() int64 {
	if a == nil {
		return 0
	}
	return a.body.Load()
}

// InTheWay reports whether the account holds room for a large body while another request waits for some.
func (a *Account) InTheWay() bool { return a.Body() > 0 && a.budget.bodies.awaited() }

// TrimBody gives back the body's room beyond that size.
func (a *Account) TrimBody(size int64) {
	for held := a.Body(); held > size; held = a.Body() {
		if a.body.CompareAndSwap(held, size) {
			a.budget.bodies.add(a.key, size-held)
		}
	}
}

// Forward is for a route that keeps nothing of its body but the programs that it gives to the backend.
func (a *Account) Forward() {
	if a != nil {
		a.forwards.Store(true)
	}
}

// Forwarding is [Account.Forward] for a route that runs one program at a time, with the returned context.
// A sandbox counts as having passed that on once it starts: from then, the slots bound how many it holds.
func Forwarding(ctx context.Context) context.Context {
	account := Of(ctx)
	if account == nil {
		return ctx
	}
	account.Forward()
	return sandbox.WithOnStart(ctx, account.PassedOn)
}

// PassedOn says that the backend no longer has its programs in memory. After [Account.Forward], that frees the body's room.
func (a *Account) PassedOn() {
	if release := a.TakeOver(); release != nil {
		release()
	}
}

// TakeOver is for a backend that moves all its programs to spools, and calls release once they are there.
// It returns nil if that would free no room.
func (a *Account) TakeOver() (release func()) {
	if a.Body() == 0 || !a.forwards.Load() {
		return nil
	}
	size := a.body.Swap(0)
	return func() { a.budget.bodies.add(a.key, -size) }
}
