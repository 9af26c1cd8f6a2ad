package sandbox

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/blast-radius-zero/brz/sandbox/internal/protocol"
)

// stopWait is how long a call that failed or was cancelled waits to see its container go.
const stopWait = 2 * time.Second

// pendingRun is a valid program on its way to a container.
type pendingRun struct {
	Program
	profile *servedProfile
	tenant  tenant
	arrived time.Time
	claim   *claim

	stderrTail int // for a judged run: see [protocol.Request]
}

// Run runs the program in a container of its own, then removes the container and checks that it
// is gone. Cancelling the context stops the program, and Run returns the context's cause.
func (s *Sandbox) Run(ctx context.Context, program Program) (Result, error) {
	ctx, cancel := s.untilClosed(ctx)
	defer cancel(nil)
	run, err := s.prepare(ctx, program)
	if err != nil {
		return Result{}, err
	}
	caller := Caller(ctx)
	if slices.Contains(s.cfg.Reuse, caller) {
		run.tenant = tenant{caller: caller, reuse: true}
	}
	run.claim = run.profile.runClaim(flow{caller, liveCalls}, newWait(program.MaxWait))
	run.claim.hasTools = len(program.Tools) > 0
	if err := s.admission.acquire(ctx, run.claim); err != nil {
		return Result{}, err
	}
	return s.execute(ctx, run)
}

// prepare checks the program, and waits for its image if that has to be built.
func (s *Sandbox) prepare(ctx context.Context, program Program) (pendingRun, error) {
	profile, err := findProfile(s.profiles, program.Profile)
	if err != nil {
		return pendingRun{}, err
	}
	if err := cmp.Or(program.Validate(profile.Profile), s.cfg.Tools.check(program.Tools), context.Cause(ctx)); err != nil {
		return pendingRun{}, err
	}
	_, err = s.images.ensure(ctx, profile.Profile)
	return pendingRun{Program: program, profile: profile, arrived: time.Now()}, err
}

// execute makes a run whose claim was granted. It releases that before it waits for the listener or for cleanup.
func (s *Sandbox) execute(ctx context.Context, run pendingRun) (Result, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	out := newOutput(run.Listener(), cancel)
	discarded, result, err := s.runInContainer(ctx, run, out)
	s.admission.release(run.claim)

	result, err = s.finish(run.profile, result, out, err)
	switch {
	case discarded == nil:
	case err != nil:
		closedWithin(discarded.removed, stopWait)
	case !run.SkipCleanupWait && run.tenant.series == nil: // a batch checks all its containers at its end
		result.Cleanup = discarded.awaitCleanup(ctx)
	}
	return result, err
}

// runInContainer runs the program, and returns its container unless that is kept for another run.
//
// It never runs a program twice. It takes another container only if one that had waited in the pool
// turns out dead before the program has begun. A new one that dies so would only die again.
func (s *Sandbox) runInContainer(ctx context.Context, run pendingRun, out *output) (discarded *container, _ Result, _ error) {
	request := run.singleRequest()
	defer s.offerTools(ctx, &request, run.Tools, run.profile.Profile, run.claim, out)()
	for {
		asked := time.Now()
		c, err := s.readyContainer(ctx, run.profile, run.tenant, run.needsPreloads())
		if err != nil {
			return nil, Result{}, err
		}
		request.HoldStart = run.tenant.series != nil && c.runs > 0
		result, reusable, err := s.runOn(ctx, c, run.Program, request, time.Since(run.arrived), out)
		if reusable && s.containers.keepForReuse(c) {
			return nil, result, nil
		}
		s.containers.discard(c)
		switch {
		case err == nil:
			return c, result, nil
		case ctx.Err() != nil:
			return c, Result{}, context.Cause(ctx)
		case !errors.Is(err, errNeverStarted) || c.created.After(asked):
			return c, Result{}, err
		}
	}
}

// singleRequest is the request for a run outside a session.
func (run pendingRun) singleRequest() protocol.Request {
	request := run.request(run.profile, false)
	request.StderrTail = run.stderrTail
	request.Wipe = run.tenant != tenant{} && !run.profile.gVisor // under gVisor a program can reach into PID 1
	if request.Wipe {
		request.Imports = importsOf(request)
	}
	return request
}

// runOn follows a run to its end, and says whether the container is fit for another.
func (s *Sandbox) runOn(ctx context.Context, c *container, program Program, request protocol.Request, queued time.Duration, out *output) (_ Result, reusable bool, _ error) {
	containment := s.describe(ctx, program, c, out)
	reply, err := c.run(ctx, request, out)
	if err != nil {
		return Result{}, false, err
	}
	result := c.result(reply, queued)
	result.Containment = containment
	return result, reply.Reusable, nil
}

// needsPreloads says whether a new container should import them. They would only delay a program that is waiting, unless
// others follow it, or it has a limit of its own, whose verdict must not depend on whether the pool was empty.
func (run pendingRun) needsPreloads() bool {
	return run.tenant.reuse || run.tenant.series != nil || run.CPULimit > 0 || run.MemoryLimit > 0
}

// readyContainer returns a container whose supervisor is waiting. If one fails to start it tries once
// more, after asking the engine for the image again: that finds a rebuilt image, and names a missing
// one or a stopped engine.
func (s *Sandbox) readyContainer(ctx context.Context, profile *servedProfile, user tenant, preload bool) (*container, error) {
	for retried := false; ; retried = true {
		image, err := s.images.ensure(ctx, profile.Profile)
		if err != nil {
			return nil, err
		}
		c, err := s.containers.take(ctx, profile, image.ID, user, preload)
		if err != nil {
			return nil, err
		}
		s.starting.Add(1)
		select {
		case <-c.ready:
		case <-ctx.Done():
		}
		s.starting.Add(-1)
		if ctx.Err() == nil && c.startErr == nil {
			return c, nil
		}
		s.containers.discard(c)
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if _, refused := errors.AsType[*InputError](c.startErr); refused {
			return nil, c.startErr
		}
		s.images.forget(profile.Image)
		if retried || errors.Is(c.startErr, errSlowStart) {
			return nil, unavailable("%w", c.startErr)
		}
	}
}

// finish adds the output and the hint to a result, and tells the listener of it after the last output.
func (s *Sandbox) finish(profile *servedProfile, result Result, out *output, runErr error) (Result, error) {
	var err error
	result.Stdout, result.Stderr, err = out.end(result.OutputLimited)
	result.Hint = cmp.Or(s.hint(profile.Name, result), recursionHint(profile.Profile, result), result.Hint)
	if err = cmp.Or(runErr, err); err == nil && out.listen != nil {
		err = out.listen(ExitEvent{result})
	}
	if err != nil {
		return Result{}, err
	}
	return result, nil
}
