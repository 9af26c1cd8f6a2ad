package client

import (
	"bytes"
	"context"
	"iter"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
)

const (
	// chunkBytes bounds a request but for its shared code and files. Encoded, it is within any server's limit.
	chunkBytes = 8 << 20
	// entryBytes is what a file, an argument or a variable counts for beyond its text, which also bounds their number.
	entryBytes = 256
	// inputPause is how long programs wait for more before they are sent.
	inputPause = 200 * time.Millisecond
)

// chunks ranges over the programs in another goroutine, and groups them into requests.
func chunks(ctx context.Context, programs iter.Seq[sandbox.Program]) iter.Seq[[]sandbox.Program] {
	return func(yield func([]sandbox.Program) bool) {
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
		var next chunk
		flush := func() bool {
			full := next.programs
			next = chunk{}
			return len(full) == 0 || yield(full)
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

// chunk is the programs of one request. The code and the files that weigh most in it travel once.
type chunk struct {
	programs []sandbox.Program
	other    int // the bytes of all but code and files
	code     tally[string]
	files    tally[[]sandbox.File]
}

// add reports false, and adds nothing, if the program belongs in the next request.
func (c *chunk) add(p sandbox.Program) bool {
	grown := c.with(p)
	size := grown.other + grown.code.unshared() + grown.files.unshared()
	if len(grown.programs) > api.MaxBatchRuns || (len(grown.programs) > 1 && size > chunkBytes) {
		return false
	}
	*c = grown
	return true
}

func (c chunk) with(p sandbox.Program) chunk {
	c.other += len(p.Stdin) + len(p.Profile)
	for _, arg := range p.Args {
		c.other += entryBytes + len(arg)
	}
	for name, value := range p.Env {
		c.other += entryBytes + len(name) + len(value)
	}
	c.code = c.code.with(&p.Code, len(p.Code), func(a, b string) bool { return a == b })
	c.files = c.files.with(&p.Files, filesSize(p.Files), sameFiles)
	c.programs = append(c.programs, p)
	return c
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

// tally weighs the distinct values of one field.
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

// newBatchRequest encodes a chunk's programs. One that JSON cannot carry has its reason in
// refusals, and an empty run that the server refuses in its place.
func newBatchRequest(programs []sandbox.Program) (request api.BatchRequest, refusals []error) {
	var weights chunk
	for _, program := range programs {
		weights = weights.with(program)
	}
	shared := sandbox.Program{Code: weights.code.shared().value, Files: weights.files.shared().value, MaxWait: programs[0].MaxWait}
	encoded, err := api.NewExecuteRequest(shared)
	if err != nil || !utf8.ValidString(shared.Code) || slices.ContainsFunc(programs, givesMainTwice) {
		shared, encoded = sandbox.Program{}, api.ExecuteRequest{Waits: encoded.Waits}
	}
	request = api.BatchRequest{Code: encoded.Code, Files: encoded.Files, MaxWaitMS: encoded.MaxWaitMS, StreamResults: true}
	for _, program := range programs {
		if program.Code == shared.Code {
			program.Code = ""
		}
		if sameFiles(program.Files, shared.Files) && utf8.ValidString(program.Code) {
			program.Files = nil
		}
		run, err := api.NewExecuteRequest(program)
		if err != nil {
			run = api.ExecuteRequest{Program: api.Program{Input: api.Input{TimeoutMS: new(api.Whole(0))}}}
		}
		request.Runs, refusals = append(request.Runs, api.BatchRun{Program: run.Program}), append(refusals, err)
	}
	return request, refusals
}

// givesMainTwice tells a program that sharing its code would make valid.
func givesMainTwice(p sandbox.Program) bool {
	return p.Code != "" && slices.ContainsFunc(p.Files, sandbox.File.IsMain)
}

// sharesRefused reports whether a request was refused for what all of its programs have in common.
func sharesRefused(refusal *sandbox.InputError, programs []sandbox.Program) bool {
	first := programs[0]
	return !slices.ContainsFunc(programs, func(p sandbox.Program) bool {
		switch refusal.Field {
		case "code":
			return p.Code != first.Code
		case "files":
			return !sameFiles(p.Files, first.Files)
		case "body":
			return filesSize(p.Files) <= chunkBytes || !sameFiles(p.Files, first.Files)
		default:
			return true
		}
	})
}
