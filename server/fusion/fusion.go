// Package fusion speaks SandboxFusion's protocol.
//
// Deprecated: Use package gateway, which serves these routes behind its keys and limits.
package fusion

import (
	"net/http"

	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/fusion"
)

// Ping serves GET /v1/ping.
func Ping(w http.ResponseWriter, r *http.Request) { fusion.Ping(w, r) }

// WriteError answers with an error, and with 504 for overload.
func WriteError(w http.ResponseWriter, r *http.Request, err error) { fusion.WriteError(w, r, err) }

// RunCode serves POST /run_code with the named profile; "" means the first on offer.
func RunCode(backend api.Backend, profile string) http.Handler {
	return fusion.RunCode(backend, profile)
}
