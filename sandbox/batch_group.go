package sandbox

import (
	"context"
	"time"

	"github.com/blast-radius-zero/brz/sandbox/internal/protocol"
)

// A trip through the engine costs a good part of what a short program does. So a batch's short programs go to
// their container in groups, and run there one after another, on one slot.
const (
	maxGroupSize = 8
	// maxGroupedInput bounds each run's input, which waits in the supervisor's memory.
	maxGroupedInput = 32 << 10
)

// mayJoinGroup says whether the run is small, shares its container, and has no listener that its output would keep waiting.
func (run pendingRun) mayJoinGroup() bool {
	size := len(run.Code) + len(run.Command) + len(run.Stdin)
	for _, file := range run.Files {
		size += len(file.Name) + len(file.Content)
	}
	return size <= maxGroupedInput && !run.profile.gVisor && run.Listener() == nil
}

// runGroup makes the runs on the first one's claim. Those that do not begin go back to the backlog.
func (b *batch) runGroup(ctx context.Context, group []*batchRun) {
	leader := group[0].pendingRun
	defer b.admission.release(leader.claim)
	c, err := b.readyContainer(ctx, leader.profile, leader.tenant, true)
	if err != nil {
		b.breakUp(group)
		return
	}
	requests := make([]protocol.Request, len(group))
	for i, run := range group {
		run.tenant, run.arrived = leader.tenant, leader.arrived
		requests[i] = run.singleRequest()
		requests[i].HoldStart = true
	}
	begun, err := c.conn.SendGroup(ctx, requests)
	if err != nil {
		b.containers.discard(c)
		b.breakUp(group)
		return
	}
	b.backlog.add(group[begun:]...)
	for i, run := range group[:begun] {
		out := newOutput(nil, nil)
		result, reusable, err := b.runOn(ctx, c, run.pendingRun, requests[i], out)
		result, err = b.finish(run.profile, result, out, err)
		b.deliver(run, Outcome{result, err})
		if !reusable {
			b.containers.discard(c)
			b.breakUp(group[i+1 : begun])
			return
		}
	}
	if !b.containers.keepForReuse(c) {
		b.containers.discard(c)
	}
}

// breakUp has runs go one by one, which shows whether one of them broke the container. So a run may begin twice,
// but in a batch it has no tools, and its first container is gone.
func (b *batch) breakUp(group []*batchRun) {
	for _, run := range group {
		run.alone = true
	}
	b.backlog.add(group...)
}

// resizeGroups lets them grow by one for each that ends in time, and starts over after a slow one.
func (b *batch) resizeGroups(took time.Duration) {
	if took > protocol.GroupTime {
		b.followers.Store(0)
	} else {
		b.followers.Store(min(b.followers.Load()+1, maxGroupSize-1))
	}
}
