package sandbox

import (
	"errors"
	"math"
	"os"
	"slices"
	"time"
)

const (
	// refillDelay lets a short run and its removal finish before a new container competes for the CPU.
	refillDelay = 200 * time.Millisecond
	// After a failed start the pool waits from retryInterval up to maxBackOff, so a stopped engine is not hammered.
	retryInterval = time.Second
	maxBackOff    = 4 * time.Second
	// sweepInterval is how long a dead owner's container, or one of a replaced image, may linger.
	sweepInterval = 15 * time.Second
)

// refillPool starts containers ahead until the sandbox closes. Several goroutines run it side by side.
func (s *Sandbox) refillPool() {
	all := s.containers
	backOff := retryInterval
	for s.life.Err() == nil {
		started, err := s.startOneAhead()
		switch {
		case err != nil && s.life.Err() == nil:
			all.log.Warn("cannot start a container ahead", "error", err)
			closedWithin(s.life.Done(), backOff)
			backOff = min(2*backOff, maxBackOff)
		case started:
			backOff = retryInterval
		default:
			select {
			case <-all.wake:
			case <-time.After(retryInterval):
			case <-s.life.Done():
			}
		}
	}
}

// startOneAhead starts one container for the profile that has the fewest, and waits until it is ready.
func (s *Sandbox) startOneAhead() (bool, error) {
	all, most := s.containers, s.poolCap()
	profile := all.nextToRefill(s.profiles, most)
	if profile == nil {
		return false, nil
	}
	image, err := s.images.find(s.life, profile.Profile)
	if err != nil {
		return false, err
	}
	c, err := all.addToPool(profile, image.ID, most)
	if c == nil {
		return false, err
	}
	notify(all.wake) // another goroutine may find more to do
	select {
	case <-c.ready:
	case <-s.life.Done():
		return false, nil
	}
	var failure *error
	if c.startErr != nil && !errors.Is(c.startErr, os.ErrClosed) { // closed: it was discarded meanwhile
		s.images.forget(profile.Image)
		failure, err = &c.startErr, c.startErr
	}
	if profile == s.profiles[0] {
		s.health.poolFailure.Store(failure)
	}
	return true, err
}

// poolCap lowers every pool's size while the CPU is needed for programs that are waiting.
func (s *Sandbox) poolCap() int {
	switch {
	case int(s.starting.Load()) >= max(2, s.containers.engine.CPUs): // the engine is behind: one started ahead would be no sooner
		return 0
	case s.batches.Load() > 0:
		return 1
	}
	return math.MaxInt
}

// nextToRefill drops the idle containers that are of no more use, and returns the profile whose pool
// is the emptiest, or nil if none should grow.
func (all *containers) nextToRefill(profiles []*servedProfile, most int) (next *servedProfile) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, c := range slices.Clone(all.idle) {
		if c.dead() || c.expired() {
			all.discardLocked(c)
		}
	}
	for _, profile := range profiles {
		if all.shouldGrow(profile, most) && (next == nil || all.pooled(profile) < all.pooled(next)) {
			next = profile
		}
	}
	return next
}

func (all *containers) pooled(profile *servedProfile) (count int) {
	for _, c := range all.idle {
		if c.profile == profile && c.runs == 0 {
			count++
		}
	}
	return count
}

func (all *containers) shouldGrow(profile *servedProfile, most int) bool {
	return profile.inUse && all.pooled(profile) < min(profile.pool, most) && all.life.Err() == nil && len(all.waiting) == 0 && all.fits(profile, all.used)
}

func (all *containers) addToPool(profile *servedProfile, image string, most int) (*container, error) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if !all.shouldGrow(profile, most) {
		return nil, nil
	}
	return all.startIdle(profile, image)
}

func (all *containers) startIdle(profile *servedProfile, image string) (*container, error) {
	c, err := all.start(profile, image, true, nil)
	if err == nil {
		all.idle = append(all.idle, c)
	}
	return c, err
}

// sweepRegularly removes abandoned containers, and pooled ones whose image was rebuilt or removed.
func (s *Sandbox) sweepRegularly() {
	for !closedWithin(s.life.Done(), sweepInterval) {
		s.containers.sweep(s.life)
		s.images.refresh(s.life)
		s.containers.discardAll(func(c *container) bool {
			return c.taken.IsZero() && s.images.known(c.profile.Image).ID != c.image
		})
	}
}
