package sandbox

import "time"

func isClosed(channel <-chan struct{}) bool {
	select {
	case <-channel:
		return true
	default:
		return false
	}
}

// closedWithin reports whether the channel is closed before the time is up.
func closedWithin(channel <-chan struct{}, limit time.Duration) bool {
	select {
	case <-channel:
		return true
	case <-time.After(limit):
		return false
	}
}

// notify wakes whoever waits on a channel with a buffer of one, now or later.
func notify(channel chan struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}
