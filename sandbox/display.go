package sandbox

import (
	"errors"
	"slices"

	"github.com/blast-radius-zero/brz/sandbox/internal/protocol"
)

// Exception is the uncaught exception that ended a program or a session's call. All of it is UTF-8.
type Exception struct {
	Name      string // its class, without the module: "KeyError"
	Message   string // as str() gives it, whole up to 1 MiB whatever the cap on output
	Traceback string // as Python prints it; past 64 KiB the middle is left out
}

// Output is one thing that a session's call displayed. A call has up to 1,000, of 8 MiB in all.
type Output struct {
	Main bool // it is the last expression's
	// Data has its forms by media type, such as "text/plain", "text/html" and "image/png".
	// A binary form is in base64, and a JSON one is its text.
	Data map[string]string
}

const outputsHint = "Some of what was displayed is left out of the outputs, which take 1,000 things and 8 MiB. Display less, or write it to a file."

// CheckLimits says what no sandbox could have put in the result's Exception or Outputs.
// It is for those who get a result from elsewhere.
func (r Result) CheckLimits() error {
	if e := r.Exception; e != nil && (len(e.Name) > protocol.MaxExceptionName || len(e.Message) > protocol.MaxMessage || len(e.Traceback) > protocol.MaxTraceback) {
		return errors.New("the exception is too long")
	}
	if len(r.Outputs) > protocol.MaxDisplays || r.outputsSize() > protocol.MaxDisplayBytes {
		return errors.New("the outputs are too many or too large")
	}
	if slices.ContainsFunc(r.Outputs, func(o Output) bool { return !protocol.Display(o).Valid() }) {
		return errors.New("an output has no media type, too many, or a malformed one")
	}
	return nil
}

func (r Result) outputsSize() (size int) {
	for _, output := range r.Outputs {
		for mediaType, content := range output.Data {
			size += len(mediaType) + len(content)
		}
	}
	return size
}
