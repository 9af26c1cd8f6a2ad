package terminal

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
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
	broken   bool
	heading  string // of the section that is being written
	bar      *progressbar.ProgressBar
}

// NewConsole returns a console on the files.
func NewConsole(stdout, stderr *os.File) *Console {
	c := &Console{messages: stderr, styled: Is(stderr)}
	c.Stdout = &stream{console: c, file: stdout, terminal: Is(stdout), withMessages: sameFile(stdout, stderr)}
	c.Stderr = &stream{console: c, file: stderr, terminal: c.styled, withMessages: true}
	return c
}

func sameFile(a, b *os.File) bool {
	first, errA := a.Stat()
	second, errB := b.Stat()
	return errA == nil && errB == nil && os.SameFile(first, second)
}

// Say writes a message. Its later lines are indented, so that quoted text cannot pass for another message.
func (c *Console) Say(format string, args ...any) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.say(fmt.Sprintf(format, args...))
}

func (c *Console) say(text string) {
	c.heading = ""
	text = Escape(strings.TrimSpace(text), "\n\t")
	text = "brz: " + strings.ReplaceAll(text, "\n", "\n     ") + "\n"
	if c.midLine {
		text = "\n" + text
	}
	c.note(text)
}

// Prompt asks for a line of input, whose echo will end the line.
func (c *Console) Prompt(text string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.note(text)
	c.midLine, c.heading = false, ""
}

// Quote returns a writer that shows text, such as a model's code, on stderr with no control characters.
func (c *Console) Quote() io.Writer {
	return writerFunc(func(piece []byte) (int, error) {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		c.note(Escape(strings.ReplaceAll(string(piece), "\r\n", "\n"), "\n\t"))
		return len(piece), nil
	})
}

// Section returns a writer that says the heading whenever it takes over from another section or a message.
func (c *Console) Section(heading string, w io.Writer) io.Writer {
	return writerFunc(func(piece []byte) (int, error) {
		c.mutex.Lock()
		if c.heading != heading {
			c.say(heading)
			c.heading = heading
		}
		c.mutex.Unlock() // before w takes it, if w is one of the console's
		return w.Write(piece)
	})
}

// Broken reports whether a stream's reader has gone, as `head` does when it has read enough.
func (c *Console) Broken() bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.broken
}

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
		c.clearBar()
		c.midLine = !strings.HasSuffix(text, "\n")
		_, _ = c.messages.WriteString(text)
	}
}

// ShowProgress keeps a bar below the messages, if stderr is a terminal. The bar moves on by one with
// each write to the writer returned, which passes it on to w. A total of -1 is not known.
func (c *Console) ShowProgress(w io.Writer, done, total int) io.Writer {
	if !c.styled || total == 0 {
		return w
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.bar = progressbar.NewOptions(total,
		progressbar.OptionSetWriter(c.messages),
		progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionShowCount(),
		progressbar.OptionShowIts(),
		progressbar.OptionSetItsString("runs"),
		progressbar.OptionSetWidth(24),
		progressbar.OptionSetSpinnerChangeInterval(0),
		progressbar.OptionClearOnFinish(),
	)
	_ = c.bar.Set(done) // the bar is an ornament: its errors stop nothing
	return writerFunc(func(piece []byte) (int, error) {
		n, err := w.Write(piece)
		c.mutex.Lock()
		defer c.mutex.Unlock()
		if c.bar != nil {
			_ = c.bar.Add(1)
		}
		return n, err
	})
}

// HideProgress removes the bar.
func (c *Console) HideProgress() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.clearBar()
	c.bar = nil
}

func (c *Console) clearBar() {
	if c.bar != nil {
		_ = c.bar.Clear()
	}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(piece []byte) (int, error) { return f(piece) }
