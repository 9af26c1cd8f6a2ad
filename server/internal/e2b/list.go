package e2b

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/blast-radius-zero/brz/sandbox"
)

// listQuery chooses a page of sandboxes.
type listQuery struct {
	metadata     map[string]string
	template     string
	running      bool // that state is among those asked for; a sandbox has no other
	oldestFirst  bool
	startedAfter time.Time
	last         time.Time // the start of the last one on the page before, which holds though that one is killed
	limit        int
}

func parseListQuery(query url.Values) (listQuery, error) {
	q := listQuery{
		template: query.Get("template"), oldestFirst: query.Get("order") == "asc", metadata: map[string]string{},
		running: strings.Contains(cmp.Or(strings.Join(query["state"], ","), "running"), "running"),
	}
	var failures [4]error
	if text := query.Get("startedAfter"); text != "" {
		q.startedAfter, failures[0] = time.Parse(time.RFC3339, text)
	}
	if text := query.Get("nextToken"); text != "" {
		q.last, failures[1] = time.Parse(time.RFC3339, text)
	}
	q.limit, failures[2] = strconv.Atoi(cmp.Or(query.Get("limit"), "100"))
	pairs, err := url.ParseQuery(query.Get("metadata"))
	for name := range pairs { // the SDK encodes each name and value once more
		plainName, badName := url.PathUnescape(name)
		plainValue, badValue := url.PathUnescape(pairs.Get(name))
		q.metadata[plainName], err = plainValue, cmp.Or(err, badName, badValue)
	}
	if failures[3] = err; errors.Join(failures[:]...) != nil || q.limit < 1 {
		return q, invalid("the query's limit, metadata, startedAfter or nextToken is malformed")
	}
	return q, nil
}

func (q listQuery) matches(info sandbox.SessionInfo) bool {
	metadata, template := metadataOf(info), info.Labels[templateLabel]
	for name, wanted := range q.metadata {
		if value, has := metadata[name]; !has || value != wanted {
			return false
		}
	}
	onLaterPage := q.last.IsZero() || (q.oldestFirst && info.StartedAt.After(q.last)) || (!q.oldestFirst && info.StartedAt.Before(q.last))
	return template != "" && slices.Contains([]string{"", template, info.Profile}, q.template) &&
		q.running && onLaterPage && !info.StartedAt.Before(q.startedAfter)
}

func (a adapter) list(w http.ResponseWriter, r *http.Request) error {
	query, err := parseListQuery(r.URL.Query())
	if err != nil {
		return err
	}
	offer, err := a.backend.Info(r.Context())
	if err != nil {
		return err
	}
	sessions, err := a.backend.ListSessions(r.Context())
	sessions = slices.DeleteFunc(sessions, func(info sandbox.SessionInfo) bool { return !query.matches(info) })
	if !query.oldestFirst {
		slices.Reverse(sessions)
	}
	if len(sessions) > query.limit {
		sessions = sessions[:query.limit]
		w.Header().Set("X-Next-Token", sessions[query.limit-1].StartedAt.UTC().Format(time.RFC3339Nano))
	}
	page := []object{}
	for _, info := range sessions {
		page = append(page, description(info, offer))
	}
	return answer(w, http.StatusOK, page, err)
}
