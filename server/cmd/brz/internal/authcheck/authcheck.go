// Package authcheck checks that a gateway refuses callers without its key, for `brz verify`.
package authcheck

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/blast-radius-zero/brz/sandbox/verify"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

// The checks' ids.
const (
	NoKey    = "auth-no-key"
	WrongKey = "auth-wrong-key"
)

// Gateway is the server to check. With no URL there is none, and the checks are skipped.
type Gateway struct {
	URL, Key string
	TLS      *tls.Config
}

// Check makes the check with that id. An error means that the gateway did not answer.
func (g Gateway) Check(ctx context.Context, id string) (verify.Check, error) {
	check := verify.Check{ID: id, Status: verify.Skipped, Tried: "call each route with no key"}
	keys := []string{""}
	routes := []wire.Route{
		wire.Execute, wire.Info, wire.Generate, wire.Ask, wire.Batch,
		wire.OpenSession, wire.SubmitJob, wire.RunCode, wire.MCPSend, wire.Metrics,
	}
	if id == WrongKey {
		check.Tried, routes = "send a random, cut and padded key", routes[:1]
		keys = []string{rand.Text(), g.Key[:max(0, len(g.Key)-1)], g.Key + "x"}
	}
	if g.URL == "" {
		check.Seen = "there is no gateway; set BRZ_URL and BRZ_API_KEY to check one"
		return check, nil
	}

	client := &http.Client{
		Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: g.TLS.Clone()},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Timeout:       time.Minute,
	}
	defer client.CloseIdleConnections()
	refused := 0
	for _, key := range keys {
		for i, route := range routes {
			switch status, err := g.call(ctx, client, route, key); {
			case err != nil:
				check.Seen = "could not be made: " + err.Error()
				return check, fmt.Errorf("the check %s could not be made: %w", id, err)
			case status == http.StatusUnauthorized:
				refused++
			case i > 0 && (status == http.StatusNotFound || status == http.StatusForbidden): // a proxy hides the route
			case status == http.StatusTooManyRequests || status > http.StatusNotImplemented:
				check.Seen = fmt.Sprintf("%s answered %d, which says nothing of the key; try again", route, status)
				return check, nil
			default:
				check.Status, check.Seen = verify.Fail, fmt.Sprintf("%s answered %d, not 401", route, status)
				return check, nil
			}
		}
	}
	check.Status, check.Seen = verify.Pass, fmt.Sprintf("401, %d times", refused)
	return check, nil
}

// call sends a body that no route accepts, so that nothing runs even where the key is not checked.
func (g Gateway) call(ctx context.Context, client *http.Client, route wire.Route, key string) (status int, err error) {
	method, path := route.Split("")
	body := ""
	if method == http.MethodPost {
		body = "[]"
	}
	base := strings.TrimSuffix(strings.TrimRight(g.URL, "/"), "/v1")
	request, err := http.NewRequestWithContext(ctx, method, base+path, strings.NewReader(body))
	if err != nil {
		return 0, err
	}
	if key != "" {
		request.Header.Set("Authorization", "Bearer "+key)
	}
	response, err := client.Do(request)
	if err != nil {
		return 0, err
	}
	return response.StatusCode, response.Body.Close()
}
