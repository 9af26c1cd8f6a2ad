package batches

import (
	"context"
	"iter"
	"time"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/budget"
	"github.com/blast-radius-zero/brz/server/internal/httpio"
)

// turnLength is how long a batch keeps its body's room while others wait for it. Giving it up costs a new decoding.
const turnLength = time.Second

// feed has a batch's input, and is all that does.
type feed struct {
	request  api.BatchRequest
	programs []sandbox.Program
	fetch    func(context.Context) (api.BatchRequest, error) // once the request is parked
}

// valid yields the programs that were not refused, and gives back the body's room after the last.
// A sandbox takes them only as its slots come free, so between two the feed lets others have a turn with that room.
func (f *feed) valid(ctx context.Context, refusals []error, fail func(error)) iter.Seq[sandbox.Program] {
	return func(yield func(sandbox.Program) bool) {
		account, turnBegan := budget.Of(ctx), time.Now()
		defer account.PassedOn()
		defer func() { *f = feed{} }()
		for i, refusal := range refusals {
			if time.Since(turnBegan) > turnLength && account.InTheWay() {
				if err := f.stepAside(ctx); err != nil {
					fail(err)
					return
				}
				turnBegan = time.Now()
			}
			if refusal == nil && !yield(f.programs[i]) {
				return
			}
		}
	}
}

// stepAside gives up the room, and queues for it again.
func (f *feed) stepAside(ctx context.Context) error {
	fetch := f.fetch
	if fetch == nil {
		fetch = httpio.Park(ctx, f.request)
	}
	*f = feed{fetch: fetch}
	request, err := fetch(ctx)
	if err == nil {
		f.programs, _, err = request.Parse(api.MaxBatchRuns)
	}
	return err
}
