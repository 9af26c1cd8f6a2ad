package sandbox

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"
)

// stopWait is how long a cancelled call waits to see its container go.
const stopWait = 2 * time.Second

// job is a valid program on its way to a container.
type job struct {
	Program
	offer   *offer
	share   share
	arrived time.Time
	release func() // frees its slot
}

// Run runs the program in a container of its own, then removes the container and checks that it
// is gone. Cancelling the context stops the program, and Run returns the context's cause.
func (s *Sandbox) Run(ctx context.Context, program Program) (Result, error) {
	ctx, cancel := s.during(ctx)
	defer cancel(nil)
	j, err := s.prepare(ctx, program)
	if err != nil {
		return Result{}, err
	}
	caller := Caller(ctx)
	if slices.Contains(s.cfg.Reuse, caller) {
		j.share = share{caller: caller, reuse: true}
	}
	if j.release, err = s.admission.acquire(ctx, party{caller: caller}, j.offer.weight(), program.MaxWait); err != nil {
		return Result{}, err
	}
	return s.execute(ctx, j)
}

// prepare checks the program, and waits for its image if that has to be built.
func (s *Sandbox) prepare(ctx context.Context, program Program) (job, error) {
	offer, err := s.offer(program.Profile)
	if err != nil {
		return job{}, err
	}
	if err := cmp.Or(program.Validate(offer.Profile), context.Cause(ctx)); err != nil {
		return job{}, err
	}
	_, err = s.images.ensure(ctx, offer.Profile)
	return job{Program: program, offer: offer, arrived: time.Now()}, err
}

func (s *Sandbox) offer(name string) (*offer, error) {
	return findProfile(s.offers, name)
}

// execute runs a job that holds a slot, and frees the slot before it waits for anything slow.
func (s *Sandbox) execute(ctx context.Context, j job) (Result, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	out := newOutput(j.offer.Output, j.Stdout, j.Stderr, cancel)
	c, result, err := s.attempt(ctx, j, out)
	j.release()

	result, err = s.deliver(j.Program, result, out, err)
	switch {
	case c == nil:
	case err != nil:
		within(c.removed, stopWait)
	case !j.SkipCleanupWait && j.share.batch == nil:
		result.Cleanup = c.awaitCleanup(ctx)
	}
	return result, err
}

// attempt runs the job, on another container if one turns out dead before the program has begun.
// It returns the container if that is now being removed.
func (s *Sandbox) attempt(ctx context.Context, j job, out *output) (*container, Result, error) {
	o := newOrder(j.Program, j.offer, j.inputFiles())
	o.Wipe = j.share != share{} && !j.offer.gVisor // under gVisor a program can reach into PID 1
	for {
		asked := time.Now()
		c, err := s.obtain(ctx, j.offer, j.share, j.MaxWait)
		if err != nil {
			return nil, Result{}, err
		}
		queued := time.Since(j.arrived)
		stop := context.AfterFunc(ctx, c.hangUp)
		c.send(o)
		report, err := c.receive(o, out)
		if stop() && err == nil && o.Wipe && report.done.Clean && s.fleet.park(c) {
			return nil, c.result(report, queued), nil
		}
		s.fleet.discard(c)
		switch {
		case err == nil:
			return c, c.result(report, queued), nil
		case ctx.Err() != nil:
			return c, Result{}, context.Cause(ctx)
		case !errors.Is(err, errNeverStarted) || c.born.After(asked):
			return c, Result{}, err
		}
	}
}

// obtain returns a ready container. If one fails to start it tries once more, after asking the
// engine for the image again: that finds a rebuilt image, and names a missing one or a stopped engine.
func (s *Sandbox) obtain(ctx context.Context, offer *offer, owner share, maxWait time.Duration) (*container, error) {
	deadline := time.After(cmp.Or(maxWait, defaultWait))
	for retried := false; ; retried = true {
		image, err := s.images.ensure(ctx, offer.Profile)
		if err != nil {
			return nil, err
		}
		c, err := s.fleet.take(ctx, offer, image.ID, owner, deadline)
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
		s.fleet.discard(c)
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		s.images.forget(offer.Image)
		if retried || errors.Is(c.startErr, errSlowStart) {
			return nil, unavailable("%w", c.startErr)
		}
	}
}

func (c *container) result(r *report, queued time.Duration) Result {
	result := r.result()
	result.Container, result.Image, result.Queued = c.name, c.image, queued
	return result
}

// deliver completes a result with its output, once the caller's writers have had all of that.
func (s *Sandbox) deliver(program Program, result Result, out *output, runErr error) (Result, error) {
	var writeErr error
	result.Stdout, result.Stderr, writeErr = out.end(result.OutputLimited)
	if err := cmp.Or(runErr, writeErr); err != nil {
		return Result{}, err
	}
	result.Hint = s.hint(program.Profile, result)
	if program.OnExit != nil {
		program.OnExit(result)
	}
	return result, nil
}
