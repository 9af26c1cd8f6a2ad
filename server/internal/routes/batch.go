package routes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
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
		return collect(ctx, s.config.Backend, request, func(i int, result api.BatchResult) error {
			return reply.Event("exit", indexed{i, verdict(result)})
		})
	}
	if !reply.Streams() {
		return nil, &sandbox.InputError{Field: "stream_results", Reason: "needs the header Accept: " + wire.EventStream}
	}
	err := EachResult(ctx, s.config.Backend, request, func(i int, result api.BatchResult) error {
		return reply.Event("run", indexed{i, result})
	})
	if errors.Is(err, sandbox.ErrCleanup) {
		return api.BatchResponse{}, nil
	}
	return api.BatchResponse{CleanupSuccess: true}, err
}

// collect keeps the results within the bound on an answer. An error means that there is none at all.
func collect(ctx context.Context, backend api.Backend, request api.BatchRequest, tell func(int, api.BatchResult) error) (api.BatchResponse, error) {
	var results []api.BatchResult
	room := api.MaxBatchAnswerBytes
	err := EachResult(ctx, backend, request, func(i int, result api.BatchResult) error {
		encoded, err := wire.Encode(result)
		if len(encoded) <= room {
			room -= len(encoded)
		} else {
			result = Omit(result, fmt.Sprintf("the answer had no room in its %d MiB for this run's output and files; "+
				"send it in a smaller batch, or set stream_results", api.MaxBatchAnswerBytes>>20))
		}
		results = append(results, result)
		return errors.Join(err, tell(i, result))
	})
	if err != nil && (len(results) == 0 || ctx.Err() != nil) {
		return api.BatchResponse{}, err
	}
	for len(results) < len(request.Runs) { // the verdicts so far outlive a backend that failed midway
		results = append(results, api.BatchResult{Error: api.ErrorOf(err)})
	}
	return api.BatchResponse{Results: results, CleanupSuccess: err == nil}, nil
}

// Omit drops a result's output and files, if it has any, and says so with the hint.
func Omit(r api.BatchResult, hint string) api.BatchResult {
	if r.Result != nil && len(r.Stdout)+len(r.Stderr)+len(r.Files)+len(r.FilesOmitted) > 0 {
		r = verdict(r)
		r.Omitted, r.Hint = true, hint
	}
	return r
}

// verdict is a result without its output and files.
func verdict(r api.BatchResult) api.BatchResult {
	if r.Result != nil {
		bare := *r.Result
		bare.Stdout, bare.Stderr, bare.StdoutBase64, bare.StderrBase64, bare.Files, bare.FilesOmitted = "", "", "", "", nil, nil
		r.Result = &bare
	}
	return r
}

// EachResult gives every run's result in order. With no error, or after the last one with ErrCleanup, it gave them all.
func EachResult(ctx context.Context, backend api.Backend, request api.BatchRequest, give func(int, api.BatchResult) error) error {
	programs, refusals, err := request.Parse(api.MaxBatchRuns)
	if err != nil {
		return err
	}
	if request.Profile != "" {
		if _, err := FindProfile(ctx, backend, request.Profile); err != nil {
			return err
		}
	}
	valid := func(yield func(sandbox.Program) bool) {
		for i, program := range programs {
			if refusals[i] == nil && !yield(program) {
				return
			}
		}
	}
	next := 0
	giveRefusals := func() (err error) {
		for ; err == nil && next < len(refusals) && refusals[next] != nil; next++ {
			err = give(next, api.BatchResult{Error: api.ErrorOf(refusals[next])})
		}
		return err
	}
	for outcome, err := range backend.Batch(ctx, valid) {
		if errors.Is(err, sandbox.ErrCleanup) {
			return errors.Join(err, giveRefusals())
		}
		if err == nil {
			err = giveRefusals()
		}
		if err == nil {
			err = give(next, api.NewBatchResult(outcome, request.Runs[next].ExpectedStdout))
		}
		if err != nil {
			return err
		}
		next++
	}
	return giveRefusals()
}

// FindProfile returns a profile on offer; "" names the first.
func FindProfile(ctx context.Context, backend api.Backend, name string) (sandbox.Profile, error) {
	info, err := backend.Info(ctx)
	if err != nil {
		return sandbox.Profile{}, err
	}
	var names []string
	for _, profile := range info.Profiles {
		names = append(names, profile.Name)
	}
	if i := slices.IndexFunc(names, func(offered string) bool { return name == "" || name == offered }); i >= 0 {
		return info.Profiles[i].Profile, nil
	}
	reason := fmt.Sprintf("%.60q is not on offer here; choose one of: %s", name, strings.Join(names, ", "))
	return sandbox.Profile{}, &sandbox.InputError{Field: "profile", Reason: reason}
}
