package protocol

import (
	"encoding/json"
	"slices"
	"time"
)

// PieceBytes is the most of a file that one step carries. It is a whole number of data frames,
// since the supervisor's checksum depends on where they begin.
const PieceBytes = 8 * dataBytes

// Step is one request about a session's files. guest/transfer.py has a method for each.
// Every step is short, so a slow sender or reader keeps only the host waiting.
type Step struct {
	Step   string `json:"step"` // begin, write, keep, drop, read, delete or listing
	Name   string `json:"name"`
	Offset int64  `json:"offset"`
	Size   int64  `json:"size"`   // to begin, the file's if it is known; else the most data that may come back
	Memory int64  `json:"memory"` // the container's limit
	Data   []byte `json:"-"`
}

// FileError is a step that failed. The container is still of use, and an upload under way has been dropped.
type FileError struct {
	Errno  int    `json:"errno"` // by Linux's numbers
	Reason string `json:"reason"`
}

func (e *FileError) Error() string { return e.Reason }

// Transfer takes one step. It appends the data that comes back to the buffer, and also returns the file's size.
func (c *Conn) Transfer(step Step, buffer []byte) (data []byte, size int64, err error) {
	c.lastID++
	payload, _ := json.Marshal(struct { // plain data, so it cannot fail
		Step
		DataSize int `json:"data_size"`
	}{step, len(step.Data)})
	frames := []frame{{kindTransfer, c.lastID, payload}}
	for piece := range slices.Chunk(step.Data, dataBytes) {
		frames = append(frames, frame{kindData, c.lastID, piece})
	}
	_ = c.from.SetReadDeadline(time.Now().Add(c.limits.Transfer))
	c.write(c.limits.Transfer, frames...)
	for {
		f, err := readFrame(c.frames, c.lastID)
		switch {
		case err != nil:
			return nil, 0, err
		case f.kind == kindDone:
			size, err = stepOutcome(f)
			return buffer, size, err
		case f.kind != kindData || int64(len(buffer)+len(f.payload)) > step.Size:
			return nil, 0, broken("a frame %q that a transfer has no room for", f.kind)
		}
		buffer = append(buffer, f.payload...)
	}
}

func stepOutcome(f frame) (int64, error) {
	var outcome struct {
		FileError
		Size int64 `json:"size"`
	}
	switch err := f.decode(&outcome); {
	case err != nil:
		return 0, err
	case outcome.Size < 0:
		return 0, broken("a negative size")
	case outcome.Errno != 0:
		return 0, &outcome.FileError
	}
	return outcome.Size, nil
}
