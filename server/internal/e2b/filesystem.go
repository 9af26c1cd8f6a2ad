package e2b

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"io/fs"
	"net/http"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/budget"
	"github.com/blast-radius-zero/brz/server/internal/httpio"
)

const (
	// home is E2B's name for the working folder. The shipped images link it to /work.
	home = "/home/user"

	maxPathBytes = 4096
	maxEntries   = 10_000 // in one listing
)

//go:embed python/filesystem.py
var filesystemSource string

// absolute resolves a path as E2B does.
func absolute(name string) (string, error) {
	if name == "" || len(name) > maxPathBytes || strings.ContainsRune(name, 0) {
		return "", invalid("path: must have from 1 to %d bytes, and no NUL", maxPathBytes)
	}
	if name == "~" || strings.HasPrefix(name, "~/") {
		name = "." + name[1:]
	}
	if !path.IsAbs(name) {
		return path.Join(home, name), nil
	}
	return path.Clean(name), nil
}

// report is what python/filesystem.py prints.
type report struct {
	Entries []entry
	More    bool // the listing goes on
	Errno   string
	Message string
}

type entry struct {
	Path, Type, Link string
	Mode             fs.FileMode
	Size             int64
	Time             uint32
	Root             bool // owns it
}

var errnoStatuses = map[string]int{
	"ENOENT": http.StatusNotFound, "EEXIST": http.StatusConflict, "ENOSPC": http.StatusInsufficientStorage,
	"EACCES": http.StatusForbidden, "EPERM": http.StatusForbidden, "EROFS": http.StatusForbidden,
}

// operate runs one operation of python/filesystem.py as a command. Sessions have calls of their own only for
// the regular files under /work, and the SDK also asks about folders, links, times and /tmp.
func operate(ctx context.Context, session sandbox.Session, words ...string) (report, error) {
	result, err := session.Run(ctx, sandbox.Program{
		Command: `PATH=$PATH:/usr/local/bin:/usr/bin exec python3 -I -S -X utf8 - ` + quoted(words...), Stdin: filesystemSource,
	})
	defer budget.Of(ctx).ReleaseAnswer()
	var got report
	switch {
	case err != nil:
		return got, err
	case result.Status != sandbox.StatusOK || json.Unmarshal([]byte(result.Stdout), &got) != nil:
		return got, invalid("the sandbox could not work on its files (%s %.200q); it may be out of memory or processes", result.Status, result.Stderr)
	case got.Errno != "":
		return got, statusError{invalid("%.1000s", got.Message), cmp.Or(errnoStatuses[got.Errno], http.StatusBadRequest)}
	}
	return got, nil
}

func (e entry) info() object {
	owner, kind, letter := "user", "FILE_TYPE_FILE", "-"
	if e.Root {
		owner = "root"
	}
	if e.Type == "dir" {
		kind, letter = "FILE_TYPE_DIRECTORY", "d"
	}
	info := object{
		"name": path.Base(e.Path), "path": e.Path, "type": kind, "size": strconv.FormatInt(e.Size, 10), "owner": owner, "group": owner,
		"mode": uint32(e.Mode.Perm()), "modifiedTime": time.Unix(int64(e.Time), 0).UTC(),
	}
	if e.Link != "" {
		info["symlinkTarget"], info["isSymlink"], letter = e.Link, true, "L"
	}
	info["permissions"] = letter + e.Mode.Perm().String()[1:]
	return info
}

type pathRequest struct {
	Path        string `json:"path"`
	Source      string `json:"source"`
	Destination string `json:"destination"`
	Depth       uint32 `json:"depth"`
}

// readPath reads a request, and returns the path that it is about.
func readPath(w http.ResponseWriter, r *http.Request) (request pathRequest, name string, err error) {
	if err := httpio.ReadKnownJSON(w, r, &request); err != nil {
		return request, "", err
	}
	name, err = absolute(cmp.Or(request.Path, request.Source))
	return request, name, cmp.Or(err, checkUser(r))
}

// onEntry serves an operation on one file or folder.
func (a adapter) onEntry(operation string) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		request, name, err := readPath(w, r)
		words := []string{operation, name}
		if err == nil && operation == "move" {
			name, err = absolute(request.Destination)
			words = append(words, name)
		}
		if err != nil {
			return err
		}
		got, err := operate(r.Context(), a.session(r), words...)
		if len(got.Entries) == 0 {
			return answer(w, http.StatusOK, object{}, err)
		}
		return answer(w, http.StatusOK, object{"entry": got.Entries[0].info()}, err)
	}
}

// listDir asks for a long listing in parts, each within the limit on a command's output.
func (a adapter) listDir(w http.ResponseWriter, r *http.Request) error {
	request, name, err := readPath(w, r)
	if err != nil {
		return err
	}
	const maxParts, entryBytes = 64, 1 << 10
	entries, depth := []object{}, strconv.FormatUint(uint64(max(1, request.Depth)), 10)
	for range maxParts {
		got, err := operate(r.Context(), a.session(r), "list_dir", name, depth, strconv.Itoa(len(entries)))
		if err != nil {
			return err
		}
		if len(entries)+len(got.Entries) > maxEntries {
			break
		}
		size := 0
		for _, found := range got.Entries {
			entries, size = append(entries, found.info()), size+entryBytes+len(found.Path)+len(found.Link)
		}
		if err := budget.Of(r.Context()).Charge(int64(size)); err != nil || !got.More {
			return answer(w, http.StatusOK, object{"entries": entries}, err)
		}
	}
	return api.Errorf(api.CodeTooLarge, "the listing is too long, at over %d entries; list a smaller folder, or less deep", len(entries))
}
