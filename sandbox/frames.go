package sandbox

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// The kinds of frame. guest/frames.py is the other end.
const (
	frameRequest   = 'R' // followed by the bytes of the files and of stdin
	frameInterrupt = 'I'

	frameCompiled = 'C' // see guest/start.py
	frameReady    = 'Y'
	frameRefused  = 'N'
	frameStarted  = 'S'
	frameStdout   = 'O'
	frameStderr   = 'E'
	frameExited   = 'X'
	frameFile     = 'F'
	frameData     = 'B'
	frameDone     = 'D'

	maxFrameBytes = 4 * mib
)

var errGarbage = errors.New("the supervisor broke the protocol")

type frame struct {
	kind    byte
	payload []byte
}

// appendFrame adds a frame whose payload is the value as JSON.
func appendFrame(to []byte, kind byte, value any) []byte {
	payload, _ := json.Marshal(value) // only this package's plain structs come here
	return append(binary.BigEndian.AppendUint32(append(to, kind), uint32(len(payload))), payload...)
}

func readFrame(from io.Reader) (frame, error) {
	var head [5]byte
	if _, err := io.ReadFull(from, head[:]); err != nil {
		return frame{}, err
	}
	size := binary.BigEndian.Uint32(head[1:])
	if size > maxFrameBytes {
		return frame{}, fmt.Errorf("%w: a frame of %d bytes", errGarbage, size)
	}
	payload := make([]byte, size)
	_, err := io.ReadFull(from, payload)
	return frame{head[0], payload}, err
}

func (f frame) decode(into any) error {
	if json.Unmarshal(f.payload, into) != nil {
		return fmt.Errorf("%w: a malformed frame %q", errGarbage, f.kind)
	}
	return nil
}

type request struct {
	Cell    *string           `json:"cell,omitempty"` // a session's code, in place of main.py
	Args    []string          `json:"args"`
	Env     map[string]string `json:"env"`
	Files   [][2]any          `json:"files"` // each name and size
	Stdin   int               `json:"stdin"`
	Timeout float64           `json:"timeout"`
	Live    bool              `json:"live"` // pass output on at once
	Wipe    bool              `json:"wipe"` // make the container fit for another run
}

type exited struct {
	Code          int     `json:"code"` // a signal's number, negated, if one ended it
	TimedOut      bool    `json:"timed_out"`
	OutputLimited bool    `json:"output_limited"`
	OOMKilled     bool    `json:"oom_killed"`
	Seconds       float64 `json:"seconds"`
	CPUSeconds    float64 `json:"cpu_seconds"`
	PeakMemory    int64   `json:"peak_memory"`
	Value         string  `json:"value"`
	StateLost     bool    `json:"state_lost"`
}

type fileHeader struct {
	Name string `json:"name"`
	Size int64  `json:"size"`
}

type done struct {
	Omitted []string `json:"omitted"`
	Clean   bool     `json:"clean"` // wiped, and as it was at the start
}
