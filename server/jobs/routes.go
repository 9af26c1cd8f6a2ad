package jobs

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"path"
	"strconv"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/httpio"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

func (s *Service) newRoutes() http.Handler {
	mux := http.NewServeMux()
	route := func(pattern wire.Route, status int, answer func(http.ResponseWriter, *http.Request) (any, error)) {
		mux.HandleFunc(string(pattern), func(w http.ResponseWriter, r *http.Request) {
			if body, err := answer(w, r); err != nil {
				httpio.WriteError(w, r, s.forCaller(r, err))
			} else {
				httpio.WriteJSON(w, status, body)
			}
		})
	}
	route(wire.SubmitJob, http.StatusAccepted, s.postJob)
	route(wire.GetJob, http.StatusOK, s.getJob)
	route(wire.CancelJob, http.StatusOK, s.deleteJob)
	route(wire.JobResults, http.StatusOK, s.getResults)
	// The mux's own refusals and redirects are not JSON.
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, pattern := mux.Handler(r); pattern == "" || r.URL.Path != path.Clean(r.URL.Path) {
			httpio.WriteError(w, r, errNoJob)
			return
		}
		mux.ServeHTTP(w, r)
	})
}

// forCaller logs an error of NATS, which may name its address, and returns one that a caller may see.
func (s *Service) forCaller(r *http.Request, err error) error {
	_, coded := errors.AsType[*api.Error](err)
	if _, input := errors.AsType[*sandbox.InputError](err); coded || input || r.Context().Err() != nil {
		return err
	}
	s.config.Logger.Warn("the job queue failed a request", "request_id", api.RequestID(r.Context()), "error", s.store.explain(err))
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok {
		return api.Errorf(api.CodeUnavailable, "the job queue refused (%s); check that NATS has JetStream on, and room in its store", refusal.Description)
	}
	if errors.Is(err, errMissing) {
		return api.Errorf(api.CodeUnavailable, "a part of this job is no longer in NATS's store; submit it again")
	}
	return api.Errorf(api.CodeUnavailable, "cannot reach the job queue; check that `nats-server -js` is running, and the gateway's BRZ_NATS_URL")
}

func (s *Service) postJob(w http.ResponseWriter, r *http.Request) (any, error) {
	var request api.BatchRequest
	if err := httpio.ReadJSON(w, r, &request); err != nil {
		return nil, err
	}
	j, err := s.submit(r.Context(), request)
	if err != nil {
		return nil, err
	}
	_, location := wire.GetJob.Split(j.id)
	w.Header().Set("Location", location)
	return j.describe(nil), nil
}

func (s *Service) getJob(_ http.ResponseWriter, r *http.Request) (any, error) {
	return describe(s.load(r, s.store.readChunk))
}

func (s *Service) deleteJob(_ http.ResponseWriter, r *http.Request) (any, error) {
	query, err := parameter(r, "purge", "false")
	if err != nil {
		return nil, err
	}
	if query != "true" && query != "false" {
		return nil, &sandbox.InputError{Field: "purge", Reason: "must be true or false"}
	}
	if query == "false" {
		return describe(s.load(r, s.store.cancelChunk))
	}
	// A purge writes no cancellation, because a full store takes no write and a purge is how to make room.
	j, chunks, err := s.load(r, s.store.readChunk)
	if err != nil {
		return nil, err
	}
	for i := range chunks {
		chunks[i].cancel()
	}
	return j.describe(chunks), s.store.remove(context.WithoutCancel(r.Context()), j.jobKey)
}

func (s *Service) getResults(_ http.ResponseWriter, r *http.Request) (any, error) {
	query, err := parameter(r, "offset", "0")
	if err != nil {
		return nil, err
	}
	offset, err := strconv.Atoi(query)
	if offset < 0 || (err != nil && !errors.Is(err, strconv.ErrRange)) {
		return nil, &sandbox.InputError{Field: "offset", Reason: "must be a whole number from 0, such as the last page's next_offset"}
	}
	j, chunks, err := s.load(r, s.store.readChunk)
	if err != nil {
		return nil, err
	}
	results, err := s.store.page(r.Context(), j, chunks, offset)
	return api.JobResults{Job: j.describe(chunks), Results: results, NextOffset: offset + len(results)}, err
}

// load finds the caller's job that the path names, and reads or changes its chunks.
func (s *Service) load(r *http.Request, each func(context.Context, *job, int) (chunk, error)) (*job, []chunk, error) {
	j, err := s.store.findJob(r.Context(), jobKey{ownerOf(sandbox.Caller(r.Context())), r.PathValue("id")})
	if err != nil {
		return nil, nil, err
	}
	if !j.Accepted {
		return nil, nil, errNoJob
	}
	chunks := make([]chunk, j.chunkCount())
	group, ctx := errgroup.WithContext(r.Context())
	group.SetLimit(16) // hides the round trips, without one request flooding NATS
	for i := range chunks {
		group.Go(func() (err error) {
			if err = ctx.Err(); err == nil {
				chunks[i], err = each(ctx, j, i)
			}
			return err
		})
	}
	return j, chunks, group.Wait()
}

func describe(j *job, chunks []chunk, err error) (any, error) {
	if err != nil {
		return nil, err
	}
	return j.describe(chunks), nil
}

// parameter returns the route's one query parameter.
func parameter(r *http.Request, name, fallback string) (string, error) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil || len(query[name]) > 1 {
		return "", &sandbox.InputError{Field: name, Reason: "must be given once, as in ?" + name + "=" + fallback}
	}
	return cmp.Or(query.Get(name), fallback), nil
}
