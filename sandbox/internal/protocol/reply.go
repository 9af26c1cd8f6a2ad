package protocol

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// State is how far a request has come.
type State int

// The states of a request.
const (
	Sent      State = iota // the program has not begun
	Running                // it has begun
	Exited                 // it has ended, and its files are coming
	Idle                   // the supervisor waits for the next request
	Abandoned              // the host gave the verdict itself, and the container is of no more use
)

// transitions has a row for each frame that the supervisor may send during a request.
var transitions = map[kind]struct {
	from, to State
	take     func(*Reply, frame) error
}{
	kindRefused:   {Sent, Idle, (*Reply).refused},
	kindStarted:   {Sent, Running, func(*Reply, frame) error { return nil }},
	kindStdout:    {Running, Running, (*Reply).printed},
	kindStderr:    {Running, Running, (*Reply).printed},
	kindCall:      {Running, Running, (*Reply).called},
	kindDrop:      {Running, Running, (*Reply).dropped},
	kindExited:    {Running, Exited, func(r *Reply, f frame) error { return f.decode(&r.Exit) }},
	kindException: {Exited, Exited, (*Reply).raised},
	kindDisplay:   {Exited, Exited, (*Reply).displayed},
	kindFile:      {Exited, Exited, (*Reply).beginFile},
	kindData:      {Exited, Exited, (*Reply).continueFile},
	kindDone:      {Exited, Idle, (*Reply).done},
}

// Output takes what a program prints, up to the cap. It must not block.
type Output func(stderr bool, piece []byte)

// Refusal is the error for a request whose files could not be written. The container is still of use.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Reply is what the supervisor said of one request, within the limits.
type Reply struct {
	State    State
	Started  time.Time
	Exit     Exit
	Files    []File   // by name
	Omitted  []string // the names of the files left behind
	Strays   []string // the paths of a few files in /tmp
	Reusable bool     // the container was wiped, and is as it was at its start

	Exception *Exception
	Displays  []Display

	displayBytes, tailRoom int
	limits                 Limits
	output                 Output
	calls                  *toolCalls // nil without tools
	outputBytes, fileBytes int64
}

// SIGKILL is that signal's number in the guest.
const SIGKILL = 9

// Abandon ends the reply with the host's own verdict on a program that it is about to kill.
func (r *Reply) Abandon(verdict Exit) {
	verdict.Code = -SIGKILL
	r.State, r.Exit = Abandoned, verdict
}

func (r *Reply) take(f frame) error {
	transition, known := transitions[f.kind]
	if !known || transition.from != r.State {
		return broken("a frame %q out of turn", f.kind)
	}
	r.State = transition.to
	return transition.take(r, f)
}

func (*Reply) refused(f frame) error {
	return Refusal(fmt.Sprintf("%.1200s", strings.ToValidUTF8(string(f.payload), "?")))
}

func (r *Reply) printed(f frame) error {
	if f.kind == kindStderr && len(f.payload) <= r.tailRoom {
		r.tailRoom -= len(f.payload)
		r.output(true, f.payload)
		return nil
	}
	fits := min(int64(len(f.payload)), r.limits.Output-r.outputBytes)
	r.outputBytes += fits
	if r.output(f.kind == kindStderr, f.payload[:fits]); fits < int64(len(f.payload)) {
		r.Abandon(Exit{OutputLimited: true}) // an honest supervisor stops at the cap by itself
	}
	return nil
}

func (r *Reply) beginFile(f frame) error {
	var file File
	if err := f.decode(&file); err != nil {
		return err
	}
	if file.Size < 0 || file.Size > r.limits.FileBytes-r.fileBytes || len(r.Files) == r.limits.Files || len(file.Name) > 4*maxNameBytes {
		return broken("files past the limit")
	}
	file.Content = make([]byte, 0, file.Size)
	r.Files, r.fileBytes = append(r.Files, file), r.fileBytes+file.Size
	return nil
}

func (r *Reply) continueFile(f frame) error {
	if len(r.Files) > 0 && len(f.payload) > 0 {
		if last := &r.Files[len(r.Files)-1]; int64(len(last.Content)+len(f.payload)) <= last.Size {
			last.Content = append(last.Content, f.payload...)
			return nil
		}
	}
	return broken("data that no file has room for")
}

func (r *Reply) done(f frame) error {
	var last struct {
		Omitted []string `json:"omitted"`
		Strays  []string `json:"strays"`
		Clean   bool     `json:"clean"`
	}
	if err := f.decode(&last); err != nil {
		return err
	}
	var kept []File
	var names, omitted []string
	for _, file := range r.Files {
		// A name that was not UTF-8 arrives with U+FFFD in it, and so is not the file's real name.
		if int64(len(file.Content)) < file.Size || nameProblem(file.Name) != "" || strings.ContainsRune(file.Name, '\uFFFD') {
			omitted = append(omitted, file.Name)
		} else {
			kept, names = append(kept, file), append(names, file.Name)
		}
	}
	if err := CheckNames(names...); err != nil {
		return broken("%w", err)
	}
	slices.SortFunc(kept, func(a, b File) int { return strings.Compare(a.Name, b.Name) })
	omitted = append(omitted, last.Omitted...)
	for _, name := range omitted[:min(len(omitted), r.limits.Files)] {
		r.Omitted = append(r.Omitted, fmt.Sprintf("%.255s", name))
	}
	r.Files, r.Strays, r.Reusable = kept, last.Strays, last.Clean
	return nil
}
