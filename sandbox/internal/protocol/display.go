package protocol

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"
)

// The limits on what a request says beside its output. guest/ending.py and guest/display.py keep to the same.
const (
	MaxExceptionName = 1 << 10
	MaxMessage       = 1 << 20
	MaxTraceback     = 64 << 10

	MaxDisplays     = 1000
	MaxDisplayBytes = 8 << 20 // of them all, as JSON
	MaxMediaTypes   = 32      // in one
)

// Exception is the one that ended a program.
type Exception struct{ Name, Message, Traceback string }

// Display is one thing that a cell displayed.
type Display struct {
	Main bool              `json:"main"`
	Data map[string]string `json:"data"`
}

var mediaType = regexp.MustCompile(`^[\w.+-]+/[\w.+-]+$`)

// Valid reports whether the display has a few well-formed media types.
func (d Display) Valid() bool {
	for name := range d.Data {
		if len(name) > 255 || !mediaType.MatchString(name) {
			return false
		}
	}
	return len(d.Data) > 0 && len(d.Data) <= MaxMediaTypes
}

// The program's own process writes the next two payloads, and the supervisor only passes them on.
// So a bad one is the program's fault: it is left out, and the request goes on.

// raised takes a name, a message and a traceback, with a byte between them that UTF-8 never has.
func (r *Reply) raised(f frame) error {
	if parts := bytes.SplitN(f.payload, []byte{0xFF}, 3); len(parts) == 3 && len(parts[0]) > 0 {
		r.Exception = &Exception{textUpTo(parts[0], MaxExceptionName), textUpTo(parts[1], MaxMessage), textUpTo(parts[2], MaxTraceback)}
	}
	return nil
}

// textUpTo drops what is past the limit or is not UTF-8, such as half a character at the cut.
func textUpTo(text []byte, limit int) string {
	return strings.ToValidUTF8(string(text[:min(len(text), limit)]), "")
}

func (r *Reply) displayed(f frame) error {
	var display Display
	fits := len(r.Displays) < MaxDisplays && r.displayBytes+len(f.payload) <= MaxDisplayBytes
	// Bytes that are not UTF-8 would each grow to three.
	if fits && json.Unmarshal(bytes.ToValidUTF8(f.payload, nil), &display) == nil && display.Valid() {
		r.Displays, r.displayBytes = append(r.Displays, display), r.displayBytes+len(f.payload)
	} else {
		r.Exit.DisplaysOmitted = true
	}
	return nil
}
