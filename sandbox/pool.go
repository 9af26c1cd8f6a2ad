package sandbox

import (
	"errors"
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

// keepPool starts containers ahead, one at a time, until the sandbox closes.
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
	f := s.fleet
	offer := f.neediest(s.offers, s.batches.Load() > 0)
	if offer == nil {
		return false, nil
	}
	image, err := s.images.find(s.life, offer.Profile)
	if err != nil {
		return false, err
	}
	c, err := f.startAhead(offer, image.ID)
	if c == nil {
		return false, err
	}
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

// neediest drops the spare containers that are of no more use, and picks the profile to start
// one for. While a batch has the CPU, one ready container is enough.
func (f *fleet) neediest(offers []*offer, batchRunning bool) *offer {
	f.mu.Lock()
	defer f.mu.Unlock()
	ready := map[*offer]int{}
	for _, c := range slices.Clone(f.spare) {
		if c.dead() || c.worn() {
			f.discardLocked(c)
		} else if c.runs == 0 {
			ready[c.offer]++
		}
	}
	var neediest *offer
	for _, offer := range offers {
		want := offer.pool
		if batchRunning {
			want = min(want, 1)
		}
		if offer.inUse && ready[offer] < want && f.hasRoomAhead(offer) && (neediest == nil || ready[offer] < ready[neediest]) {
			neediest = offer
		}
	}
	return neediest
}

func (f *fleet) hasRoomAhead(offer *offer) bool {
	return f.life.Err() == nil && f.needy == 0 && f.fits(offer, f.used)
}

func (f *fleet) startAhead(offer *offer, image string) (*container, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.hasRoomAhead(offer) {
		return nil, nil
	}
	c, err := f.start(offer, image)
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
