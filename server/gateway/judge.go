package gateway

import (
	"context"
	"iter"

	"github.com/blast-radius-zero/brz/sandbox"
)

// Judge implements [sandbox.Judge].
func (o *Observed) Judge(ctx context.Context, judging sandbox.Judging) iter.Seq2[sandbox.Judgement, error] {
	return o.inner.Judge(ctx, judging)
}
