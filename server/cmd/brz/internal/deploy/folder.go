package deploy

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/pki"
)

// Folder is one machine's files, before they are written.
type Folder struct {
	Role, Purpose, path string
	files               map[string]string
}

var (
	bareValue = regexp.MustCompile(`^[A-Za-z0-9_:./@-]*$`)
	// Between double quotes, systemd and the shell agree on these escapes.
	quotedSpecial = regexp.MustCompile("[\\\\\"$`]")
)

// set adds a line to the folder's settings file.
func (f *Folder) set(name, value string) {
	if !bareValue.MatchString(value) {
		value = `"` + quotedSpecial.ReplaceAllString(value, `\$0`) + `"`
	}
	f.files[f.Role+".env"] += name + "=" + value + "\n"
}

// attach adds a file, and the setting that names it.
func (f *Folder) attach(setting, name string, content []byte) {
	f.files[name] = string(content)
	f.set(setting, filepath.Join(f.path, name))
}

func (f *Folder) attachIdentity(prefix, name string, identity pki.Identity) {
	f.attach(prefix+"_CERT", name+".crt", identity.Cert)
	f.attach(prefix+"_KEY", name+".key", identity.Key)
}

// Write writes all the folders or none, and touches nothing that exists.
func Write(root string, folders []*Folder) (err error) {
	if err := os.MkdirAll(root, 0o700); err != nil {
		return err
	}
	for _, f := range folders {
		if err := os.Mkdir(f.path, 0o700); errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("%s exists, and brz init never overwrites; for new secrets, name another folder: brz init FOLDER", f.path)
		} else if err != nil {
			return err
		}
		defer func() {
			if err != nil {
				err = errors.Join(err, os.RemoveAll(f.path))
			}
		}()
		f.files[".gitignore"] = "*\n"
		for name, content := range f.files {
			if err := os.WriteFile(filepath.Join(f.path, name), []byte(content), 0o600); err != nil {
				return err
			}
		}
	}
	return nil
}
