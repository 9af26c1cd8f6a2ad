// Package textfile reads text as editors and shells save it.
package textfile

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/blast-radius-zero/brz/server/internal/units"
)

// NewReader drops a byte order mark and turns UTF-16 into UTF-8. Other bytes pass unchanged.
// It waits for the first two bytes.
func NewReader(r io.Reader) io.Reader {
	buffered := bufio.NewReader(r)
	var unmarked transform.Transformer = transform.Nop
	// Text that starts with an ASCII character shows UTF-16 by a zero byte, even with no mark.
	switch start, _ := buffered.Peek(2); {
	case len(start) < 2:
	case start[0] != 0 && start[1] == 0:
		unmarked = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder()
	case start[0] == 0 && start[1] != 0:
		unmarked = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder()
	}
	return transform.NewReader(buffered, unicode.BOMOverride(unmarked))
}

// Decode is [NewReader] for text in memory.
func Decode(content []byte) ([]byte, error) {
	return io.ReadAll(NewReader(bytes.NewReader(content)))
}

// Read returns a file's text, as [NewReader] decodes it, and refuses more than limit bytes.
func Read(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(NewReader(file), limit+1))
	if int64(len(text)) > limit {
		return nil, fmt.Errorf("%s is over the limit of %s", path, units.FormatSize(limit))
	}
	return text, err
}
