// Package textfile reads text as editors and shells save it: UTF-8 or UTF-16, with or without a
// byte order mark. Other bytes pass unchanged.
package textfile

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

const byteOrderMark = "\uFEFF"

// ErrDamaged means that UTF-16 text had half a character in it.
var ErrDamaged = errors.New("is damaged UTF-16")

// Decode returns the content as UTF-8 with no byte order mark.
// With [ErrDamaged] it still returns the text, which has U+FFFD at the damage.
func Decode(content []byte) (text []byte, err error) {
	text = content
	if utf16 := detectUTF16(content); utf16 != nil {
		text, _ = utf16.NewDecoder().Bytes(content) // it replaces what it cannot read, and never fails
		// A U+FFFD is damage unless the content had it too.
		if bytes.ContainsRune(text, '\uFFFD') {
			if again, _ := utf16.NewEncoder().Bytes(text); !bytes.Equal(again, content) {
				err = ErrDamaged
			}
		}
	}
	return bytes.TrimPrefix(text, []byte(byteOrderMark)), err
}

// NewReader is [Decode] for a stream, and does not report damage. It waits for the first character.
func NewReader(r io.Reader) io.Reader {
	text := bufio.NewReader(r)
	if start, _ := text.Peek(2); detectUTF16(start) != nil {
		text = bufio.NewReader(detectUTF16(start).NewDecoder().Reader(text))
	}
	if first, _, err := text.ReadRune(); err == nil && string(first) != byteOrderMark {
		_ = text.UnreadRune() // cannot fail straight after ReadRune
	}
	return text
}

// detectUTF16 recognises it by its mark, or by the zero byte of an ASCII character at the start.
func detectUTF16(start []byte) encoding.Encoding {
	switch {
	case len(start) < 2:
	case start[0] == 0xFF && start[1] == 0xFE, start[0] != 0 && start[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case start[0] == 0xFE && start[1] == 0xFF, start[0] == 0 && start[1] != 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return nil
}
