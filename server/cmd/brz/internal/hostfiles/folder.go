package hostfiles

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/blast-radius-zero/brz/sandbox"
)

// Folder takes a run's files. Nothing is written outside it, whatever their names and whatever links it holds.
type Folder struct {
	root      *os.Root
	overwrite bool
}

// OpenFolder makes the folder if need be and checks that it can be written, so that no run is wasted.
func OpenFolder(dir string, overwrite bool) (*Folder, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	folder, probe := &Folder{root: root, overwrite: overwrite}, temporaryName(".")
	if err := folder.create(probe, nil); err != nil {
		return nil, errors.Join(fmt.Errorf("%s cannot be written: %w", dir, errors.Unwrap(err)), root.Close())
	}
	return folder, root.Remove(probe)
}

// Close releases the folder.
func (f *Folder) Close() error { return f.root.Close() }

// Path is where a file of that name goes if nothing is in its way.
func (f *Folder) Path(name string) string { return filepath.Join(f.root.Name(), name) }

// Save writes the file and returns its path. Unless the folder overwrites, a name that holds something
// else gets a number: chart-2.png. If a file or an outward link stands where a/b.txt needs a folder,
// it becomes a-b.txt.
func (f *Folder) Save(file sandbox.File) (string, error) {
	if err := sandbox.CheckFileName(file.Name); err != nil {
		return "", err
	}
	name := file.Name
	if f.root.MkdirAll(path.Dir(name), 0o777) != nil {
		name = strings.ReplaceAll(name, "/", "-")
	} else if f.overwrite && f.replace(name, file.Content) == nil {
		return f.Path(name), nil
	}
	for number := 1; ; number++ {
		free := numbered(name, number)
		err := f.create(free, file.Content)
		if taken := errors.Is(err, fs.ErrExist); err == nil || taken && f.holds(free, file.Content) {
			return f.Path(free), nil
		} else if !taken {
			return "", err
		}
	}
}

// create makes a new file, whole or not at all. It follows no link in the name's last part.
func (f *Folder) create(name string, content []byte) error {
	file, err := f.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, f.root.Remove(name))
	}
	return nil
}

// replace renames a new file over the name, so that it never writes through a link, hard or symbolic.
func (f *Folder) replace(name string, content []byte) error {
	temporary := temporaryName(path.Dir(name))
	if err := f.create(temporary, content); err != nil {
		return err
	}
	if err := f.root.Rename(temporary, name); err != nil {
		return errors.Join(err, f.root.Remove(temporary))
	}
	return nil
}

// holds reports whether the name is a regular file with that very content.
func (f *Folder) holds(name string, content []byte) bool {
	info, err := f.root.Lstat(name)
	if err != nil || !info.Mode().IsRegular() || info.Size() != int64(len(content)) {
		return false
	}
	present, err := f.root.ReadFile(name)
	return err == nil && bytes.Equal(present, content)
}

func temporaryName(dir string) string { return path.Join(dir, ".brz-"+rand.Text()) }

// numbered returns the name itself for 1, and chart-2.png for 2. It keeps a name within the 255 bytes that file systems take.
func numbered(name string, number int) string {
	dir, base := path.Split(name)
	if number == 1 && len(base) <= 255 {
		return name
	}
	extension := path.Ext(base)
	if extension == base || len(extension) > 16 {
		extension = ""
	}
	stem := strings.TrimSuffix(base, extension)
	return fmt.Sprintf("%s%s-%d%s", dir, strings.ToValidUTF8(stem[:min(len(stem), 220)], ""), number, extension)
}
