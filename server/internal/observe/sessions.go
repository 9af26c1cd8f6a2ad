package observe

import (
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

// OpenWith implements [sandbox.SessionManager].
func (b *Backend) OpenWith(ctx context.Context, options sandbox.SessionOptions) (sandbox.Session, error) {
	opened, err := sandbox.SessionsOf(b.Backend).OpenWith(ctx, options)
	if err != nil {
		return nil, err
	}
	return session{opened, b}, nil
}

// ListSessions implements [sandbox.SessionManager].
func (b *Backend) ListSessions(ctx context.Context) ([]sandbox.SessionInfo, error) {
	return sandbox.SessionsOf(b.Backend).ListSessions(ctx)
}

// InspectSession implements [sandbox.SessionManager].
func (b *Backend) InspectSession(ctx context.Context, id string) (sandbox.SessionInfo, error) {
	return sandbox.SessionsOf(b.Backend).InspectSession(ctx, id)
}

// UpdateSession implements [sandbox.SessionManager].
func (b *Backend) UpdateSession(ctx context.Context, id string, update sandbox.SessionUpdate) (sandbox.SessionInfo, error) {
	return sandbox.SessionsOf(b.Backend).UpdateSession(ctx, id, update)
}

func (s session) ListFiles(ctx context.Context) ([]sandbox.FileInfo, error) {
	return sandbox.FilesOf(s.Session).ListFiles(ctx)
}

func (s session) PutFile(ctx context.Context, name string, content io.Reader, size int64) error {
	counted := &wire.CountingReader{Reader: content}
	err := sandbox.FilesOf(s.Session).PutFile(ctx, name, counted, size)
	s.backend.recordFile(ctx, "put_file", name, counted.Count, err)
	return err
}

func (s session) DeleteFile(ctx context.Context, name string) error {
	err := sandbox.FilesOf(s.Session).DeleteFile(ctx, name)
	s.backend.recordFile(ctx, "delete_file", name, 0, err)
	return err
}

func (s session) GetFile(ctx context.Context, name string) (io.ReadCloser, int64, error) {
	content, size, err := sandbox.FilesOf(s.Session).GetFile(ctx, name)
	if err != nil {
		s.backend.recordFile(ctx, "get_file", name, 0, err)
		return nil, 0, err
	}
	d := &download{ReadCloser: content}
	d.record = sync.OnceFunc(func() {
		var err error
		if d.count.Load() < size {
			err = context.Canceled
		}
		s.backend.recordFile(ctx, "get_file", name, d.count.Load(), err)
	})
	return d, size, nil
}

// download is recorded when it ends or is closed, with the bytes that were read.
type download struct {
	io.ReadCloser
	count  atomic.Int64
	record func()
}

func (d *download) Read(buffer []byte) (int, error) {
	n, err := d.ReadCloser.Read(buffer)
	if d.count.Add(int64(n)); err != nil {
		d.record()
	}
	return n, err
}

func (d *download) Close() error {
	d.record()
	return d.ReadCloser.Close()
}

// recordFile gives a line to what changed or revealed a file, or may have. A name is the caller's content, as code is.
func (b *Backend) recordFile(ctx context.Context, kind, name string, bytes int64, err error) {
	if kind != "delete_file" {
		b.Metrics.fileBytes.WithLabelValues(kind).Add(float64(bytes))
	}
	line := b.audit.begin(ctx, kind, sandbox.Program{})
	line.CodeSHA256, line.Bytes = "", &bytes
	if b.audit.withCode {
		line.File = name
	}
	if line.end(sandbox.Outcome{Err: recorded(ctx, err)}) && !errors.Is(err, sandbox.ErrNoFile) && !errors.Is(err, errors.ErrUnsupported) {
		b.audit.write(line)
	}
}
