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
	for _, arg := range run.Args {
		size += len(arg)
	}
	for name, value := range run.Env {
		size += len(name) + len(value)
	}
	return size <= maxGroupedInput && !run.profile.gVisor && run.Listener() == nil
}

// runGroup makes the runs on their one claim, and says whether it made them all. The others go back to the backlog.
func (b *batch) runGroup(ctx context.Context, group []*batchRun) (whole bool) {
	leader := group[0].pendingRun
	defer b.admission.release(leader.claim)
	c, err := b.readyContainer(ctx, leader.profile, leader.tenant, true)
	if err != nil {
		b.breakUp(group) // each will meet the error itself
		return false
	}
	queued := time.Since(leader.arrived)
	requests := make([]protocol.Request, len(group))
	for i, run := range group {
		requests[i] = run.singleRequest()
		requests[i].HoldStart = true
	}
	begun, err := c.conn.SendGroup(ctx, requests)
	if err != nil {
		if ctx.Err() == nil {
			b.cfg.Logger.Warn("lost a container with a batch's group of runs; making them one by one", "container", c.name, "error", err)
		}
		b.containers.discard(c)
		b.breakUp(group)
		return false
	}
	if begun < len(group) {
		b.followers.Store(int64(begun - 1))
		b.backlog.add(group[begun:]...)
	}
	for i, run := range group[:begun] {
		out := newOutput(nil, nil)
		result, reusable, err := b.runOn(ctx, c, run.Program, requests[i], queued, out)
		result, err = b.finish(run.profile, result, out, err)
		b.deliver(run, Outcome{result, err})
		if !reusable {
			b.containers.discard(c)
			b.breakUp(group[i+1 : begun])
			return false
		}
	}
	if !b.containers.keepForReuse(c) {
		b.containers.discard(c)
	}
	return begun == len(group)
}

// breakUp has runs go one by one, which shows whether one of them broke the container. So a run may begin twice,
// but in a batch it has no tools, and its first container is gone.
func (b *batch) breakUp(group []*batchRun) {
	b.followers.Store(0)
	for _, run := range group {
		run.alone = true
	}
	b.backlog.add(group...)
}
