package batchfile

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/blast-radius-zero/brz/sandbox/textfile"
)

// Lines reads the lines that are not blank, ended by LF, CRLF or CR.
type Lines struct {
	source  *bufio.Reader
	limit   int
	Number  int  // of the line last returned, blank ones counted
	afterCR bool // an LF that comes next ends no line
}

// NewLines reads text in any encoding that package textfile knows.
func NewLines(r io.Reader, limit int) *Lines {
	return &Lines{source: bufio.NewReaderSize(textfile.NewReader(r), 64<<10), limit: limit}
}

// Next returns a line without its padding, or io.EOF. Of a line that is too long it keeps limit+1 bytes.
func (l *Lines) Next() ([]byte, error) {
	for {
		line, err := l.raw()
		l.Number++
		if len(line) <= l.limit {
			// Files that were joined have a byte order mark inside, and `copy` ends them with Ctrl-Z.
			line = bytes.Trim(line, " \t\u00a0\ufeff\x1a")
		}
		if err != nil && (len(line) == 0 || !errors.Is(err, io.EOF)) {
			return nil, err
		}
		if len(line) > 0 {
			return line, nil
		}
	}
}

// raw returns at a CR, without waiting to see whether an LF follows, so that a line from a pipe is not held up.
func (l *Lines) raw() (line []byte, err error) {
	for {
		if _, err := l.source.Peek(1); err != nil {
			return line, err
		}
		chunk, _ := l.source.Peek(l.source.Buffered())
		end := bytes.IndexAny(chunk, "\r\n")
		restOfCRLF := l.afterCR && chunk[0] == '\n'
		l.afterCR = end >= 0 && chunk[end] == '\r'
		used := len(chunk)
		if end >= 0 {
			chunk, used = chunk[:end], end+1
		}
		line = append(line, chunk[:min(len(chunk), l.limit+1-len(line))]...)
		_, _ = l.source.Discard(used) // they are in the buffer
		if end >= 0 && !restOfCRLF {
			return line, nil
		}
	}
}

// Count returns how many result lines the input will have.
func Count(input io.Reader) (int, error) {
	lines := NewLines(input, 4<<10) // enough to tell a blank line
	for count := 0; ; count++ {
		if _, err := lines.Next(); errors.Is(err, io.EOF) {
			return count, nil
		} else if err != nil {
			return 0, err
		}
	}
}
