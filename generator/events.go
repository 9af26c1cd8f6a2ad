package generator

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"iter"
)

const maxEventBytes = 4 << 20 // holds the longest program, escaped, from a server that does not stream

var errEventTooLarge = errors.New("it sent an event of over 4 MiB")

// events yields the data of each server-sent event, or the whole of a body that is plain JSON.
// It forgives a missing blank line between events and after the last. Data is valid until the next.
func events(body io.Reader) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		lines := bufio.NewScanner(body)
		lines.Buffer(nil, maxEventBytes)
		lines.Split(splitLines)
		var data []byte
		started, plain := false, false
		for lines.Scan() {
			line := lines.Bytes()
			if !started {
				line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff")))
				started, plain = len(line) > 0, bytes.HasPrefix(line, []byte("{"))
			}
			field, value, _ := bytes.Cut(line, []byte(":"))
			first := len(data) == 0
			switch {
			case plain || first && bytes.HasPrefix(line, []byte("{")):
				data = append(data, line...)
			case string(field) == "data":
				data = append(append(data, value...), '\n')
			case string(field) == "error": // older llama.cpp
				data = append(append([]byte(`{"error":`), value...), '}')
			}
			if len(data) > maxEventBytes {
				yield(nil, errEventTooLarge)
				return
			}
			whole := bytes.TrimSpace(data)
			if !plain && (len(line) == 0 || first && (string(whole) == "[DONE]" || json.Valid(whole))) {
				if len(whole) > 0 && !yield(whole, nil) {
					return
				}
				data = data[:0]
			}
		}
		switch err := lines.Err(); {
		case errors.Is(err, bufio.ErrTooLong):
			yield(nil, errEventTooLarge)
		case err != nil:
			yield(nil, err)
		case len(bytes.TrimSpace(data)) > 0:
			yield(bytes.TrimSpace(data), nil)
		}
	}
}

// splitLines ends a line at LF, CRLF or CR.
func splitLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	at := bytes.IndexByte(data, '\r')
	if at >= 0 && at+1 < len(data) && data[at+1] != '\n' && bytes.IndexByte(data[:at], '\n') < 0 {
		return at + 1, data[:at], nil
	}
	return bufio.ScanLines(data, atEOF)
}
