package wire

import (
	"net/url"
	"strings"
)

// Route is a method and a path, written as a pattern of net/http. The servers, the client and the
// OpenAPI document all take their routes from here.
type Route string

// The routes of a worker and of a gateway.
const (
	Execute      Route = "POST /v1/execute"
	Batch        Route = "POST /v1/batch"
	Judge        Route = "POST /v1/judge"
	OpenSession  Route = "POST /v1/sessions"
	CallSession  Route = "POST /v1/sessions/{id}/execute"
	CloseSession Route = "DELETE /v1/sessions/{id}"
	ReplyToTool  Route = "POST /v1/tool-calls/{id}"
	Info         Route = "GET /v1/info"
	Alive        Route = "GET /healthz"
	Ready        Route = "GET /readyz"
	Metrics      Route = "GET /metrics"
)

// Their routes for what is in sessions. A name runs to the end of the path.
const (
	ListSessions   Route = "GET /v1/sessions"
	InspectSession Route = "GET /v1/sessions/{id}"
	UpdateSession  Route = "PATCH /v1/sessions/{id}"
	ListFiles      Route = "GET /v1/sessions/{id}/files"
	PutFile        Route = "PUT /v1/sessions/{id}/files/{name}"
	GetFile        Route = "GET /v1/sessions/{id}/files/{name}"
	DeleteFile     Route = "DELETE /v1/sessions/{id}/files/{name}"
)

// The routes of a worker alone. The id stands for a session's name, so a load balancer can choose the worker by the path.
const (
	OpenNamed Route = "PUT /v1/session-names/{id}"
	FindNamed Route = "GET /v1/session-names/{id}"
)

// MaxMCPBytes bounds an MCP message. It holds the most code and the default profile's files, as base64.
const MaxMCPBytes = 32 << 20

// The routes of a gateway alone.
const (
	Generate   Route = "POST /v1/generate"
	Ask        Route = "POST /v1/ask"
	SubmitJob  Route = "POST /v1/jobs"
	GetJob     Route = "GET /v1/jobs/{id}"
	CancelJob  Route = "DELETE /v1/jobs/{id}"
	JobResults Route = "GET /v1/jobs/{id}/results"
	RunCode    Route = "POST /run_code"
	Ping       Route = "GET /v1/ping"
	MCPSend    Route = "POST /mcp"
	MCPListen  Route = "GET /mcp"
	MCPClose   Route = "DELETE /mcp"
	OpenAPI    Route = "GET /openapi.json"
)

// IDPattern admits the ids that can stand in a path as they are.
const IDPattern = `^[A-Za-z0-9_-][A-Za-z0-9_.-]{0,255}$`

// Health answers [Alive] and [Ready].
type Health struct {
	Status string `json:"status"`
}

// JobRoutes are those that a gateway hands to package jobs.
func JobRoutes() []Route { return []Route{SubmitJob, GetJob, CancelJob, JobResults} }

// For returns the route with a file's name in the place of {name}.
func (r Route) For(name string) Route {
	return Route(strings.Replace(string(r), "{name}", url.PathEscape(name), 1))
}

// Split returns the method, and the path with id in the place of {id}.
func (r Route) Split(id string) (method, path string) {
	method, path, _ = strings.Cut(string(r), " ")
	return method, strings.Replace(path, "{id}", id, 1)
}
