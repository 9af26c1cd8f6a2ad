// Package bug turns a panic into an error, so that one call cannot end a server.
package bug

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"

	"github.com/blast-radius-zero/brz/server/api"
)

// Recover must be deferred itself. It logs a panic, with the default logger if given nil, and sets the error.
func Recover(ctx context.Context, logger *slog.Logger, err *error) {
	if cause := recover(); cause != nil {
		id := api.RequestID(ctx)
		cmp.Or(logger, slog.Default()).Error("panic", "request_id", id, "error", fmt.Sprint(cause), "stack", string(debug.Stack()))
		*err = api.Errorf(api.CodeInternal, "brz has a bug; its log has the details under the request id %s", id)
	}
}
