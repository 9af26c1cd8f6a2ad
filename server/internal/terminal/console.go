package terminal

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"sync"
)

// Console puts a program's streams and brz's own messages on one pair of files.
// A message always starts a line, on stderr, with "brz: ".
type Console struct {
	// Stdout and Stderr take a program's streams. A file or a pipe gets the very bytes.
	// A terminal gets text and colours, with other escape sequences spelled out.
	Stdout, Stderr io.Writer

	mutex    sync.Mutex
	messages *os.File
	styled   bool // stderr is a terminal
	midLine  bool // what was last written where stderr shows did not end its line
	coloured bool // a program may have left the terminal in a colour
}

// NewConsole returns a console on the files.
func NewConsole(stdout, stderr *os.File) *Console {
	c := &Console{messages: stderr, styled: Is(stderr)}
	c.Stdout = &stream{console: c, file: stdout, terminal: Is(stdout), withMessages: SameFile(stdout, stderr)}
	c.Stderr = &stream{console: c, file: stderr, terminal: c.styled, withMessages: true}
	return c
}

// SameFile reports whether two open files are one.
func SameFile(a, b *os.File) bool {
	first, errA := a.Stat()
	second, errB := b.Stat()
	return errA == nil && errB == nil && os.SameFile(first, second)
}

// Say writes a message. Its later lines are indented, so that quoted text cannot pass for another message.
func (c *Console) Say(format string, args ...any) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	text := Escape(strings.TrimSpace(fmt.Sprintf(format, args...)), "\n\t")
	text = "brz: " + strings.ReplaceAll(text, "\n", "\n     ") + "\n"
	if c.midLine {
		text = "\n" + text
	}
	c.note(text)
}

// Quote returns a writer that shows text, such as a model's code, on stderr with no control characters.
func (c *Console) Quote() io.Writer { return quoter{c} }

// Close puts the terminal's colours back.
func (c *Console) Close() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.resetColours()
}

func (c *Console) resetColours() {
	if c.coloured && c.styled {
		_, _ = c.messages.WriteString("\x1b[0m")
	}
	c.coloured = false
}

// note writes to stderr. There is nowhere to report that this failed.
func (c *Console) note(text string) {
	if text != "" {
		c.resetColours()
		c.midLine = !strings.HasSuffix(text, "\n")
		_, _ = c.messages.WriteString(text)
	}
}

type quoter struct{ console *Console }

func (q quoter) Write(piece []byte) (int, error) {
	q.console.mutex.Lock()
	defer q.console.mutex.Unlock()
	q.console.note(Escape(strings.ReplaceAll(string(piece), "\r\n", "\n"), "\n\t"))
	return len(piece), nil
}

// harmless matches the sequences that set a colour or clear the line, and the start of one at the end of a piece.
var harmless = regexp.MustCompile(`\x1b\[[0-9;]{0,40}[mK]|\x1b(\[[0-9;]{0,40})?$`)

type stream struct {
	console      *Console
	file         *os.File
	terminal     bool
	withMessages bool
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
		s.console.midLine = !strings.HasSuffix(text, "\n")
	}
	if _, err := s.file.WriteString(text); err != nil {
		return 0, err
	}
	return len(piece), nil
}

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
