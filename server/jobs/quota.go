package jobs

import (
	"context"
	"crypto/rand"
	"errors"
	"math/bits"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/blast-radius-zero/brz/server/internal/wire"
)

// A key's bytes are counted in NATS, so that the bound holds across gateways. Before a gateway stores anything
// large, it writes a charge: an empty message whose subject has the job and the number of bytes. One listing of
// subjects then gives the key's total, and a charge goes when its job does, so no counter can drift.

// verdictBytes is charged for each run when its job is accepted. So a verdict always has
// room, and results with little output cost no further call to NATS.
const verdictBytes = 1 << 10

var errNoRoom = errors.New("the key's jobs have no room left")

// charge takes room for a job, or returns errNoRoom and what the key holds without it. It writes first
// and counts afterwards, so that gateways which charge at the same moment cannot all pass.
func (s store) charge(ctx context.Context, job jobKey, size, limit int64) (held int64, err error) {
	at := job.charge(strconv.FormatInt(size, 10))
	sequence, err := s.publish(ctx, at, nil, jetstream.WithMsgID(rand.Text()))
	if err != nil {
		return 0, err
	}
	total, gone, err := s.charged(ctx, job.owner)
	for id, size := range gone {
		if err == nil && total > limit {
			total, err = total-size, s.remove(ctx, jobKey{job.owner, id})
		}
	}
	if err != nil || total <= limit {
		return 0, err
	}
	if err := s.do(ctx, at, func(ctx context.Context, stream jetstream.Stream) error { return deleteMessage(ctx, stream, sequence) }); err != nil {
		return 0, err
	}
	return total - size, errNoRoom
}

// charged sums a key's charges. It also gives those of each job that is gone, and whose remains can be removed to make
// room: results outlast their job's expiry by as long as they took to come, and an earlier release purges no charge.
func (s store) charged(ctx context.Context, owner string) (total int64, gone map[string]int64, err error) {
	counts, err := s.count(ctx, jobKey{owner, ">"}.record())
	gone = map[string]int64{}
	for rest, count := range counts {
		id, size, _ := strings.Cut(rest, chargeInfix)
		each, _ := strconv.ParseInt(size, 10, 64) // 0 for a job's own record
		total += each * int64(count)
		if each > 0 && (expired(id) || counts[id] == 0) {
			gone[id] += each * int64(count)
		}
	}
	return total, gone, err
}

// roundUp adds up to an eighth, so that a job's many charges share few subjects.
func roundUp(size int64) int64 {
	step := int64(1) << max(bits.Len64(uint64(size))-4, 10)
	return (size + step - 1) / step * step
}

func encodedSize(value any) int {
	size, _ := wire.Size(value) // storing it reports a failure
	return int(size)
}
