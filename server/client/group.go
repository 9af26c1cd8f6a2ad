package client

import (
	"bytes"
	"context"
	"iter"
	"reflect"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
)

const (
	// groupBytes bounds a request but for its shared code and files. Encoded, it is within any server's limit.
	groupBytes = 8 << 20
	// entryBytes is what a file, an argument or a variable counts for beyond its text, which also bounds their number.
	entryBytes = 256
	// inputPause is how long programs wait for more before they are sent.
	inputPause = 200 * time.Millisecond
)

// groups ranges over the programs in another goroutine, and yields them a request at a time.
func groups(ctx context.Context, programs iter.Seq[sandbox.Program]) iter.Seq[group] {
	return func(yield func(group) bool) {
		input := make(chan sandbox.Program)
		go func() {
			defer close(input)
			for program := range programs {
				select {
				case input <- program:
				case <-ctx.Done():
					return
				}
			}
		}()
		var next group
		flush := func() bool {
			full := next
			next = group{}
			return len(full.programs) == 0 || yield(full)
		}
		for going := true; going; {
			select {
			case program, more := <-input:
				if !more {
					flush()
					return
				}
				going = next.add(program) || (flush() && next.add(program))
			case <-time.After(inputPause):
				going = flush()
			case <-ctx.Done():
				return
			}
		}
	}
}

// group is the programs of one request. The code and the files that weigh most in it travel once.
type group struct {
	programs []sandbox.Program
	other    int // the bytes of all but code and files
	code     tally[string]
	files    tally[[]sandbox.File]
}

// add reports false, and adds nothing, if the program belongs in the next request.
func (g *group) add(p sandbox.Program) bool {
	grown := g.with(p)
	size := grown.other + grown.code.unshared() + grown.files.unshared()
	if len(grown.programs) > api.MaxBatchRuns || (len(grown.programs) > 1 && size > groupBytes) {
		return false
	}
	*g = grown
	return true
}

func (g group) with(p sandbox.Program) group {
	if !utf8.ValidString(p.Code) { // it travels as a file
		p.Code, p.Files = "", append(slices.Clip(p.Files), sandbox.File{Name: sandbox.MainFile, Content: []byte(p.Code)})
	}
	rest := p
	rest.Code, rest.Files = "", nil
	g.other += weigh(reflect.ValueOf(rest))
	g.code = g.code.with(&p.Code, len(p.Code), func(a, b string) bool { return a == b })
	g.files = g.files.with(&p.Files, filesSize(p.Files), sameFiles)
	g.programs = append(g.programs, p)
	return g
}

// weigh returns the bytes that a value counts for in a request. It walks the value, so it misses no field.
func weigh(value reflect.Value) (size int) {
	switch value.Kind() {
	case reflect.String:
		return value.Len()
	case reflect.Struct:
		for _, field := range value.Fields() {
			size += weigh(field)
		}
	case reflect.Slice, reflect.Map:
		for key, item := range value.Seq2() {
			size += entryBytes + weigh(key) + weigh(item)
		}
	}
	return size
}

func filesSize(files []sandbox.File) (size int) {
	for _, file := range files {
		size += entryBytes + len(file.Name) + len(file.Content)
	}
	return size
}

func sameFiles(a, b []sandbox.File) bool {
	return slices.EqualFunc(a, b, func(a, b sandbox.File) bool { return a.Name == b.Name && bytes.Equal(a.Content, b.Content) })
}

// tally weighs the distinct values of one field, to find the one that saves most by travelling once.
type tally[T any] struct {
	seen     []weighed[T]
	heaviest weighed[T]
	total    int
	lacking  bool // some program has no value, and must not be given a shared one
}

type weighed[T any] struct {
	value  T
	weight int // its size times its uses
}

// with returns the tally with one more use of the value, and points the value at an equal one seen before.
// The tally that it was called on must not be used again.
func (t tally[T]) with(value *T, size int, equal func(a, b T) bool) tally[T] {
	if size == 0 {
		t.lacking = true
		return t
	}
	i := slices.IndexFunc(t.seen, func(w weighed[T]) bool { return equal(w.value, *value) })
	if i < 0 {
		i, t.seen = len(t.seen), append(t.seen, weighed[T]{value: *value})
	}
	*value = t.seen[i].value
	t.seen[i].weight += size
	if t.total += size; t.seen[i].weight > t.heaviest.weight {
		t.heaviest = t.seen[i]
	}
	return t
}

func (t tally[T]) shared() (none weighed[T]) {
	if t.lacking {
		return none
	}
	return t.heaviest
}

func (t tally[T]) unshared() int { return t.total - t.shared().weight }
