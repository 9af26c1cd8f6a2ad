package httpio

import (
	"context"

	"github.com/blast-radius-zero/brz/server/internal/budget"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

// Park is for work that needs its request again later. It moves a large one to a spool and gives back
// its room, so its caller must keep none of it. Each call of fetch waits for that room and takes it.
func Park[Request any](ctx context.Context, request Request) (fetch func(context.Context) (Request, error)) {
	account := budget.Of(ctx)
	room := account.Body()
	if room == 0 {
		return func(context.Context) (Request, error) { return request, nil }
	}
	spool := account.NewSpool()
	parking := wire.Write(spool, request)
	account.TrimBody(0)
	return func(ctx context.Context) (fetched Request, err error) {
		if parking != nil {
			return fetched, parking
		}
		account.TrimBody(0)
		if err := account.RegainBody(ctx, max(room, spool.Size())); err != nil {
			return fetched, err
		}
		body, err := spool.Bytes()
		if err == nil {
			err = wire.DecodeStored(body, &fetched)
		}
		return fetched, err
	}
}
