package e2b

import (
	"cmp"
	"errors"
	"net/http"
	"strings"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/httpio"
)

// refuser answers with an error in the form that one family of routes has.
type refuser = func(w http.ResponseWriter, r *http.Request, err error)

// statusError is an error that the SDK must get under a status of its own.
type statusError struct {
	error
	status int
}

func (e statusError) Unwrap() error { return e.error }

// inTheirWords replaces the names of brz's fields, at the start of a message, with those of the SDK's arguments.
var inTheirWords = map[string]string{"timeout_ms": "timeout", "profile": "template", "env": "envs", "labels": "metadata", "name": "path"}

// explain returns the status and the message for an error. Gone is the status for a session that has ended.
func explain(err error, gone int) (status int, message string) {
	failure := api.ErrorOf(err)
	status, message = failure.Status(), failure.Message
	if own, ok := errors.AsType[statusError](err); ok {
		status = own.status
	}
	if rest, found := strings.CutPrefix(message, failure.Field+":"); found {
		message = cmp.Or(inTheirWords[failure.Field], failure.Field) + ":" + rest
	}
	switch {
	case errors.Is(err, sandbox.ErrNoSession):
		return gone, "the sandbox was not found (" + message + ")" // the SDK looks for these words
	case errors.Is(err, sandbox.ErrBusy) && strings.Contains(message, "an earlier call"):
		message += ". A sandbox does one thing at a time, and a command with background=True counts; " + leaveRunning
	case status == http.StatusUnauthorized:
		message = "the key or the sandbox's token is missing, wrong or revoked; set E2B_API_KEY to one of the gateway's BRZ_API_KEYS, without its name"
	}
	return status, message
}

func refuseControl(w http.ResponseWriter, r *http.Request, err error) {
	refuse(w, r, err, http.StatusNotFound)
}

// refuseData answers for a session that has ended as E2B's proxy does.
func refuseData(w http.ResponseWriter, r *http.Request, err error) {
	refuse(w, r, err, http.StatusBadGateway)
}

func refuse(w http.ResponseWriter, r *http.Request, err error, gone int) {
	status, message := explain(err, gone)
	httpio.WriteErrorBody(w, r, status, api.ErrorOf(err), object{"code": status, "message": message})
}

func refuseRPC(w http.ResponseWriter, r *http.Request, err error) {
	status, body := rpcError(err)
	httpio.WriteErrorBody(w, r, status, api.ErrorOf(err), body)
}

var rpcCodes = map[int]string{
	http.StatusBadRequest: "invalid_argument", http.StatusUnauthorized: "unauthenticated", http.StatusForbidden: "permission_denied",
	http.StatusNotFound: "not_found", http.StatusConflict: "already_exists", http.StatusRequestEntityTooLarge: "invalid_argument",
	http.StatusTooManyRequests: "resource_exhausted", http.StatusServiceUnavailable: "unavailable", http.StatusGatewayTimeout: "deadline_exceeded",
}

// rpcError returns an error of the Connect protocol.
func rpcError(err error) (status int, body object) {
	status, message := explain(err, http.StatusServiceUnavailable)
	return status, object{"code": cmp.Or(rpcCodes[status], "internal"), "message": message}
}

type object = map[string]any

const leaveRunning = `commands.run("server >log 2>&1 &") leaves one running beside later calls`

// What brz cannot do, and what to do in its place.
var (
	errPause     = invalid("brz cannot pause, resume or snapshot a sandbox; keep it with set_timeout, or save its files and write them to a new one")
	errFork      = invalid("brz cannot fork a sandbox; create another, and write the files to it")
	errNetwork   = invalid("brz's sandboxes have no network, so they cannot reach the internet; fetch the data yourself, and send it with files.write")
	errVolumes   = invalid("brz has no volumes; send the files with files.write")
	errIdentity  = invalid("iam: brz issues no tokens to a sandbox, which has no network to use them on; leave it out")
	errTerminal  = invalid("brz has no terminals, and a command takes no input while it runs; use commands.run, with its input in a file")
	errProcesses = invalid("brz cannot list, signal, write to or reconnect to a command, which runs until it ends or its timeout passes; " +
		leaveRunning + ", and a later command can kill that")
	errTemplates = invalid("brz cannot build templates: a template is the name of one of its profiles. " +
		"The operator adds packages with `brz image build`, and profiles with BRZ_PROFILES")
	errUser = invalid("user: brz runs everything as one user, who is not root and cannot install packages; leave it out")
)

// unsupportedRoute explains a route that is not served, by the first of these words in its path.
func unsupportedRoute(_ http.ResponseWriter, r *http.Request) error {
	for _, known := range []struct {
		word string
		err  error
	}{
		{"/pause", errPause}, {"/resume", errPause}, {"/snapshots", errPause}, {"/fork", errFork}, {"/network", errNetwork},
		{"templates", errTemplates}, {"/volumes", errVolumes}, {"/process.Process/", errProcesses},
		{"Watch", invalid("brz cannot watch a folder; call files.list when the code has run")},
		{"/metrics", invalid("brz has no metrics for one sandbox; the gateway's own are at /metrics")},
	} {
		if strings.Contains(r.URL.Path, known.word) {
			return known.err
		}
	}
	return invalid("brz does not serve this part of E2B's API; docs/e2b.md lists what works")
}

// checkUser refuses all but E2B's default user, whom the sandbox's one user stands for.
func checkUser(r *http.Request) error {
	user, _, _ := r.BasicAuth()
	if user = cmp.Or(user, r.URL.Query().Get("username")); user != "" && user != "user" {
		return errUser
	}
	return nil
}

func checkLanguage(language string) error {
	if name := strings.ToLower(strings.TrimSpace(language)); name != "" && name != "python" {
		return invalid("language: brz runs only Python, and not %.40q; for Bash use commands.run, or start the cell with %%%%bash", language)
	}
	return nil
}
