package wire

import (
	"bytes"
	"encoding/binary"
	"unicode/utf16"
	"unicode/utf8"
)

// toUTF8 drops a byte order mark and converts UTF-16, which PowerShell writes. JSON starts
// with an ASCII character, so a zero among the first two bytes tells UTF-16 without a mark.
func toUTF8(data []byte) ([]byte, error) {
	const mark = "\uFEFF"
	var order binary.ByteOrder
	switch {
	case len(data) < 2:
		return data, nil
	case bytes.HasPrefix(data, []byte{0x1f, 0x8b}):
		return nil, refuse("", "is compressed; send plain JSON")
	case bytes.HasPrefix(data, []byte{0, 0}), bytes.HasPrefix(data[2:], []byte{0, 0}):
		return nil, refuse("", "looks like UTF-32; save it as UTF-8")
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}), data[1] == 0:
		order = binary.LittleEndian
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}), data[0] == 0:
		order = binary.BigEndian
	default:
		return bytes.TrimLeft(data, mark), nil
	}
	text, ok := fromUTF16(data, order)
	if !ok {
		return nil, refuse("", "is damaged UTF-16; save it as UTF-8, and send it unchanged (curl --data-binary)")
	}
	return bytes.TrimLeft(text, mark), nil
}

// fromUTF16 refuses damage, where x/text would put U+FFFD into someone's code.
func fromUTF16(data []byte, order binary.ByteOrder) ([]byte, bool) {
	text := make([]byte, 0, len(data)/2)
	for ; len(data) >= 2; data = data[2:] {
		char := rune(order.Uint16(data))
		if utf16.IsSurrogate(char) {
			if data = data[2:]; len(data) < 2 {
				return nil, false
			}
			if char = utf16.DecodeRune(char, rune(order.Uint16(data))); char == utf8.RuneError {
				return nil, false
			}
		}
		text = utf8.AppendRune(text, char)
	}
	return text, len(data) == 0
}
