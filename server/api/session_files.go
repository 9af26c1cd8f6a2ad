package api

import (
	"time"

	"github.com/blast-radius-zero/brz/sandbox"
)

// SessionOptions is the body of POST /v1/sessions.
type SessionOptions struct {
	SessionRequest
	Env map[string]string `json:"env,omitempty" doc:"For every call and command, up to 64 KiB. A session with any waits for a new container."`
}

// NewSessionOptions encodes the options. A variable that is not UTF-8 is a [sandbox.InputError].
func NewSessionOptions(o sandbox.SessionOptions) (SessionOptions, error) {
	return SessionOptions{SessionRequest{o.Profile}, o.Env}, checkText(sandbox.Program{Env: o.Env})
}

// Parse decodes the options.
func (o SessionOptions) Parse() sandbox.SessionOptions {
	return sandbox.SessionOptions{Profile: o.Profile, Env: o.Env}
}

// SessionInfo answers GET /v1/sessions/{id}. It converts to and from [sandbox.SessionInfo].
type SessionInfo struct {
	ID        string    `json:"id"`
	Profile   string    `json:"profile"`
	ExpiresAt time.Time `json:"expires_at"`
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
