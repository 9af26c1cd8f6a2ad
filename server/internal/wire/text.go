package wire

import (
	"bytes"

	"github.com/blast-radius-zero/brz/sandbox/textfile"
)

// toUTF8 drops a byte order mark and converts UTF-16, which PowerShell writes.
// It refuses damage, which would put U+FFFD into someone's code.
func toUTF8(data []byte) ([]byte, error) {
	switch {
	case bytes.HasPrefix(data, []byte{0x1f, 0x8b}):
		return nil, refuse("", "is compressed; send plain JSON")
	case bytes.HasPrefix(data, []byte{0, 0}), bytes.HasPrefix(data[min(2, len(data)):], []byte{0, 0}):
		return nil, refuse("", "looks like UTF-32; save it as UTF-8")
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return nil, refuse("", "%v; save it as UTF-8, and send it unchanged (curl --data-binary)", err)
	}
	return bytes.TrimLeft(text, "\uFEFF"), nil // a file that was converted twice has two marks
}
