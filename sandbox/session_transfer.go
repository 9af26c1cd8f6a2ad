package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/blast-radius-zero/brz/sandbox/internal/protocol"
)

// maxListingBytes holds a name of 200 bytes for every file that /work has an inode for.
const maxListingBytes = 2 * mib

// Linux's numbers, whatever the host is.
const (
	errnoNoEntry  = 2
	errnoNoMemory = 12
	errnoNoSpace  = 28
)

// transfer holds a session's turn while a file moves. It holds no slot, and leaves the session
// free to be evicted, so a slow sender or reader keeps nothing from another caller.
type transfer struct {
	box    *Sandbox
	state  *session
	name   string
	ctx    context.Context // also ends with the session, and with the transfer
	cancel context.CancelCauseFunc
}

// beginTransfer waits for the session's turn. The caller must end the transfer.
func (h handle) beginTransfer(ctx context.Context, name string) (*transfer, error) {
	state, err := h.box.sessions.find(h.id, Caller(ctx))
	if err != nil {
		return nil, err
	}
	t := &transfer{box: h.box, state: state, name: name}
	t.ctx, t.cancel = h.box.untilEnded(ctx, state)
	if err := state.awaitTurn(t.ctx, DefaultQueueWait); err != nil {
		t.cancel(nil)
		return nil, err
	}
	h.box.admission.change(func() { state.claim.lastUsed = time.Now() })
	if _, err := h.box.sessionContainer(t.ctx, state); err != nil {
		t.end()
		return nil, err
	}
	return t, nil
}

func (t *transfer) end() {
	t.cancel(nil)
	t.box.sessions.endTurn(t.state)
}

func (h handle) beginNamed(ctx context.Context, name string) (*transfer, error) {
	name, err := CleanFileName(name)
	if err != nil {
		return nil, err
	}
	return h.beginTransfer(ctx, name)
}

// step has the supervisor take one step, unless the caller has left.
func (t *transfer) step(step protocol.Step, buffer []byte) (data []byte, size int64, err error) {
	if t.ctx.Err() != nil {
		return nil, 0, context.Cause(t.ctx)
	}
	return t.send(step, buffer)
}

func (t *transfer) send(step protocol.Step, buffer []byte) (data []byte, size int64, err error) {
	c := t.state.container
	step.Name, step.Memory = t.name, t.state.profile.Memory
	data, size, err = c.conn.Transfer(step, buffer)
	if failure, ok := errors.AsType[*protocol.FileError](err); ok {
		return nil, 0, t.explain(failure)
	}
	if err != nil {
		return nil, 0, t.loseContainer(err)
	}
	return data, size, nil
}

func (t *transfer) loseContainer(cause error) error {
	c := t.state.container
	t.box.containers.discard(c)
	t.state.container = nil
	t.state.contexts.loseAll()
	return cmp.Or(context.Cause(t.state.life), unavailable("lost the container %s (%w), and the session's files with it; send them again", c.name, cause))
}

func (t *transfer) explain(failure *protocol.FileError) error {
	profile := t.state.profile
	switch {
	case t.name == "":
		return tooLarge("files", "their names come to more than %s; list them with a command", FormatSize(maxListingBytes))
	case failure.Errno == errnoNoEntry:
		return ErrNoFile
	case failure.Errno == errnoNoSpace:
		return tooLarge("body", "%q does not fit beside the files in /work, which holds %s in the profile %q; "+
			"delete some, or an earlier file of this name, or use a larger profile", t.name, FormatSize(profile.WorkSize), profile.Name)
	case failure.Errno == errnoNoMemory:
		return tooLarge("body", "%q does not fit in the session's %s of memory, which holds its files too; "+
			"delete some files or variables, or use a larger profile", t.name, FormatSize(profile.Memory))
	}
	return invalid("name", "cannot use %q: %.400s; give the name of a regular file, or use a command", t.name, failure.Reason)
}

