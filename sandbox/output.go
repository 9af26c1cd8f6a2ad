package sandbox

import (
	"context"
	"sync"
	"unicode/utf8"
)

// output keeps a run's two streams, and tells the listener of them from a goroutine of its own.
// That goroutine reads the same store, so a slow listener costs neither time nor more memory.
type output struct {
	listen func(Event) error // nil if nobody listens
	grew   chan struct{}
	events chan Event // other than output
	told   chan error // gets one value, when the listener has heard all or has failed

	mu             sync.Mutex
	stdout, stderr []byte
	ended          bool
}

// newOutput calls stop if the listener fails.
func newOutput(listen func(Event) error, stop func(error)) *output {
	o := &output{listen: listen, grew: make(chan struct{}, 1), events: make(chan Event), told: make(chan error, 1)}
	if listen == nil {
		o.told <- nil
		return o
	}
	go func() {
		err := o.tell()
		if err != nil {
			stop(err)
		}
		o.told <- err
	}()
	return o
}

func (o *output) add(stderr bool, piece []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if stderr {
		o.stderr = append(o.stderr, piece...)
	} else {
		o.stdout = append(o.stdout, piece...)
	}
	notify(o.grew)
}

// send gives the listener an event, after the output so far. It waits until that is ready for it, or the context ends.
func (o *output) send(ctx context.Context, event Event) {
	select {
	case o.events <- event:
	case <-ctx.Done():
	}
}

// end waits for the listener and returns both streams. If the cap cut them, it drops half a character.
func (o *output) end(cut bool) (stdout, stderr string, err error) {
	o.mu.Lock()
	if o.ended = true; cut {
		o.stdout, o.stderr = wholeRunes(o.stdout), wholeRunes(o.stderr)
	}
	o.mu.Unlock()
	notify(o.grew)
	return string(o.stdout), string(o.stderr), <-o.told
}

func (o *output) tell() (err error) {
	var toldStdout, toldStderr int
	for ended := false; !ended && err == nil; {
		var event Event
		select {
		case <-o.grew:
		case event = <-o.events:
		}
		if _, first := event.(StartEvent); first { // output may already have followed it
			err = o.listen(event)
			continue
		}
		o.mu.Lock()
		stdout, stderr := o.stdout, o.stderr
		if ended = o.ended; !ended {
			stdout, stderr = wholeRunes(stdout), wholeRunes(stderr)
		}
		o.mu.Unlock()

		if len(stdout) > toldStdout {
			err, toldStdout = o.listen(StdoutEvent{string(stdout[toldStdout:])}), len(stdout)
		}
		if len(stderr) > toldStderr && err == nil {
			err, toldStderr = o.listen(StderrEvent{string(stderr[toldStderr:])}), len(stderr)
		}
		if event != nil && err == nil {
			err = o.listen(event)
		}
	}
	return err
}

// wholeRunes drops a character that has begun at the end of the text and is not complete.
func wholeRunes(text []byte) []byte {
	for i := len(text) - 1; i >= max(0, len(text)-utf8.UTFMax); i-- {
		if utf8.RuneStart(text[i]) {
			if !utf8.FullRune(text[i:]) {
				return text[:i]
			}
			break
		}
	}
	return text
}
