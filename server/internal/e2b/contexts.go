package e2b

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/httpio"
)

const (
	// contextLabel and an id name the label that holds a context's folder. Its interpreter starts with its first call.
	contextLabel = "e2b.context."
	// mainContext is the id of the session's main interpreter, which has no label.
	mainContext = "default"
)

type codeContext struct {
	ID       string `json:"id"`
	Language string `json:"language"`
	Folder   string `json:"cwd"`
}

// name is its [sandbox.Program.Context].
func (c codeContext) name() string {
	if c.ID == mainContext {
		return ""
	}
	return c.ID
}

// contexts returns the sandbox's contexts, the oldest first.
func (a adapter) contexts(r *http.Request) ([]codeContext, error) {
	info, err := a.backend.InspectSession(r.Context(), sandboxID(r))
	all := []codeContext{{mainContext, "python", home}}
	for _, label := range slices.Sorted(maps.Keys(info.Labels)) {
		if id, found := strings.CutPrefix(label, contextLabel); found {
			all = append(all, codeContext{id, "python", info.Labels[label]})
		}
	}
	return all, err
}

func (a adapter) findContext(r *http.Request, id string) (codeContext, error) {
	if id == "" {
		return codeContext{mainContext, "python", home}, nil
	}
	all, err := a.contexts(r)
	if i := slices.IndexFunc(all, func(c codeContext) bool { return c.ID == id }); i >= 0 {
		return all[i], err
	}
	return codeContext{}, cmp.Or[error](err, api.Errorf(api.CodeNotFound, "this sandbox has no context %.60q; list_code_contexts has those that it has", id))
}

func (a adapter) listContexts(w http.ResponseWriter, r *http.Request) error {
	all, err := a.contexts(r)
	return answer(w, http.StatusOK, all, err)
}

func (a adapter) createContext(w http.ResponseWriter, r *http.Request) error {
	var request codeContext
	if err := httpio.ReadKnownJSON(w, r, &request); err != nil {
		return err
	}
	folder, err := absolute(cmp.Or(request.Folder, home))
	if err := cmp.Or(err, checkLanguage(request.Language)); err != nil {
		return err
	}
	all, err := a.contexts(r)
	if err != nil {
		return err
	}
	if len(all) > sandbox.MaxContexts {
		return invalid("a sandbox may have %d contexts beside its default one; remove one", sandbox.MaxContexts)
	}
	id := fmt.Sprintf("%016x-%.6s", time.Now().UnixNano(), rand.Text()) // so that ids sort by age
	_, err = a.backend.UpdateSession(r.Context(), sandboxID(r), sandbox.SessionUpdate{Labels: map[string]string{contextLabel + id: folder}})
	return answer(w, http.StatusOK, codeContext{id, "python", folder}, err)
}

func (a adapter) restartContext(w http.ResponseWriter, r *http.Request) error {
	return done(w, a.resetContext(r))
}

func (a adapter) removeContext(w http.ResponseWriter, r *http.Request) error {
	id := r.PathValue("id")
	if id == mainContext {
		return invalid("the default context cannot be removed; restart it")
	}
	if err := a.resetContext(r); err != nil {
		return err
	}
	_, err := a.backend.UpdateSession(r.Context(), sandboxID(r), sandbox.SessionUpdate{Labels: map[string]string{contextLabel + id: ""}})
	return done(w, err)
}

func (a adapter) resetContext(r *http.Request) error {
	found, err := a.findContext(r, r.PathValue("id"))
	if err == nil {
		_, err = a.session(r).Run(r.Context(), sandbox.Program{Context: found.name(), Reset: true})
	}
	return err
}