func (h handle) ListFiles(ctx context.Context) ([]FileInfo, error) {
	t, err := h.beginTransfer(ctx, "")
	if err != nil {
		return nil, err
	}
	defer t.end()
	listing, _, err := t.step(protocol.Step{Step: "listing", Size: maxListingBytes}, nil)
	var files []FileInfo
	for entry := range strings.SplitSeq(string(listing), "\x00") {
		number, name, _ := strings.Cut(entry, " ")
		if size, err := strconv.ParseInt(number, 10, 64); err == nil && size >= 0 && CheckFileName(name) == nil {
			files = append(files, FileInfo{name, size})
		}
	}
	slices.SortFunc(files, func(a, b FileInfo) int { return strings.Compare(a.Name, b.Name) })
	return files, err
}

func (h handle) DeleteFile(ctx context.Context, name string) error {
	t, err := h.beginNamed(ctx, name)
	if err != nil {
		return err
	}
	defer t.end()
	_, _, err = t.step(protocol.Step{Step: "delete"}, nil)
	return err
}

func (h handle) PutFile(ctx context.Context, name string, content io.Reader, size int64) error {
	t, err := h.beginNamed(ctx, name)
	if err != nil {
		return err
	}
	defer t.end()
	if _, _, err = t.step(protocol.Step{Step: "begin", Size: max(size, 0)}, nil); err == nil {
		err = t.upload(content, size)
	}
	if err == nil {
		_, _, err = t.step(protocol.Step{Step: "keep"}, nil)
	}
	if err != nil && t.state.container != nil {
		_, _, _ = t.send(protocol.Step{Step: "drop"}, nil) // the first error says more
	}
	return err
}

func (t *transfer) upload(content io.Reader, size int64) error {
	piece, sent := make([]byte, 0, protocol.PieceBytes), int64(0)
	for {
		n, err := content.Read(piece[len(piece):cap(piece)])
		piece, sent = piece[:len(piece)+n], sent+int64(n)
		ended := err == io.EOF
		switch {
		case t.ctx.Err() != nil:
			return context.Cause(t.ctx)
		case err != nil && !ended:
			return err
		case size >= 0 && (sent > size || (ended && sent < size)):
			return invalid("body", "does not have the %d bytes that were announced; send it again", size)
		case ended || len(piece) == cap(piece):
			if _, _, err := t.step(protocol.Step{Step: "write", Data: piece}, nil); err != nil || ended {
				return err
			}
			piece = piece[:0]
		}
	}
}

func (h handle) GetFile(ctx context.Context, name string) (io.ReadCloser, int64, error) {
	t, err := h.beginNamed(ctx, name)
	if err != nil {
		return nil, 0, err
	}
	d := &download{transfer: t}
	if err := d.fetch(); err != nil {
		t.end()
		return nil, 0, err
	}
	context.AfterFunc(t.ctx, func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.finish(context.Cause(t.ctx))
	})
	return d, d.size, nil
}

// download asks for each piece of a file when the one before has been read.
type download struct {
	*transfer

	mu            sync.Mutex
	size, fetched int64
	piece, unread []byte
	err           error // what follows the unread bytes; once it is set, the turn has ended
}

// fetch gets the next piece. With the last one it ends the turn.
func (d *download) fetch() error {
	piece, size, err := d.step(protocol.Step{Step: "read", Offset: d.fetched, Size: protocol.PieceBytes}, d.piece[:0])
	switch limit := d.state.profile.WorkSize; {
	case err != nil:
		return err
	case size > limit:
		return tooLarge("name", "%q is larger than the %s of /work, so it is mostly holes; pack it with a command", d.name, FormatSize(limit))
	case d.fetched > 0 && size != d.size, int64(len(piece)) != min(size-d.fetched, protocol.PieceBytes):
		return fmt.Errorf("%w: %q changed while it was read; get it again", ErrUnavailable, d.name)
	}
	d.size, d.fetched, d.piece, d.unread = size, d.fetched+int64(len(piece)), piece, piece
	if d.fetched == size {
		d.finish(io.EOF)
	}
	return nil
}

func (d *download) finish(err error) {
	if d.err == nil {
		d.err = err
		d.end()
	}
}

func (d *download) Read(buffer []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.unread) == 0 && d.err == nil {
		if err := d.fetch(); err != nil {
			d.finish(err)
		}
	}
	if len(d.unread) == 0 {
		return 0, d.err
	}
	n := copy(buffer, d.unread)
	d.unread = d.unread[n:]
	return n, nil
}

func (d *download) Close() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.finish(fs.ErrClosed)
	return nil
}
