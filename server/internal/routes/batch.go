package routes

import (
	"context"
	"errors"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/batches"
	"github.com/blast-radius-zero/brz/server/internal/httpio"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

// indexed is the data of a batch's run and exit events.
type indexed struct {
	Index int `json:"index"`
	api.BatchResult
}

func (s *Server) batch(ctx context.Context, reply *httpio.Reply, request api.BatchRequest) (any, error) {
	if !request.StreamResults {
		return batches.Collect(ctx, s.config.Backend, request, func(i int, result api.BatchResult) error {
			return reply.Event("exit", indexed{i, batches.Verdict(result)})
		})
	}
	if !reply.Streams() {
		return nil, &sandbox.InputError{Field: "stream_results", Reason: "needs the header Accept: " + wire.EventStream}
	}
	err := batches.Each(ctx, s.config.Backend, request, func(i int, result api.BatchResult) error {
		return reply.Event("run", indexed{i, result})
	})
	if errors.Is(err, sandbox.ErrCleanup) {
		return api.BatchResponse{}, nil
	}
	return api.BatchResponse{CleanupSuccess: true}, err
}
