package budget

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/blast-radius-zero/brz/server/internal/wire"
)

const (
	// freeBuffer is the memory that a spool has without asking: it is part of [RequestBytes].
	freeBuffer = 16 << 10
	// maxBuffer keeps ordinary output and charts off the disk.
	maxBuffer = 512 << 10
)

// Spool holds bytes that wait to be sent: a few in memory, and the rest in a file that has no name.
// It is written first, and then read any number of times.
//
// A write never fails. If the disk does, the bytes stay in memory and count against the key's next requests.
type Spool struct {
	account *Account

	mu       sync.Mutex
	file     *os.File
	filed    int64  // the bytes in the file, which come first
	buffer   []byte // those after them
	charged  int64  // for the buffer, beyond freeBuffer
	inMemory bool   // nothing more goes to the file
	closed   bool   // nothing more is charged, since nothing would give it back
}

// NewSpool returns an empty spool, which is closed with the account at the latest.
func (a *Account) NewSpool() *Spool {
	s := &Spool{account: a, inMemory: a == nil}
	if a != nil {
		a.mu.Lock()
		defer a.mu.Unlock()
		if a.closed {
			return &Spool{inMemory: true}
		}
		if a.spools == nil {
			a.spools = map[*Spool]struct{}{}
		}
		a.spools[s] = struct{}{}
	}
	return s
}

func (s *Spool) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.inMemory && !s.makeRoom(len(data)) {
		if s.toFile(s.buffer) {
			if s.emptyBuffer(); s.toFile(data) {
				return len(data), nil
			}
		}
		s.inMemory = true
	}
	s.buffer = append(s.buffer, data...)
	if over := int64(len(s.buffer)) - freeBuffer - s.charged; over > 0 && s.account != nil && !s.closed {
		s.account.budget.buffers.add(s.account.key, over)
		s.charged += over
	}
	return len(data), nil
}

// makeRoom reports whether the buffer may take that many more bytes.
func (s *Spool) makeRoom(more int) bool {
	needed := int64(len(s.buffer) + more)
	if needed <= freeBuffer+s.charged {
		return true
	}
	size := min(2*needed, maxBuffer)
	if s.file != nil || needed > size || !s.account.budget.buffers.tryTake(s.account.key, size-freeBuffer-s.charged) {
		return false
	}
	s.buffer, s.charged = append(make([]byte, 0, size), s.buffer...), size-freeBuffer
	return true
}

// emptyBuffer keeps only the free buffer, which gathers small writes for the file.
func (s *Spool) emptyBuffer() {
	if s.buffer = s.buffer[:0]; s.charged > 0 {
		s.account.budget.buffers.add(s.account.key, -s.charged)
		s.buffer, s.charged = nil, 0
	}
}

func (s *Spool) toFile(data []byte) (ok bool) {
	var err error
	if s.file == nil {
		s.file, err = newFile()
	}
	if err == nil {
		_, err = s.file.WriteAt(data, s.filed)
	}
	if err != nil {
		return false
	}
	s.filed += int64(len(data))
	s.account.budget.disk.add(s.account.key, int64(len(data)))
	return true
}

// newFile prefers /var/tmp to /tmp, which on many hosts is memory.
func newFile() (file *os.File, err error) {
	folders := []string{os.TempDir()}
	if os.Getenv("TMPDIR") == "" {
		folders = []string{"/var/tmp", os.TempDir()}
	}
	for _, folder := range folders {
		if file, err = os.CreateTemp(folder, "brz-spool-"); err == nil {
			_ = os.Remove(file.Name()) // it works as well with a name
			break
		}
	}
	return file, err
}

// CheckDisk says why spools cannot be kept on disk, if they cannot.
func CheckDisk() error {
	file, err := newFile()
	if err != nil {
		return err
	}
	return file.Close()
}

// Size returns the number of bytes written.
func (s *Spool) Size() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.filed + int64(len(s.buffer))
}

// Reader reads what has been written. Write nothing more until it is done.
func (s *Spool) Reader() io.Reader {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil {
		return bytes.NewReader(s.buffer)
	}
	return io.MultiReader(io.NewSectionReader(s.file, 0, s.filed), bytes.NewReader(s.buffer))
}

// CopyTo writes the content. As a [wire.Part], it puts JSON that was encoded earlier into a document.
func (s *Spool) CopyTo(w io.Writer) error {
	_, err := io.Copy(w, s.Reader())
	return err
}

// Add returns where the bytes lie that the function writes.
func (s *Spool) Add(write func(io.Writer)) *io.SectionReader {
	start := s.Size()
	write(s)
	return io.NewSectionReader(s, start, s.Size()-start)
}

// ReadAt implements [io.ReaderAt], and may be called between writes.
func (s *Spool) ReadAt(into []byte, offset int64) (n int, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if offset < s.filed {
		n, err = s.file.ReadAt(into[:min(int64(len(into)), s.filed-offset)], offset)
		if err != nil || n == len(into) {
			return n, err
		}
	}
	more, err := bytes.NewReader(s.buffer).ReadAt(into[n:], offset+int64(n)-s.filed)
	return n + more, err
}

// Bytes returns the content in one piece, for which the caller must have taken room.
func (s *Spool) Bytes() ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil {
		return s.buffer, nil
	}
	content := make([]byte, s.filed+int64(len(s.buffer)))
	copy(content[s.filed:], s.buffer)
	if _, err := s.file.ReadAt(content[:s.filed], 0); err != nil {
		return nil, fmt.Errorf("reading a temporary file: %w", err)
	}
	return content, nil
}

// Close drops the content. It may be called again.
func (s *Spool) Close() {
	a := s.account
	if a == nil {
		return
	}
	a.mu.Lock()
	delete(a.spools, s)
	a.mu.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file != nil {
		_ = s.file.Close() // nothing in it is wanted
	}
	a.budget.disk.add(a.key, -s.filed)
	a.budget.buffers.add(a.key, -s.charged)
	s.file, s.filed, s.buffer, s.charged = nil, 0, nil, 0
	s.inMemory, s.closed = true, true
}

// ReadAnswer reads at most limit bytes, and returns them once it has room: see [Account.HoldAnswer].
// It reads first and waits afterwards, so a slow sender holds no room, and no sender waits for any.
func (a *Account) ReadAnswer(ctx context.Context, from io.Reader, limit int64) ([]byte, error) {
	if a == nil {
		return wire.ReadAll(from, limit)
	}
	spool := a.NewSpool()
	defer spool.Close()
	if err := spool.Fill(from, limit, func() error { return nil }); err != nil {
		return nil, err
	}
	if err := a.HoldAnswer(ctx, spool.Size()); err != nil {
		return nil, err
	}
	return spool.Bytes()
}

// Fill adds all that the reader has, while check allows. Past the limit, its error is [wire.ErrTooLong].
func (s *Spool) Fill(from io.Reader, limit int64, check func() error) error {
	for piece := make([]byte, 1024); ; {
		n, err := from.Read(piece)
		if limit -= int64(n); limit < 0 {
			return wire.ErrTooLong
		}
		_, _ = s.Write(piece[:n])
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err = cmp.Or(err, check()); err != nil {
			return err
		}
		if n == len(piece) && n < 32<<10 {
			piece = make([]byte, 2*n)
		}
	}
}
