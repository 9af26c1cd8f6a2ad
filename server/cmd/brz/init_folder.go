package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/blast-radius-zero/brz/server/cmd/brz/internal/pki"
)

// roleFolder is one machine's files, before they are written.
type roleFolder struct {
	role, purpose, path string
	files               map[string]string
}

func newRoleFolder(root, role, purpose string) *roleFolder {
	header := "# Secret settings, for systemd's EnvironmentFile or for `set -a; . FILE` in a shell.\n" +
		"# If you move this folder, change the paths to match, as the install scripts do.\n"
	return &roleFolder{role, purpose, filepath.Join(root, role), map[string]string{role + ".env": header}}
}

var (
	bareValue = regexp.MustCompile(`^[A-Za-z0-9_:./@-]*$`)
	// Between double quotes, systemd and the shell agree on these escapes.
	quotedSpecial = regexp.MustCompile("[\\\\\"$`]")
)

func (f *roleFolder) set(name, value string) {
	if !bareValue.MatchString(value) {
		value = `"` + quotedSpecial.ReplaceAllString(value, `\$0`) + `"`
	}
	f.files[f.role+".env"] += name + "=" + value + "\n"
}

// attach adds a file, and the setting that names it.
func (f *roleFolder) attach(setting, name string, content []byte) {
	f.files[name] = string(content)
	f.set(setting, filepath.Join(f.path, name))
}

func (f *roleFolder) identify(prefix, name string, identity pki.Identity) {
	f.attach(prefix+"_CERT", name+".crt", identity.Cert)
	f.attach(prefix+"_KEY", name+".key", identity.Key)
}

// writeFolders writes all the folders or none, and touches nothing that exists.
func writeFolders(root string, folders []*roleFolder) (err error) {
	if err := os.MkdirAll(root, 0o700); err != nil {
		return err
	}
	for _, f := range folders {
		path := filepath.Join(root, f.role)
		if err := os.Mkdir(path, 0o700); errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("%s exists, and brz init never overwrites; for new secrets, name another folder: brz init FOLDER", path)
		} else if err != nil {
			return err
		}
		defer func() {
			if err != nil {
				err = errors.Join(err, os.RemoveAll(path))
			}
		}()
		f.files[".gitignore"] = "*\n"
		for name, content := range f.files {
			if err := os.WriteFile(filepath.Join(path, name), []byte(content), 0o600); err != nil {
				return err
			}
		}
	}
	return nil
}
