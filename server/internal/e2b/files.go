package e2b

import (
	"cmp"
	"compress/gzip"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"path"
	"strings"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/httpio"
)

// staged returns a name under /work, through which a file passes that the session's own calls cannot reach:
// one in /tmp, or behind a link. The function removes what is left under that name.
func staged(ctx context.Context, session sandbox.Session) (name string, remove func()) {
	name = "/work/.e2b-" + rand.Text()
	return name, func() { _ = sandbox.FilesOf(session).DeleteFile(context.WithoutCancel(ctx), name) } // it may never have come to be
}

// noRoomToStage is the error for a file that does not fit under the name that [staged] gave it.
func noRoomToStage(name string) error {
	return statusError{invalid("%.200s passes through /home/user on its way, which has no room for it; remove files there, "+
		"or name a larger profile as the template", name), http.StatusInsufficientStorage}
}

func tooLarge(err error) bool {
	refusal, ok := errors.AsType[*sandbox.InputError](err)
	own, _ := errors.AsType[statusError](err)
	return (ok && refusal.TooLarge) || own.status == http.StatusInsufficientStorage
}

func (a adapter) readFile(w http.ResponseWriter, r *http.Request) error {
	name, err := absolute(r.URL.Query().Get("path"))
	if err := cmp.Or(err, checkUser(r)); err != nil {
		return err
	}
	ctx, session := r.Context(), a.session(r)
	content, size, err := sandbox.FilesOf(session).GetFile(ctx, name)
	if _, refused := errors.AsType[*sandbox.InputError](err); refused {
		copied, remove := staged(ctx, session)
		defer remove()
		if _, err := operate(ctx, session, "copy", name, copied); tooLarge(err) {
			return noRoomToStage(name)
		} else if err != nil {
			return err
		}
		content, size, err = sandbox.FilesOf(session).GetFile(ctx, copied)
	}
	if errors.Is(err, sandbox.ErrNoFile) {
		return api.Errorf(api.CodeNotFound, "%.200s: No such file or directory", name)
	}
	if err != nil {
		return err
	}
	defer content.Close()
	if httpio.WriteRaw(w, io.LimitReader(content, size), size) != nil {
		httpio.StateOf(ctx).Failure = api.Errorf(api.CodeUnavailable, "a download broke off")
	}
	return nil
}

// writeFiles takes one file as the body, or any number as a form. Each is passed on as it comes.
func (a adapter) writeFiles(w http.ResponseWriter, r *http.Request) error {
	if err := checkUser(r); err != nil {
		return err
	}
	body, size, err := decoded(w, r)
	if err != nil {
		return err
	}
	named := r.URL.Query().Get("path")
	mediaType, parameters, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if mediaType != "multipart/form-data" {
		written, err := a.writeFile(r, named, body, size)
		return answer(w, http.StatusOK, []object{written}, err)
	}
	form, all := multipart.NewReader(body, parameters["boundary"]), []object{}
	for len(all) <= sandbox.MaxFiles {
		part, err := form.NextRawPart()
		if err == io.EOF { //nolint:errorlint // a form that is cut short gives an error that wraps it
			return answer(w, http.StatusOK, all, nil)
		}
		if err != nil {
			return invalid("the form is malformed or was cut short, after %d files; send it again", len(all))
		}
		if len(all) == sandbox.MaxFiles {
			break
		}
		written, err := a.writeFile(r, cmp.Or(named, fileName(part)), part, -1)
		if err != nil {
			return err
		}
		all, named = append(all, written), ""
	}
	return invalid("only the first %d files were written; send the others in another call", sandbox.MaxFiles)
}

// decoded returns the body without its Content-Encoding, and its size or -1.
func decoded(w http.ResponseWriter, r *http.Request) (io.Reader, int64, error) {
	switch body := httpio.RawBody(w, r); strings.ToLower(r.Header.Get("Content-Encoding")) {
	case "", "identity":
		return body, r.ContentLength, nil
	case "gzip":
		if plain, err := gzip.NewReader(body); err == nil {
			return plain, -1, nil
		}
	}
	return nil, 0, invalid("the body must be as it is, or in gzip as its Content-Encoding says")
}

// fileName keeps the folders, which [multipart.Part.FileName] drops, and undoes a form's one escape for a printable character.
func fileName(part *multipart.Part) string {
	_, parameters, _ := mime.ParseMediaType(part.Header.Get("Content-Disposition"))
	return strings.ReplaceAll(parameters["filename"], "%22", `"`)
}

func (a adapter) writeFile(r *http.Request, name string, content io.Reader, size int64) (object, error) {
	name, err := absolute(name)
	if err != nil {
		return nil, err
	}
	ctx, session := r.Context(), a.session(r)
	if _, outside := sandbox.CleanFileName(name); outside == nil {
		err = sandbox.FilesOf(session).PutFile(ctx, name, content, size)
	} else {
		uploaded, remove := staged(ctx, session)
		if err = sandbox.FilesOf(session).PutFile(ctx, uploaded, content, size); tooLarge(err) {
			return nil, noRoomToStage(name)
		} else if err == nil {
			if _, err = operate(ctx, session, "move", uploaded, name); err != nil {
				remove()
			}
		}
	}
	if tooLarge(err) {
		err = statusError{err, http.StatusInsufficientStorage}
	}
	return object{"name": path.Base(name), "path": name, "type": "file"}, err
}
