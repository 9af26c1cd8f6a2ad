package sandbox

import (
	"fmt"
	"io"
	"sync"
	"unicode/utf8"
)

// output keeps a run's two streams, up to the cap, and feeds the caller's writers from that
// store in a goroutine of its own. So a slow writer costs neither time nor more memory.
type output struct {
	mu      sync.Mutex
	streams [2][]byte // stdout, stderr
	room    int64
	ended   bool

	writers [2]io.Writer
	grew    chan struct{}
	fed     chan error // nil without writers
}

// newOutput calls fail if a writer does.
func newOutput(limit int64, stdout, stderr io.Writer, fail func(error)) *output {
	o := &output{room: limit, writers: [2]io.Writer{stdout, stderr}, grew: make(chan struct{}, 1)}
	if stdout != nil || stderr != nil {
		o.fed = make(chan error, 1)
		go func() {
			err := o.feed()
			if err != nil {
				fail(err)
			}
			o.fed <- err
		}()
	}
	return o
}

// add stores what fits of a chunk, and reports whether all did.
func (o *output) add(stderr bool, chunk []byte) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	stream := &o.streams[0]
	if stderr {
		stream = &o.streams[1]
	}
	fits := min(int64(len(chunk)), o.room)
	*stream, o.room = append(*stream, chunk[:fits]...), o.room-fits
	if !o.ended {
		signal(o.grew)
	}
	return fits == int64(len(chunk))
}

// end waits for the writers and returns both streams. If the cap cut them, it drops half a character.
func (o *output) end(cut bool) (stdout, stderr string, err error) {
	o.mu.Lock()
	if cut {
		o.streams = [2][]byte{wholeRunes(o.streams[0]), wholeRunes(o.streams[1])}
	}
	stdout, stderr = string(o.streams[0]), string(o.streams[1])
	o.ended = true
	o.mu.Unlock()

	if o.fed != nil {
		signal(o.grew)
		err = <-o.fed
	}
	return stdout, stderr, err
}

func (o *output) feed() error {
	var sent [2]int
	for ended := false; !ended; {
		<-o.grew
		o.mu.Lock()
		streams := o.streams
		ended = o.ended
		o.mu.Unlock()

		for i, stream := range streams {
			if !ended {
				stream = wholeRunes(stream)
			}
			if o.writers[i] == nil || len(stream) <= sent[i] {
				continue
			}
			if _, err := o.writers[i].Write(stream[sent[i]:]); err != nil {
				return fmt.Errorf("passing on the program's output: %w", err)
			}
			sent[i] = len(stream)
		}
	}
	return nil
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

// signal wakes whoever waits on a channel with a buffer of one, now or later.
func signal(channel chan struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}
