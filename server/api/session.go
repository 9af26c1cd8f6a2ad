package api

import (
	"time"

	"github.com/blast-radius-zero/brz/sandbox"
)

// SessionRequest is a body for POST /v1/sessions. [SessionOptions] has all of its fields.
type SessionRequest struct {
	Profile string `json:"profile,omitzero" doc:"One of those in /v1/info; the first if not given."`
}

// Session answers POST /v1/sessions.
type Session struct {
	ID        string    `json:"id"`
	ExpiresAt time.Time `json:"expires_at"`
}

// SessionCall is a body for POST /v1/sessions/{id}/execute.
//
// Deprecated: Use [ExecuteRequest], which that route takes too. This type gets no new fields.
type SessionCall struct {
	Code        string `json:"code,omitzero"`
	Stdin       string `json:"stdin,omitzero"`
	StdinBase64 string `json:"stdin_base64,omitzero"`
	Files       []File `json:"files,omitempty"`
	TimeoutMS   *Whole `json:"timeout_ms,omitzero"`
	MaxWaitMS   *Whole `json:"max_wait_ms,omitzero"`
}

// Parse decodes the call.
func (c SessionCall) Parse() (sandbox.Program, error) {
	input := Input{Stdin: c.Stdin, StdinBase64: c.StdinBase64, Files: c.Files, TimeoutMS: c.TimeoutMS}
	return ExecuteRequest{Program{Code: c.Code, Input: input}, Waits{MaxWaitMS: c.MaxWaitMS}}.Parse()
}

// SessionResult answers POST /v1/sessions/{id}/execute.
type SessionResult struct {
	Result
	Value     *string `json:"value" doc:"The repr of the last expression."`
	StateLost bool    `json:"state_lost" doc:"The interpreter died, and its variables with it."`
}

// NewSessionResult encodes a call's result.
func NewSessionResult(r sandbox.Result) SessionResult {
	return SessionResult{NewResult(r), optional(r.Value), r.StateLost}
}

// Parse decodes the result as [Result.Parse] does.
func (r SessionResult) Parse() (sandbox.Result, error) {
	result, err := r.Result.Parse()
	result.Value, result.StateLost = orZero(r.Value), r.StateLost
	return result, err
}

// SessionClosed answers DELETE /v1/sessions/{id}.
type SessionClosed struct {
	CleanupSuccess bool `json:"cleanup_success"`
}
