package httpio

import (
	"context"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
)

const (
	defaultBudget = 128 << 20
	// freeBytes is the largest body that needs no room in the budget, so that small calls always work.
	freeBytes = 64 << 10
	// baseLimit holds stdin as base64, the code, and JSON's own punctuation.
	baseLimit = sandbox.MaxStdinBytes*4/3 + 8<<20
)

// Bodies bounds the size of one body, and of all those whose requests are under way.
type Bodies struct {
	info     func(context.Context) (sandbox.Info, error)
	wait     time.Duration
	all, own *semaphore.Weighted // everyone's budget, and this caller's part of it
	ownSize  int64
}

// NewBodies makes a budget of so many bytes, zero meaning 128 MiB, for which a body waits at most wait.
// The profiles that info lists set the limit on one body.
func NewBodies(budget int64, wait time.Duration, info func(context.Context) (sandbox.Info, error)) *Bodies {
	if budget <= 0 {
		budget = defaultBudget
	}
	return &Bodies{info, wait, semaphore.NewWeighted(budget), semaphore.NewWeighted(budget), budget}
}

// Half returns bounds for one caller, who may hold no more than half of the budget.
func (b Bodies) Half() *Bodies {
	b.ownSize = (b.ownSize + 1) / 2
	b.own = semaphore.NewWeighted(b.ownSize)
	return &b
}

// limit returns the largest body allowed. For a size that every profile allows, it spares the
// backend the question and returns baseLimit. A negative size means that it is not known.
func (b *Bodies) limit(ctx context.Context, size int64) (int64, error) {
	if b == nil || (size >= 0 && size <= baseLimit) {
		return baseLimit, nil
	}
	info, err := b.info(ctx)
	var files int64
	for _, profile := range info.Profiles {
		files = max(files, min(profile.Files, 2<<30)) // capped, since a worker could claim any limit
	}
	return baseLimit + files*4/3, err
}

// reserve takes room for a whole body before it is read: bodies that each held a part could block one another.
func (s *State) reserve(ctx context.Context, size int64) error {
	b := s.Bodies
	if b == nil || size <= freeBytes {
		return nil
	}
	size = min(size, b.ownSize)
	ctx, cancel := context.WithTimeout(ctx, b.wait)
	defer cancel()
	if b.own.Acquire(ctx, size) == nil {
		if b.all.Acquire(ctx, size) == nil {
			s.reserved = size
			return nil
		}
		b.own.Release(size)
	}
	return api.Errorf(api.CodeBusy, "busy: too many large bodies are under way; try again shortly, or raise BRZ_BODY_BUDGET")
}

func (s *State) release(size int64) {
	if size > 0 {
		s.Bodies.all.Release(size)
		s.Bodies.own.Release(size)
		s.reserved -= size
	}
}
