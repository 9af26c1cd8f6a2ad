// Package e2b speaks the protocol of E2B's SDK, and carries it out with the public calls on sessions.
//
// A sandbox is a session, under the same id. The package keeps no state, so any gateway serves any call:
// a sandbox's template, metadata and contexts are the session's labels, and its token is derived from the API key.
// Package gateway mounts it.
package e2b

import (
	"context"
	"net/http"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/httpio"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

// prefix starts the path of every route.
const prefix = "/e2b"

// Backend has the sessions.
type Backend interface {
	sandbox.SessionManager
	Session(id string) sandbox.Session
	Info(ctx context.Context) (sandbox.Info, error)
}

// Guard lets a request through if keyOf finds a key that is within its limits, and names the caller in the context.
type Guard func(keyOf func(*http.Request) string, refuse func(http.ResponseWriter, *http.Request, error)) func(http.Handler) http.Handler

type adapter struct {
	backend Backend
	keys    []string
}

// handler returns an error only if it has written nothing.
type handler func(w http.ResponseWriter, r *http.Request) error

// Mount adds the routes. The keys are the secrets that the guard knows.
func Mount(open func(wire.Route, http.Handler), guard Guard, backend Backend, keys []string) {
	a := adapter{backend, keys}
	mount := func(keyOf func(*http.Request) string, refuse refuser, routes map[wire.Route]handler) {
		for route, serve := range routes {
			method, path := route.Split("{id}")
			open(wire.Route(method+" "+prefix+path), guard(keyOf, refuse)(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if err := serve(w, r); err != nil {
					refuse(w, r, err)
				}
			})))
		}
	}
	mount(apiKey, refuseControl, map[wire.Route]handler{
		"POST /v2/sandboxes":              a.create,
		"POST /sandboxes":                 a.create,
		"GET /v2/sandboxes":               a.list,
		"GET /sandboxes/{id}":             a.describe,
		"DELETE /sandboxes/{id}":          a.kill,
		"POST /sandboxes/{id}/timeout":    a.setTimeout,
		"POST /sandboxes/{id}/connect":    a.connect,
		"POST /v2/sandboxes/{id}/connect": a.connect,
	})
	mount(a.keyOfToken, refuseData, map[wire.Route]handler{
		"GET /health":                 a.health,
		"POST /execute":               a.execute,
		"GET /contexts":               a.listContexts,
		"POST /contexts":              a.createContext,
		"DELETE /contexts/{id}":       a.removeContext,
		"POST /contexts/{id}/restart": a.restartContext,
		"GET /files":                  a.readFile,
		"POST /files":                 a.writeFiles,
		"POST /process.Process/Start": a.startProcess,
	})
	mount(a.keyOfToken, refuseRPC, map[wire.Route]handler{
		"POST /filesystem.Filesystem/Stat":    a.onEntry("stat"),
		"POST /filesystem.Filesystem/MakeDir": a.onEntry("make_dir"),
		"POST /filesystem.Filesystem/Move":    a.onEntry("move"),
		"POST /filesystem.Filesystem/Remove":  a.onEntry("remove"),
		"POST /filesystem.Filesystem/ListDir": a.listDir,
	})
	rest := map[wire.Route]handler{}
	for _, method := range []string{"GET", "POST", "PUT", "PATCH", "DELETE"} {
		rest[wire.Route(method+" /{name}")] = unsupportedRoute
	}
	mount(a.keyOfEither, refuseControl, rest)
}

// sandboxID names the session of a data route. Its token has been checked against this very header.
func sandboxID(r *http.Request) string { return r.Header.Get("E2b-Sandbox-Id") }

func (a adapter) session(r *http.Request) sandbox.Session { return a.backend.Session(sandboxID(r)) }

func (a adapter) health(w http.ResponseWriter, r *http.Request) error {
	_, err := a.backend.InspectSession(r.Context(), sandboxID(r))
	return done(w, err)
}

// answer sends the value, unless there is an error.
func answer(w http.ResponseWriter, status int, value any, err error) error {
	if err == nil {
		httpio.WriteJSON(w, status, value)
	}
	return err
}

// done sends an empty answer, unless there is an error.
func done(w http.ResponseWriter, err error) error {
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}

func invalid(format string, args ...any) error {
	return api.Errorf(api.CodeInvalidRequest, format, args...)
}
