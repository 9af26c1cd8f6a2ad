// Package hostfiles carries files between the user's disk and a run.
package hostfiles

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/sandbox/textfile"
)

// Read returns the files and folders at the paths, and refuses more than limit bytes in all.
//
// A path under the current folder keeps its name, so that a script finds it where it would
// outside the sandbox; any other goes by its last part. Inside a folder, links, special files and
// hidden entries such as .env are not read: they are returned as skipped.
func Read(paths []string, limit int64) (files []sandbox.File, skipped []string, err error) {
	files, _, skipped, err = ReadOrFind(paths, limit, 0)
	return files, skipped, err
}

// OnDisk is a file that is too large to travel with a program, and has not been read.
type OnDisk struct {
	Name, Path string
	Size       int64
}

// ReadOrFind is [Read] that leaves on disk the regular files that pass the limit, if all fit in a /work of that size.
func ReadOrFind(paths []string, limit, workSize int64) (files []sandbox.File, large []OnDisk, skipped []string, err error) {
	r := newReader(limit, sandbox.MaxFiles)
	r.workSize = workSize
	for _, source := range paths {
		if err := r.add(source); err != nil {
			return nil, nil, nil, err
		}
	}
	return r.files, r.large, r.skipped, nil
}

// ReadWithin is [Read] that goes on past a file that does not fit or cannot be read, and says why it left each one out.
func ReadWithin(paths []string, limit int64, count int) (files []sandbox.File, leftOut []string) {
	r := newReader(limit, count)
	r.failed = func(name string, err error) error {
		leftOut = append(leftOut, fmt.Sprintf("%q (%v)", name, err))
		return nil
	}
	for _, source := range paths {
		if err := r.add(source); err != nil {
			_ = r.failed(source, err)
		}
	}
	return r.files, leftOut
}

func newReader(limit int64, count int) *reader {
	return &reader{limit: limit, left: limit, count: count, sources: map[string]string{}, failed: func(_ string, err error) error { return err }}
}

type reader struct {
	limit, left int64
	count       int
	failed      func(name string, err error) error // returns nil to go on
	sources     map[string]string                  // the absolute path that each name was read from
	files       []sandbox.File
	skipped     []string

	workSize, total int64
	large           []OnDisk
}

func (r *reader) add(source string) error {
	info, err := os.Stat(source)
	if err != nil {
		return err
	}
	absolute, err := filepath.Abs(source)
	if err != nil {
		return err
	}
	name := filepath.Base(absolute)
	if filepath.IsLocal(source) {
		name = filepath.ToSlash(filepath.Clean(source))
	}
	if !info.IsDir() {
		return r.take(name, absolute)
	}
	return fs.WalkDir(os.DirFS(source), ".", func(inner string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return r.failed(path.Join(name, inner), fmt.Errorf("%s: %w", source, err))
		case inner == ".":
		case entry.IsDir() && entry.Name() == "__pycache__":
			return fs.SkipDir
		case strings.HasPrefix(entry.Name(), ".") || !entry.IsDir() && !entry.Type().IsRegular():
			r.skipped = append(r.skipped, filepath.Join(source, inner))
			if entry.IsDir() {
				return fs.SkipDir
			}
		case !entry.IsDir():
			return r.take(path.Join(name, inner), filepath.Join(absolute, inner))
		}
		return nil
	})
}

func (r *reader) take(name, source string) error {
	if err := r.addFile(name, source); err != nil {
		return r.failed(name, err)
	}
	return nil
}

func (r *reader) addFile(name, source string) error {
	switch earlier, taken := r.sources[name]; {
	case earlier == source:
		return nil
	case taken:
		return fmt.Errorf("%s and %s would both be %q in the sandbox; rename one", earlier, source, name)
	case len(r.files)+len(r.large) == r.count:
		return fmt.Errorf("there are more than %d files; name fewer, or pack them in an archive", r.count)
	}
	if err := sandbox.CheckFileName(name); err != nil {
		return err
	}
	file, err := os.Open(source)
	if err != nil {
		return err
	}
	defer file.Close()
	var content []byte
	info, err := file.Stat()
	if err == nil && info.Size() <= r.left { // a pipe's size is not known
		content, err = io.ReadAll(io.LimitReader(file, r.left+1))
	}
	if err != nil {
		return err
	}
	size := max(info.Size(), int64(len(content)))
	switch {
	case r.workSize > 0 && r.total+size > r.workSize-sandbox.MaxCodeBytes:
		return fmt.Errorf("%s takes the files past the profile's limit of %s, and past the room in its /work of %s; "+
			"send less, or choose a larger profile", name, sandbox.FormatSize(r.limit), sandbox.FormatSize(r.workSize))
	case size <= r.left:
		r.files, r.left = append(r.files, sandbox.File{Name: name, Content: content}), r.left-size
	case r.workSize > 0 && info.Mode().IsRegular() && name != sandbox.MainFile:
		r.large = append(r.large, OnDisk{name, source, size})
	default:
		return fmt.Errorf("%s takes the files past the profile's limit of %s; send less, or choose a larger profile",
			name, sandbox.FormatSize(r.limit))
	}
	r.sources[name], r.total = source, r.total+size
	return nil
}

// ReadText returns a file's text as UTF-8, and refuses more than limit bytes.
func ReadText(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(textfile.NewReader(file), limit+1))
	if int64(len(text)) > limit {
		return nil, fmt.Errorf("%s is over the limit of %s", path, sandbox.FormatSize(limit))
	}
	return text, err
}

// ReadSecret is [ReadText] without the path in its error, since the secret may have been pasted where its path belongs.
func ReadSecret(path string, limit int64) ([]byte, error) {
	text, err := ReadText(path, limit)
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err
	}
	return text, err
}
