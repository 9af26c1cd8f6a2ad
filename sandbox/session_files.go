package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/blast-radius-zero/brz/sandbox/internal/protocol"
)

// ErrNoFile means that the session has no file of that name.
var ErrNoFile = errors.New("no such file in this session; list its files to see their names")

// SessionFiles moves the files under a session's /work as streams. They are bounded by the profile's
// WorkSize and Memory, and not by its Files. Get it from [FilesOf].
//
// Names are as in [File], and no link is followed. A transfer takes its turn among the session's
// calls, and gets [ErrBusy] if that has not come after [DefaultQueueWait].
type SessionFiles interface {
	// ListFiles returns the regular files, by name.
	ListFiles(ctx context.Context) ([]FileInfo, error)
	// PutFile stores all that content has, and makes the folders in the name. Size is the number of bytes
	// to expect, or -1 if that is not known. After any error an earlier file of that name is as it was,
	// so there must be room for both. It does not return during a Read.
	PutFile(ctx context.Context, name string, content io.Reader, size int64) error
	// GetFile opens a file. The session takes no other call until the content has been read
	// to its end or closed, or the context has ended.
	GetFile(ctx context.Context, name string) (content io.ReadCloser, size int64, err error)
	// DeleteFile removes a file or a link.
	DeleteFile(ctx context.Context, name string) error
}

// FileInfo describes a file under /work.
type FileInfo struct {
	Name string
	Size int64
}

// FilesOf returns a session's files. The sessions of a [Sandbox] and of the HTTP client have them.
// For one that is no [SessionFiles], every method returns [errors.ErrUnsupported].
func FilesOf(session Session) SessionFiles {
	if files, ok := session.(SessionFiles); ok {
		return files
	}
	return unsupported{}
}

// CleanFileName returns a name as brz lists it, or an [*InputError]. It takes what [CheckFileName]
// does, and also a path under /work, /mnt/data or /home/user, which all mean /work.
func CleanFileName(name string) (string, error) {
	if err := protocol.CheckNames(name); err != nil {
		return "", invalid("name", "%v", err)
	}
	return protocol.CleanName(name), nil
}

// unsupported stands in for a backend or a session that has only the methods that it must.
type unsupported struct{}

var errUnsupported = fmt.Errorf("%w: this backend's sessions can only be opened by profile, called and closed", errors.ErrUnsupported)

func (unsupported) ListFiles(context.Context) ([]FileInfo, error)           { return nil, errUnsupported }
func (unsupported) PutFile(context.Context, string, io.Reader, int64) error { return errUnsupported }
func (unsupported) DeleteFile(context.Context, string) error                { return errUnsupported }
func (unsupported) GetFile(context.Context, string) (io.ReadCloser, int64, error) {
	return nil, 0, errUnsupported
}
