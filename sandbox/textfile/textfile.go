// Package textfile reads text as editors and shells save it: UTF-8 or UTF-16, with or without a
// byte order mark. Other bytes pass unchanged.
package textfile

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"unicode/utf16"
	"unicode/utf8"
)

const byteOrderMark = "\uFEFF"

// ErrDamaged means that UTF-16 text had half a character in it.
var ErrDamaged = errors.New("is damaged UTF-16")

// Decode returns the content as UTF-8 with no byte order mark.
// With [ErrDamaged] it still returns the text, which has U+FFFD at the damage.
func Decode(content []byte) (text []byte, err error) {
	if order := utf16Order(content); order != nil {
		decoder := &utf16Reader{from: bufio.NewReader(bytes.NewReader(content)), order: order}
		if content, _ = io.ReadAll(decoder); decoder.damaged { // reading memory cannot fail
			err = ErrDamaged
		}
	}
	return bytes.TrimPrefix(content, []byte(byteOrderMark)), err
}

// NewReader is [Decode] for a stream, and does not report damage. It waits for the first character.
func NewReader(r io.Reader) io.Reader {
	text := bufio.NewReader(r)
	if start, _ := text.Peek(2); utf16Order(start) != nil {
		text = bufio.NewReader(&utf16Reader{from: text, order: utf16Order(start)})
	}
	if first, _, err := text.ReadRune(); err == nil && string(first) != byteOrderMark {
		_ = text.UnreadRune() // cannot fail straight after ReadRune
	}
	return text
}

// utf16Order recognises UTF-16 by its mark, or by the zero byte of an ASCII character at the start.
func utf16Order(start []byte) binary.ByteOrder {
	for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		if len(start) >= 2 {
			if first := order.Uint16(start); first == 0xFEFF || (0 < first && first <= 0xFF) {
				return order
			}
		}
	}
	return nil
}

type utf16Reader struct {
	from    *bufio.Reader
	order   binary.ByteOrder
	decoded bytes.Buffer
	damaged bool
}

// Read waits for input only when it has nothing to return, so that a line from a pipe is not held up.
func (r *utf16Reader) Read(p []byte) (int, error) {
	for r.decoded.Len() == 0 || (r.decoded.Len() < len(p) && r.from.Buffered() >= 2) {
		char, err := r.next()
		if err != nil {
			return 0, err
		}
		r.decoded.WriteRune(char)
	}
	return r.decoded.Read(p)
}

func (r *utf16Reader) next() (rune, error) {
	unit, err := r.from.Peek(2)
	if len(unit) == 0 {
		return 0, err
	}
	char, size, whole := utf8.RuneError, len(unit), len(unit) == 2
	if whole {
		char = rune(r.order.Uint16(unit))
	}
	if utf16.IsSurrogate(char) {
		var second rune
		if pair, _ := r.from.Peek(4); len(pair) == 4 {
			second = rune(r.order.Uint16(pair[2:]))
		}
		char = utf16.DecodeRune(char, second)
		if whole = char != utf8.RuneError; whole {
			size = 4
		}
	}
	r.damaged = r.damaged || !whole
	_, err = r.from.Discard(size)
	return char, err
}
