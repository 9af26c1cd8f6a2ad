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

// put sends a part that may hold a backend's answer, and releases the room for that. It waits for the reader
// only if the part is small, and the first in line. No two goroutines may call it, or post, at once.
func (o *outbox) put(part wire.Part) error {
	small, err := o.add(part, budget.Small)
	o.account.ReleaseAnswer()
	if small == nil {
		return err
	}
	defer small.Close()
	return send(o.w, small.CopyTo)
}

// post never waits for the reader. It is for a part that is sent while an answer may have room.
func (o *outbox) post(part wire.Part) error {
	_, err := o.add(part, -1)
	return err
}

// add encodes the part. If that is the first in line and within the size, it returns its spool for the caller to send.
func (o *outbox) add(part wire.Part, size int64) (small *budget.Spool, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.next == nil {
		o.next = o.account.NewSpool()
	}
	if o.err == nil {
		o.err = part(o.next)
	}
	switch {
	case o.err != nil, o.sending != nil:
	case o.next.Size() <= size:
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
