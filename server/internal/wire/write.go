package wire

import (
	"bytes"
	"encoding/base64"
	"errors"
	"io"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// pieceBytes is how much of a long value is encoded at a time.
const pieceBytes = 12 << 10

// Part writes one JSON value by itself. It may stand anywhere in what [Write] is given.
type Part func(io.Writer) error

// Raw is the part for JSON that is encoded already.
func Raw(encoded []byte) Part {
	return func(w io.Writer) error {
		_, err := w.Write(encoded)
		return err
	}
}

// Base64 is the part for a string of the content's base64.
func Base64(content []byte) Part {
	return quoted(func(w io.Writer) (err error) {
		var encoded []byte
		for piece := range slices.Chunk(content, 3*pieceBytes) {
			encoded = base64.StdEncoding.AppendEncode(encoded[:0], piece)
			if _, err = w.Write(encoded); err != nil {
				break
			}
		}
		return err
	})
}

func longString(text string) Part {
	return quoted(func(w io.Writer) (err error) {
		var encoded []byte
		for rest := text; rest != "" && err == nil; {
			end := min(len(rest), pieceBytes)
			for more := 1; more < utf8.UTFMax && end < len(rest) && !utf8.RuneStart(rest[end]); more++ {
				end++
			}
			encoded, _ = jsontext.AppendQuote(encoded[:0], rest[:end]) // it has put U+FFFD for what it complains of
			_, err = w.Write(encoded[1 : len(encoded)-1])
			rest = rest[end:]
		}
		return err
	})
}

func quoted(inner Part) Part {
	return func(w io.Writer) error {
		_, before := io.WriteString(w, `"`)
		err := inner(w)
		_, after := io.WriteString(w, `"`)
		return errors.Join(before, err, after)
	}
}

// Write writes what [Encode] returns, in pieces, so that it never holds a copy of a large value.
func Write(w io.Writer, value any) error { return plain.Write(w, value) }

// Size returns the length of the value's JSON.
func Size(value any) (int64, error) {
	var size counter
	err := Write(&size, value)
	return int64(size), err
}

type counter int64

func (c *counter) Write(data []byte) (int, error) {
	*c += counter(len(data))
	return len(data), nil
}

var plain = NewWriter(nil)

// Writer is [Write] with marshalers, which may give a type another form, such as one with a [Part].
type Writer struct {
	splicers sync.Pool // kept because their marshalers learn which types they are for, and that is slow
}

// NewWriter makes a Writer, which is safe for concurrent use.
func NewWriter(marshalers *json.Marshalers) *Writer {
	return &Writer{sync.Pool{New: func() any { return newSplicer(marshalers) }}}
}

func (w *Writer) Write(to io.Writer, value any) error {
	s := w.splicers.Get().(*splicer) //nolint:forcetypeassert // the pool holds nothing else
	s.to = to
	err := json.MarshalWrite(s, value, s.options)
	s.to, s.parts = nil, nil
	w.splicers.Put(s)
	return err
}

// splicer gets round the encoder, which holds each value whole. The encoder is given a placeholder for
// each part, and the splicer writes the part when that comes out.
type splicer struct {
	to      io.Writer
	parts   []Part
	options json.Options
}

// placeholder is not UTF-8, so the encoder writes it for no other value.
const placeholder = "\"\xff\""

func newSplicer(marshalers *json.Marshalers) *splicer {
	s := &splicer{}
	splice := func(encoder *jsontext.Encoder, part Part) error {
		s.parts = append(s.parts, part)
		return encoder.WriteValue(jsontext.Value(placeholder))
	}
	marshalers = json.JoinMarshalers(marshalers, json.MarshalToFunc(splice), json.MarshalToFunc(func(encoder *jsontext.Encoder, text *string) error {
		if kind, length := encoder.StackIndex(encoder.StackDepth()); len(*text) <= pieceBytes || (kind == '{' && length%2 == 0) {
			return errors.ErrUnsupported // short, or a member's name: the encoder writes it
		}
		return splice(encoder, longString(*text))
	}))
	s.options = json.JoinOptions(json.WithMarshalers(marshalers), jsontext.AllowInvalidUTF8(true), jsontext.PreserveRawStrings(true))
	return s
}

// Write relies on the encoder, which flushes only whole tokens.
func (s *splicer) Write(data []byte) (int, error) {
	for rest := data; ; s.parts = s.parts[1:] {
		before, after, found := bytes.Cut(rest, []byte(placeholder))
		if _, err := s.to.Write(before); err != nil || !found {
			return len(data), err
		}
		if err := s.parts[0](s.to); err != nil {
			return 0, err
		}
		rest = after
	}
}
