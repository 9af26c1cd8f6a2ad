package judgefile

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/sandbox/textfile"
	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/batchfile"
)

// maxRecordBytes bounds a line, or a file that is one JSON list. It has room for a few tests with the largest stdin.
const maxRecordBytes = 512 << 20

// record is one object of a file.
type record struct {
	number int    // of its line, or in a list its place, from 1
	place  string // the same in words
	fields map[string]jsontext.Value
}

// readRecords reads JSON objects, one a line or all in one list, perhaps compressed with gzip.
func readRecords(input io.Reader, take func(record) error) error {
	source := bufio.NewReader(input)
	if start, _ := source.Peek(2); string(start) == "\x1f\x8b" {
		unzipped, err := gzip.NewReader(source)
		if err != nil {
			return unreadable(err)
		}
		source = bufio.NewReader(unzipped)
	}
	source = bufio.NewReader(textfile.NewReader(source))
	if start, _ := source.Peek(64); bytes.HasPrefix(bytes.TrimLeft(start, " \t\r\n\ufeff"), []byte("[")) {
		return readList(source, take)
	}
	for lines := batchfile.NewLines(source, maxRecordBytes); ; {
		line, err := lines.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return unreadable(err)
		}
		r := record{number: lines.Number, place: fmt.Sprint("line ", lines.Number)}
		if err = decode(line, '{', &r.fields); err == nil {
			err = take(r)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", r.place, err)
		}
	}
}

func readList(source io.Reader, take func(record) error) error {
	content, err := io.ReadAll(io.LimitReader(source, maxRecordBytes+1))
	if err != nil {
		return unreadable(err)
	}
	var list []map[string]jsontext.Value
	if err := decode(bytes.TrimLeft(content, " \t\r\n\ufeff"), '[', &list); err != nil {
		return err
	}
	for i, fields := range list {
		r := record{i + 1, fmt.Sprint("item ", i+1), fields}
		if err := take(r); err != nil {
			return fmt.Errorf("%s: %w", r.place, err)
		}
	}
	return nil
}

func unreadable(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, gzip.ErrChecksum) || errors.Is(err, gzip.ErrHeader) {
		return fmt.Errorf("the gzip data is cut short or damaged (%w); copy the file again", err)
	}
	return err
}

// stringOrNaN finds what Python's json module writes for a float that JSON has no number for, and steps over strings.
var stringOrNaN = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|NaN|-?Infinity`)

// decode reads JSON as Python writes it.
func decode(data []byte, opening byte, into any) error {
	const form = "the file must have one JSON object on each line, or be one JSON list of them"
	switch {
	case len(data) > maxRecordBytes:
		return fmt.Errorf("it is over the limit of %s", sandbox.FormatSize(maxRecordBytes))
	case data[0] != opening:
		return fmt.Errorf("it starts with %.20q; %s", data, form)
	case !utf8.Valid(data):
		return errors.New("it is not UTF-8; save the file as UTF-8")
	}
	halfPairs := jsontext.AllowInvalidUTF8(true) // see [record.code]
	if json.Unmarshal(data, into, halfPairs) == nil {
		return nil
	}
	data = stringOrNaN.ReplaceAllFunc(data, func(match []byte) []byte {
		if match[0] == '"' {
			return match
		}
		return []byte("null")
	})
	if err := json.Unmarshal(data, into, halfPairs); err != nil {
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			return fmt.Errorf("it is not valid JSON at byte %d (%w); %s", syntax.ByteOffset, syntax.Err, form)
		}
		return errors.New(form)
	}
	return nil
}

// has reports whether the field is there, and not null.
func (r record) has(name string) bool { return len(r.fields[name]) > 0 && r.fields[name].Kind() != 'n' }

// code returns a field that is Python: a string, or a list of lines. It is empty if the record has none.
func (r record) code(name string) (string, error) {
	if !r.has(name) {
		return "", nil
	}
	value := r.fields[name]
	if value.Kind() == '"' {
		value = jsontext.Value("[" + string(value) + "]")
	}
	var lines []string
	if json.Unmarshal(value, &lines, jsontext.AllowInvalidUTF8(true)) != nil {
		return "", fmt.Errorf("%s must be text", name)
	}
	if !value.IsValid() {
		// It has half of a surrogate pair, which Python cannot compile and Go cannot hold. Nor can Python compile a NUL.
		lines = append(lines, "\x00")
	}
	return strings.Join(lines, "\n"), nil
}

// task returns the key of the record's task_id. MBPP numbers its tasks, and EvalPlus writes those numbers as Mbpp/11.
func (r record) task() (string, error) {
	var id string
	switch value := r.fields["task_id"]; {
	case !r.has("task_id"):
		return "", errors.New("it has no task_id")
	case value.Kind() == '0':
		id = strings.TrimSuffix(string(value), ".0")
	case json.Unmarshal(value, &id) != nil:
		return "", errors.New("task_id must be text or a number")
	}
	if prefix, number, found := strings.Cut(id, "/"); found && strings.EqualFold(prefix, "mbpp") {
		id = number
	}
	return id, nil
}
