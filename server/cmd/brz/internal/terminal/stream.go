package terminal

import (
	"errors"
	"os"
	"regexp"
	"strings"
	"syscall"
)

// harmless matches the sequences that set a colour or clear the line, and the start of one at the end of a piece.
var harmless = regexp.MustCompile(`\x1b\[[0-9;]{0,40}[mK]|\x1b(\[[0-9;]{0,40})?$`)

// stream passes on one of a program's streams.
type stream struct {
	console      *Console
	file         *os.File
	terminal     bool
	withMessages bool   // it shows in the same place as stderr
	held         string // an unfinished sequence
}

func (s *stream) Write(piece []byte) (int, error) {
	s.console.mutex.Lock()
	defer s.console.mutex.Unlock()
	text := string(piece)
	if s.terminal {
		text = s.filter(text)
	}
	if s.withMessages && text != "" {
		s.console.clearBar()
		s.console.midLine = !strings.HasSuffix(text, "\n")
	}
	if _, err := s.file.WriteString(text); err != nil {
		s.console.broken = s.console.broken || errors.Is(err, syscall.EPIPE)
		return 0, err
	}
	return len(piece), nil
}

// filter spells out every control character but those of colours and progress bars.
func (s *stream) filter(piece string) string {
	const keep = "\n\t\r\b"
	text := s.held + piece
	s.held = ""
	var safe strings.Builder
	done := 0
	for _, match := range harmless.FindAllStringIndex(text, -1) {
		safe.WriteString(Escape(text[done:match[0]], keep))
		done = match[1]
		if sequence := text[match[0]:done]; strings.ContainsAny(sequence, "mK") {
			s.console.coloured = true
			safe.WriteString(sequence)
		} else {
			s.held = sequence
		}
	}
	return safe.String() + Escape(text[done:], keep)
}
