package terminal

import (
	"io"
	"time"

	"github.com/schollz/progressbar/v3"
)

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
