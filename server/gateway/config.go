package gateway

import (
	"io"
	"log/slog"
	"net/http"

	"github.com/blast-radius-zero/brz/generator"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/budget"
	"github.com/blast-radius-zero/brz/server/internal/observe"
)

// MinKeyLength is the fewest characters that a key may have.
const MinKeyLength = 16

// Config sets up a [Server].
type Config struct {
	Backend   *Observed
	Generator *generator.Generator // nil makes the routes that need a model answer 501
	Keys      []Key                // at least one
	Limits    Limits
	// FusionProfile is the profile of /run_code. Empty means the first on offer.
	FusionProfile string

	// The other ways in, each optional. MCP and Jobs stand behind the keys and the limits,
	// and [sandbox.Caller] gives them the key's name.
	Page http.Handler // at / and /assets/
	MCP  http.Handler // at /mcp
	Jobs http.Handler // at /v1/jobs and below

	Version string       // for /v1/info
	Logger  *slog.Logger // gets a line for each request; nil means silence
}

// Key lets a caller in. Two keys with one name are one caller, which is how a key is rotated.
type Key struct{ Name, Secret string }

// Limits keep one caller from starving the others. Past one, the answer is 429.
type Limits struct {
	Rate             int // requests a second for each name, and the burst; zero means 2,000
	Concurrency      int // requests at once for each name; zero means 512
	ModelRate        int // model calls a minute for each name, and the burst; zero means 120
	ModelConcurrency int // tasks at once for each name; zero means 16
	// BodyBudget bounds the bytes of the large request bodies in memory. Zero means 192 MiB.
	// A name may hold half of what the other names leave, or one body.
	BodyBudget int64
	// SpoolBudget bounds the bytes that wait in temporary files, for a worker or for a slow reader. Zero means 4 GiB.
	// A name that is past its share, which is as in BodyBudget, starts nothing new. No result is dropped.
	SpoolBudget int64
}

// Audit says where runs are recorded.
type Audit struct {
	File   io.Writer    // gets a line of JSON for each run; nil means none
	Code   bool         // whether the lines have the code and the task, beside the code's hash
	Logger *slog.Logger // hears of a line that could not be written
}

// Observed is a backend whose runs reach the metrics and the audit file.
// Give the same one to the generator and to every way in.
type Observed struct {
	api.Backend
	inner *observe.Backend
	*link
}

// link lets jobs, which have only the backend, charge their chunks to the gateway's budget.
type link = budget.Link

// Observe wraps a sandbox, or the client of a worker. Behind a gateway, that client's
// [sandbox.ExitEvent] has the output and the files only if the gateway's caller asked for them.
func Observe(backend api.Backend, audit Audit) *Observed {
	inner := observe.New(backend, audit.File, audit.Code, audit.Logger)
	return &Observed{inner, inner, &link{}}
}
