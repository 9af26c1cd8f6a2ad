package hostfiles

import (
	"fmt"
	"io"
	"os"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/sandbox/textfile"
)

// ReadText returns a file's text as UTF-8, and refuses more than limit bytes.
func ReadText(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(textfile.NewReader(file), limit+1))
	if int64(len(text)) > limit {
		return nil, fmt.Errorf("%s is over the limit of %s", path, sandbox.FormatSize(limit))
	}
	return text, err
}
