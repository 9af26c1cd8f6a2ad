package routes

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/httpio"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

func (s *Server) mountSessions() {
	s.Guarded(wire.ListSessions, httpio.Plain(http.StatusOK, s.listSessions))
	s.Guarded(wire.InspectSession, httpio.Plain(http.StatusOK, s.inspectSession))
	s.Guarded(wire.UpdateSession, httpio.Plain(http.StatusOK, s.updateSession))
	s.Guarded(wire.ListFiles, httpio.Plain(http.StatusOK, s.listFiles))
	s.Guarded(wire.PutFile, s.withFile(putFile))
	s.Guarded(wire.GetFile, s.withFile(getFile))
	s.Guarded(wire.DeleteFile, s.withFile(deleteFile))
}

func (s *Server) listSessions(ctx context.Context, _ *httpio.Reply, _ struct{}) (any, error) {
	sessions, err := s.config.Backend.ListSessions(ctx)
	answer := api.SessionList{}
	for _, info := range sessions {
		answer.Sessions = append(answer.Sessions, sessionInfo(info))
	}
	return answer, orNotConfigured(err)
}

func (s *Server) inspectSession(ctx context.Context, reply *httpio.Reply, _ struct{}) (any, error) {
	info, err := s.config.Backend.InspectSession(ctx, reply.PathValue("id"))
	return sessionInfo(info), orNotConfigured(err)
}

func (s *Server) updateSession(ctx context.Context, reply *httpio.Reply, request api.SessionUpdate) (any, error) {
	update, err := request.Parse()
	if err != nil {
		return nil, err
	}
	info, err := s.config.Backend.UpdateSession(ctx, reply.PathValue("id"), update)
	return sessionInfo(info), orNotConfigured(err)
}

func sessionInfo(info sandbox.SessionInfo) api.SessionInfo {
	info.StartedAt, info.ExpiresAt = info.StartedAt.UTC(), info.ExpiresAt.UTC()
	return api.SessionInfo(info)
}

func (s *Server) listFiles(ctx context.Context, reply *httpio.Reply, _ struct{}) (any, error) {
	files, err := sandbox.FilesOf(s.config.Backend.Session(reply.PathValue("id"))).ListFiles(ctx)
	answer := api.FileList{}
	for _, file := range files {
		answer.Files = append(answer.Files, api.FileInfo(file))
	}
	return answer, orNotConfigured(err)
}

// withFile serves a route about one file. Its handler returns an error only if it has written nothing.
func (s *Server) withFile(serve func(w http.ResponseWriter, r *http.Request, files sandbox.SessionFiles, name string) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name, err := sandbox.CleanFileName(r.PathValue("name"))
		if err == nil {
			err = serve(w, r, sandbox.FilesOf(s.config.Backend.Session(r.PathValue("id"))), name)
		}
		if err != nil {
			httpio.WriteError(w, r, orNotConfigured(err))
		}
	})
}

func putFile(w http.ResponseWriter, r *http.Request, files sandbox.SessionFiles, name string) error {
	for header, prefix := range map[string]string{"Content-Type": "multipart/form-data", "Content-Encoding": "", "Content-Range": ""} {
		if value := strings.ToLower(r.Header.Get(header)); value != "" && value != "identity" && strings.HasPrefix(value, prefix) {
			return &sandbox.InputError{Field: header, Reason: "says that the body is not the whole file as it is; send its bare bytes, as curl -T does"}
		}
	}
	body := &wire.CountingReader{Reader: httpio.RawBody(w, r)}
	if err := files.PutFile(r.Context(), name, body, r.ContentLength); err != nil {
		return err
	}
	httpio.WriteJSON(w, http.StatusOK, api.FileInfo{Name: name, Size: body.Count})
	return nil
}

func getFile(w http.ResponseWriter, r *http.Request, files sandbox.SessionFiles, name string) error {
	content, size, err := files.GetFile(r.Context(), name)
	if err != nil {
		return err
	}
	defer content.Close()
	if err := httpio.WriteRaw(w, io.LimitReader(content, size), size); err != nil {
		httpio.StateOf(r.Context()).Failure = api.Errorf(api.CodeUnavailable, "a download broke off") // for the log, which takes no names
	}
	return nil
}

func deleteFile(w http.ResponseWriter, r *http.Request, files sandbox.SessionFiles, name string) error {
	err := files.DeleteFile(r.Context(), name)
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}

// orNotConfigured explains a backend that lacks one of the optional interfaces, or a worker that lacks its routes.
func orNotConfigured(err error) error {
	if !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	if _, fromWorker := errors.AsType[*api.Error](err); fromWorker {
		return api.Errorf(api.CodeUnavailable, "the worker lacks this route; check BRZ_WORKER_URL, or upgrade the worker")
	}
	return api.Errorf(api.CodeNotConfigured, "this server's backend can only open sessions by profile, call them and close them")
}
