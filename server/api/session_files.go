package api

import (
	"cmp"
	"time"
	"unicode/utf8"

	"github.com/blast-radius-zero/brz/sandbox"
)

// SessionOptions is the body of POST /v1/sessions.
type SessionOptions struct {
	SessionRequest
	Env map[string]string `json:"env,omitempty" doc:"For every call and command, up to 64 KiB. A session with any waits for a new container."`

	Startup     string `json:"startup,omitzero" doc:"Plain Python, up to 64 KiB, that each new interpreter runs as part of its first call."`
	OutputsOnly bool   `json:"outputs_only,omitzero" doc:"What a cell displays is only in outputs, and its traceback only in exception."`
	MaxWaitMS   *Whole `json:"max_wait_ms,omitzero" schema:"min=1,max=60000" doc:"The longest wait for room."`
	SessionUpdate
}

// SessionUpdate is the body of PATCH /v1/sessions/{id}.
type SessionUpdate struct {
	TimeoutMS *Whole            `json:"timeout_ms,omitzero" schema:"min=1" doc:"Ends the session this long from now, in place of the limit on idleness. It stays within the server's lifetime for a session."`
	Labels    map[string]string `json:"labels,omitempty" doc:"The caller's own notes: up to 64, of 16 KiB in all. An empty value removes one."`
}

// NewSessionUpdate encodes the update. A label that is not UTF-8 is a [sandbox.InputError].
func NewSessionUpdate(u sandbox.SessionUpdate) (SessionUpdate, error) {
	for name, value := range u.Labels {
		if !utf8.ValidString(name) || !utf8.ValidString(value) {
			return SessionUpdate{}, invalid("labels", "%.60q is not valid UTF-8", name)
		}
	}
	return SessionUpdate{wholeMS(u.Timeout), u.Labels}, nil
}

// Parse decodes the update.
func (u SessionUpdate) Parse() (sandbox.SessionUpdate, error) {
	timeout, err := parseLimit("timeout_ms", u.TimeoutMS)
	return sandbox.SessionUpdate{Timeout: timeout, Labels: u.Labels}, err
}

// NewSessionOptions encodes the options. A variable that is not UTF-8 is a [sandbox.InputError].
func NewSessionOptions(o sandbox.SessionOptions) (SessionOptions, error) {
	update, err := NewSessionUpdate(sandbox.SessionUpdate{Timeout: o.Timeout, Labels: o.Labels})
	return SessionOptions{SessionRequest{o.Profile}, o.Env, o.Startup, o.OutputsOnly, wholeMS(o.MaxWait), update}, cmp.Or(err, checkText(sandbox.Program{Env: o.Env}))
}

// Parse decodes the options.
func (o SessionOptions) Parse() (sandbox.SessionOptions, error) {
	update, err := o.SessionUpdate.Parse()
	wait, waitErr := parseLimit("max_wait_ms", o.MaxWaitMS)
	return sandbox.SessionOptions{
		Profile: o.Profile, Env: o.Env, Startup: o.Startup, OutputsOnly: o.OutputsOnly, Timeout: update.Timeout, Labels: update.Labels, MaxWait: wait,
	}, cmp.Or(err, waitErr)
}

// SessionInfo answers GET and PATCH /v1/sessions/{id}. It converts to and from [sandbox.SessionInfo].
type SessionInfo struct {
	ID        string            `json:"id"`
	Profile   string            `json:"profile"`
	StartedAt time.Time         `json:"started_at"`
	ExpiresAt time.Time         `json:"expires_at"`
	Labels    map[string]string `json:"labels,omitempty"`
}

// SessionList answers GET /v1/sessions.
type SessionList struct {
	Sessions []SessionInfo `json:"sessions" doc:"The key's own on the worker that answers, the oldest first."`
}

// FileInfo answers PUT /v1/sessions/{id}/files/{name}. It converts to and from [sandbox.FileInfo].
type FileInfo struct {
	Name string `json:"name"`
	Size int64  `json:"size"`
}

// FileList answers GET /v1/sessions/{id}/files.
type FileList struct {
	Files []FileInfo `json:"files" doc:"The regular files under /work, by name."`
}
