package httpio

import (
	"net/http"
	"sync"

	"github.com/blast-radius-zero/brz/server/internal/budget"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

// outbox sends the parts of an answer in order. A large part goes to a spool, and another goroutine sends it.
// So a slow reader neither keeps the part in memory, nor holds up the worker that has the next one.
type outbox struct {
	w         http.ResponseWriter
	account   *budget.Account
	onFailure func() // of a part that was left to the other goroutine

	mu      sync.Mutex
	sending chan struct{} // while that goroutine runs; it is closed at its end
	next    *budget.Spool // what has come since it took the last spool
	err     error
}

// put must not be called by two goroutines at once. It waits for the reader only if the part is small, and the first in line.
func (o *outbox) put(part wire.Part) error {
	small, err := o.add(part)
	if small == nil {
		return err
	}
	defer small.Close()
	return send(o.w, small.CopyTo)
}

// add encodes the part. It returns the spool if that is for the caller to send.
func (o *outbox) add(part wire.Part) (small *budget.Spool, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	defer o.account.ReleaseAnswer()
	if o.next == nil {
		o.next = o.account.NewSpool()
	}
	if o.err == nil {
		o.err = part(o.next)
	}
	switch {
	case o.err != nil, o.sending != nil:
	case o.next.Size() <= budget.Small:
		small, o.next = o.next, nil
	default:
		o.sending = make(chan struct{})
		go o.drain()
	}
	return small, o.err
}

func (o *outbox) drain() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.next != nil && o.err == nil {
		spool := o.next
		o.next = nil
		o.mu.Unlock()
		err := send(o.w, spool.CopyTo)
		spool.Close()
		o.mu.Lock()
		if err != nil {
			o.err = err
			o.onFailure()
		}
	}
	close(o.sending)
	o.sending = nil
}

func (o *outbox) busy() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.sending != nil
}

// wait returns once all that was put has been sent, or cannot be.
func (o *outbox) wait() {
	o.mu.Lock()
	sending := o.sending
	o.mu.Unlock()
	if sending != nil {
		<-sending
	}
}
