package protocol

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"
)

type kind byte

// The kinds of frame. A spec checks that guest/frames.py has the same.
const (
	kindRun       kind = 'R'
	kindCell      kind = 'L'
	kindInterrupt kind = 'I'
	kindTransfer  kind = 'W'
	kindData      kind = 'B' // goes both ways
	kindGroup     kind = 'G' // goes both ways
	kindCompiled  kind = 'C'
	kindPreload   kind = 'P' // goes both ways
	kindReady     kind = 'Y'
	kindRefused   kind = 'N'
	kindStarted   kind = 'S'
	kindStdout    kind = 'O'
	kindStderr    kind = 'E'
	kindExited    kind = 'X'
	kindException kind = 'Z'
	kindDisplay   kind = 'V'
	kindCall      kind = 'T'
	kindDrop      kind = 'U'
	kindAnswer    kind = 'A'
	kindFile      kind = 'F'
	kindDone      kind = 'D'
)

const (
	headerBytes = 9
	// maxFrameBytes bounds what the supervisor can make the host allocate. Its largest honest frame
	// is a display that takes all the room for them.
	maxFrameBytes = MaxDisplayBytes
	// dataBytes is the most that one data frame carries to the supervisor, which holds it in memory.
	dataBytes = 64 << 10
)

// ErrBroken means that the supervisor sent something that the protocol does not allow.
var ErrBroken = errors.New("the supervisor broke the protocol")

func broken(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrBroken, fmt.Errorf(format, args...))
}

type frame struct {
	kind    kind
	id      uint32
	payload []byte
}

func (f frame) header() []byte {
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32([]byte{byte(f.kind)}, f.id), uint32(len(f.payload)))
}

// readFrame reads the next frame, which must belong to the request with that id.
func readFrame(from io.Reader, id uint32) (frame, error) {
	var header [headerBytes]byte
	if _, err := io.ReadFull(from, header[:]); err != nil {
		return frame{}, err
	}
	f, size := frame{kind: kind(header[0]), id: binary.BigEndian.Uint32(header[1:])}, binary.BigEndian.Uint32(header[5:])
	if f.id != id || size > maxFrameBytes {
		return f, broken("a frame of %d bytes for request %d, during request %d", size, f.id, id)
	}
	f.payload = make([]byte, size)
	_, err := io.ReadFull(from, f.payload)
	return f, err
}

func (f frame) decode(into any) error {
	if json.Unmarshal(f.payload, into) != nil {
		return broken("a malformed frame %q", f.kind)
	}
	return nil
}

// Request is a program as the supervisor takes it.
type Request struct {
	Cell    *string           `json:"cell,omitempty"`    // a session's code; nil runs the main.py among the files
	Command string            `json:"command,omitempty"` // for Bash, in place of main.py or of the cell
	Args    []string          `json:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	Files   []File            `json:"files,omitempty"`
	Stdin   string            `json:"-"`
	Timeout float64           `json:"timeout"` // in seconds
	Live    bool              `json:"live"`    // pass output on at once, rather than a quarter second's at a time
	Wipe    bool              `json:"wipe"`    // afterwards, make the container fit for another run

	Truncate bool   `json:"truncate,omitempty"` // past the cap, go on and keep the two ends of the output
	Buffered bool   `json:"buffered,omitempty"` // run Python without -u
	Tools    *Tools `json:"tools,omitempty"`

	Imports []string `json:"imports,omitempty"` // modules for the supervisor to import first, for this run and later ones
	// HoldStart lets the started frame wait for the next one, which spares a short run a third of its trips
	// through the engine. If the conversation then breaks off, the program counts as begun.
	HoldStart bool `json:"hold_start,omitempty"`

	// These are for a session's call.
	Context     string `json:"context,omitempty"`      // names the interpreter
	Reset       bool   `json:"reset,omitempty"`        // end that interpreter first
	Startup     string `json:"startup,omitempty"`      // code that a new interpreter runs before its first cell
	OutputsOnly bool   `json:"outputs_only,omitempty"` // print neither what is displayed nor the traceback
	// StderrTail, if set, takes stderr out of the cap. Only so many of its last bytes come, at the end.
	StderrTail int `json:"stderr_tail,omitempty"`

	CPUSeconds  float64 `json:"cpu_seconds,omitempty"`  // a limit on the CPU time of all its processes
	CPUWait     float64 `json:"cpu_wait,omitempty"`     // with that: the seconds of waiting for a CPU that are off the clock
	MemoryBytes int64   `json:"memory_bytes,omitempty"` // a limit below the container's
}

// Longest is the most that the program can run by the host's clock, apart from its waits for tools.
func (r Request) Longest() time.Duration {
	return time.Duration((r.Timeout + r.CPUWait) * float64(time.Second))
}

// File is a file under /work, going in or coming out. Its content travels in data frames.
type File struct {
	Name    string `json:"name"`
	Size    int64  `json:"size"`
	Content []byte `json:"-"`
}

// Exit is how a program ended.
type Exit struct {
	Code          int     `json:"code"` // a signal's number, negated, if one ended it
	TimedOut      bool    `json:"timed_out"`
	OutputLimited bool    `json:"output_limited"`
	OOMKilled     bool    `json:"oom_killed"`
	Seconds       float64 `json:"seconds"`
	CPUSeconds    float64 `json:"cpu_seconds"`
	PeakMemory    int64   `json:"peak_memory"`
	Value         string  `json:"value"`

	Truncated       bool `json:"truncated"`        // the middle of the output was left out, as the request allowed
	DisplaysOmitted bool `json:"displays_omitted"` // some did not fit

	LostContexts  []string `json:"lost_contexts"`  // a session's interpreters that have died
	Completed     bool     `json:"completed"`      // it ran to its last line
	CPULimited    bool     `json:"cpu_limited"`    // it timed out by the request's limit on CPU time
	MemoryLimited bool     `json:"memory_limited"` // it passed the request's limit on memory
}
