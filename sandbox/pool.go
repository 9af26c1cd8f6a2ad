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
	refillDelay   = 200 * time.Millisecond
	retryInterval = time.Second
	maxBackOff    = 4 * time.Second
	sweepInterval = 15 * time.Second
)

// scheduleRefill notes that a profile is in use. The fleet's lock is held.
func (f *fleet) scheduleRefill(offer *offer) {
	offer.inUse = true
	time.AfterFunc(refillDelay, func() { signal(f.wake) })
}

// keepPool starts containers ahead until the sandbox closes. Several keepers work side by side.
func (s *Sandbox) keepPool() {
	f := s.fleet
	backOff := retryInterval
	for s.life.Err() == nil {
		started, err := s.refill()
		switch {
		case err != nil && s.life.Err() == nil:
			f.log.Warn("cannot start a container ahead", "error", err)
			within(s.life.Done(), backOff)
			backOff = min(2*backOff, maxBackOff)
		case started:
			backOff = retryInterval
		default:
			select {
			case <-f.wake:
			case <-time.After(retryInterval):
			case <-s.life.Done():
			}
		}
	}
}

// refill starts one container for the profile that has the fewest, and waits until it is ready.
func (s *Sandbox) refill() (bool, error) {
	f, most := s.fleet, s.poolBound()
	offer := f.neediest(s.offers, most)
	if offer == nil {
		return false, nil
	}
	image, err := s.images.find(s.life, offer.Profile)
	if err != nil {
		return false, err
	}
	c, err := f.startAhead(offer, image.ID, most)
	if c == nil {
		return false, err
	}
	signal(f.wake) // another keeper may find more to do
	select {
	case <-c.ready:
	case <-s.life.Done():
		return false, nil
	}
	var failure *error
	if c.startErr != nil && !errors.Is(c.startErr, os.ErrClosed) { // closed: it was discarded meanwhile
		s.images.forget(offer.Image)
		failure, err = &c.startErr, c.startErr
	}
	if offer == s.offers[0] {
		s.health.poolFailure.Store(failure)
	}
	return true, err
}

// poolBound lowers every pool's size while the CPU has better things to do.
func (s *Sandbox) poolBound() int {
	switch {
	case int(s.starting.Load()) >= max(2, s.fleet.engine.CPUs): // the engine is behind: one started ahead would be no sooner
		return 0
	case s.batches.Load() > 0:
		return 1
	}
	return math.MaxInt
}

// neediest drops the spare containers that are of no more use, and picks the profile to start one for.
func (f *fleet) neediest(offers []*offer, most int) (neediest *offer) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, c := range slices.Clone(f.spare) {
		if c.dead() || c.worn() {
			f.discardLocked(c)
		}
	}
	for _, offer := range offers {
		if f.wantsAhead(offer, most) && (neediest == nil || f.pooled(offer) < f.pooled(neediest)) {
			neediest = offer
		}
	}
	return neediest
}

func (f *fleet) pooled(offer *offer) (count int) {
	for _, c := range f.spare {
		if c.offer == offer && c.runs == 0 {
			count++
		}
	}
	return count
}

func (f *fleet) wantsAhead(offer *offer, most int) bool {
	return offer.inUse && f.pooled(offer) < min(offer.pool, most) && f.life.Err() == nil && f.needy == 0 && f.fits(offer, f.used)
}

func (f *fleet) startAhead(offer *offer, image string, most int) (*container, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.wantsAhead(offer, most) {
		return nil, nil
	}
	c, err := f.start(offer, image, true)
	if err == nil {
		f.spare = append(f.spare, c)
	}
	return c, err
}

// keepTidy sweeps, and follows images that were rebuilt or removed, until the sandbox closes.
func (s *Sandbox) keepTidy() {
	for !within(s.life.Done(), sweepInterval) {
		s.fleet.sweep(s.life)
		s.images.refresh(s.life)
		s.fleet.discardAll(func(c *container) bool {
			return c.taken.IsZero() && s.images.known(c.offer.Image).ID != c.image
		})
	}
}
