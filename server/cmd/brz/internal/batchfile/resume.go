package batchfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"syscall"

	"github.com/go-json-experiment/json"
)

// Resume opens a file of earlier results, or makes it, and skips the input lines that it answers.
// It returns the file, locked and ready for the rest, without a half-written last line.
// A file that does not match the input is refused and left as it is.
func (b *Batch) Resume(path string) (*os.File, error) {
	return Results{Command: "brz batch", FirstFields: []string{"id", "line"}, Skip: b.skip}.Resume(path)
}

// Results describes a command's file of results, one JSON object a line.
type Results struct {
	Command     string
	FirstFields []string // a result starts with one of these
	// Skip is given each earlier result. Its error continues the words "line 3".
	Skip func(line []byte) error
}

// Resume is [Batch.Resume] for any command.
func (r Results) Resume(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o666)
	if err != nil {
		return nil, err
	}
	if err := r.resume(file); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), file.Close())
	}
	return file, nil
}

func (r Results) resume(file *os.File) error {
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return errors.Join(errors.New("it must be a regular file"), err)
	}
	if errors.Is(syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
		return fmt.Errorf("another `%s` is writing to it", r.Command)
	}
	results := bufio.NewReaderSize(file, 64<<10)
	if start, _ := results.Peek(8); bytes.IndexByte(bytes.TrimRight(start, "\x00"), 0) >= 0 {
		return errors.New("it is UTF-16, as PowerShell's > writes, so results cannot be added; save it as UTF-8")
	}
	var whole int64 // the bytes of the lines that are kept
	for number := 1; ; number++ {
		raw, err := results.ReadBytes('\n')
		last := errors.Is(err, io.EOF)
		if err != nil && !last {
			return err
		}
		line := bytes.Trim(raw, " \t\r\n\ufeff\x00") // a crash can leave zeros at a file's end
		if last && (len(line) == 0 || r.isCutShort(line)) {
			return file.Truncate(whole)
		}
		if len(line) > 0 {
			if err := r.Skip(line); err != nil {
				return fmt.Errorf("line %d %w; resume with the same input, or start a new file", number, err)
			}
		}
		if last { // a whole result that lacks only its line end
			if err = file.Truncate(whole + int64(len(bytes.TrimRight(raw, "\x00")))); err == nil {
				_, err = file.WriteString("\n")
			}
			return err
		}
		whole += int64(len(raw))
	}
}

// isCutShort tells the start of a result line from other text, which must not be thrown away.
func (r Results) isCutShort(line []byte) bool {
	starts := func(field string) bool {
		prefix := `{"` + field + `":`
		n := min(len(line), len(prefix))
		return string(line[:n]) == prefix[:n]
	}
	return slices.ContainsFunc(r.FirstFields, starts) && errors.Is(json.Unmarshal(line, &struct{}{}), io.ErrUnexpectedEOF)
}

// skip passes over the input line that a result answers.
func (b *Batch) skip(line []byte) error {
	var earlier record
	if json.Unmarshal(line, &earlier) != nil || earlier.Hash == "" || earlier.Result == nil && earlier.Error == nil {
		return errors.New("is not a result of `brz batch`")
	}
	input, err := b.lines.Next()
	switch {
	case errors.Is(err, io.EOF):
		return errors.New("is a result past the input's end")
	case err != nil:
		return fmt.Errorf("cannot be matched: %w", err)
	case hash(input) != earlier.Hash:
		return fmt.Errorf("does not match the input's line %d", b.lines.Number)
	}
	b.Summary.add(earlier.BatchResult)
	return nil
}
