package e2b

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/internal/httpio"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

const (
	// envdVersion tells the SDK what it may send: uploads that are raw or in gzip, but no metadata on files.
	envdVersion = "0.5.7"
	// domain is where the SDK looks for a sandbox's ports, and for the sandbox itself if E2B_SANDBOX_URL is not set.
	// It never resolves. With the SDK's default, code and tokens would go to E2B.
	domain = "brz.invalid"

	defaultTimeout = 5 * time.Minute

	templateLabel, metadataLabel = "e2b.template", "e2b.metadata"
)

var defaultTemplates = []string{"", "base", "code-interpreter-v1"}

type createRequest struct {
	timeoutRequest `json:",inline"`
	Template       string            `json:"templateID"`
	Metadata       map[string]string `json:"metadata"`
	Env            map[string]string `json:"envVars"`
	CPUs           int               `json:"cpuCount"`
	MemoryMB       int64             `json:"memoryMB"`

	// These are read only to be refused. allow_internet_access cannot be, since the SDK may send it unasked.
	AutoPause bool  `json:"autoPause"`
	Volumes   []any `json:"volumeMounts"`
	MCP       any   `json:"mcp"`
	Identity  any   `json:"iam"`
	Network   struct {
		AllowOut []any          `json:"allowOut"`
		Rules    map[string]any `json:"rules"`
		Proxy    any            `json:"egressProxy"`
	} `json:"network"`
}

type timeoutRequest struct {
	Seconds *int32 `json:"timeout"`
}

// withTimeout calls use with the timeout that was asked for, or else with E2B's default.
// If the operator's lifetime is shorter than that default, it calls it again with none.
func (t timeoutRequest) withTimeout(use func(time.Duration) error) error {
	if t.Seconds != nil && *t.Seconds < 0 {
		return invalid("timeout: must not be negative")
	}
	if t.Seconds != nil {
		return use(max(time.Duration(*t.Seconds)*time.Second, time.Millisecond))
	}
	err := use(defaultTimeout)
	if refusal, ok := errors.AsType[*sandbox.InputError](err); ok && refusal.Field == "timeout_ms" {
		return use(0)
	}
	return err
}

func (c createRequest) check(r *http.Request) error {
	switch {
	case c.AutoPause:
		return errPause
	case len(c.Volumes) > 0:
		return errVolumes
	case c.MCP != nil, len(c.Network.AllowOut)+len(c.Network.Rules) > 0, c.Network.Proxy != nil:
		return errNetwork
	case c.Identity != nil:
		return errIdentity
	case c.Seconds != nil && *c.Seconds == 0:
		return invalid("timeout: a sandbox with 0 would end at once, and none lives for ever; give its seconds, or leave it out")
	case r.Header.Get("Idempotency-Key") != "":
		return invalid("idempotency_key: brz cannot tell a repeated request from a new one; leave it out, and find the sandbox by its metadata")
	}
	return nil
}

// profile returns the one that the template names.
func (c createRequest) profile(offer sandbox.Info) (sandbox.ProfileInfo, error) {
	profile, err := offer.Profile(c.Template)
	if slices.Contains(defaultTemplates, c.Template) && (err != nil || c.Template == "") {
		if profile, err = offer.Profile("data"); err != nil {
			profile, err = offer.Profile("")
		}
	}
	switch {
	case err != nil:
		return profile, invalid("template%s. %s", strings.TrimPrefix(err.Error(), "profile"), errTemplates)
	case c.CPUs > cpuCount(profile) || c.MemoryMB > profile.Memory>>20:
		return profile, invalid("the profile %q has %g CPUs and %s of memory; ask for no more, or name a larger profile as the template",
			profile.Name, profile.CPUs, sandbox.FormatSize(profile.Memory))
	}
	return profile, nil
}

func cpuCount(profile sandbox.ProfileInfo) int { return int(math.Ceil(profile.CPUs)) }

func (a adapter) create(w http.ResponseWriter, r *http.Request) error {
	var request createRequest
	if err := httpio.ReadKnownJSON(w, r, &request); err != nil {
		return err
	}
	if err := request.check(r); err != nil {
		return err
	}
	offer, err := a.backend.Info(r.Context())
	if err != nil {
		return err
	}
	profile, err := request.profile(offer)
	if err != nil {
		return err
	}
	metadata, _ := wire.Encode(request.Metadata) // strings always can be
	options := sandbox.SessionOptions{
		Profile: profile.Name, Env: request.Env, Startup: startup, OutputsOnly: true,
		Labels: map[string]string{templateLabel: cmp.Or(request.Template, profile.Name), metadataLabel: string(metadata)},
	}
	return request.withTimeout(func(timeout time.Duration) error {
		options.Timeout = timeout
		session, err := a.backend.OpenWith(r.Context(), options)
		if err != nil {
			return err
		}
		return answer(w, http.StatusCreated, access(r, session.ID(), options.Labels), nil)
	})
}

// access tells the SDK how to reach a sandbox.
func access(r *http.Request, id string, labels map[string]string) object {
	own := token(apiKey(r), id)
	return object{
		"sandboxID": id, "templateID": labels[templateLabel], "clientID": "brz", "envdVersion": envdVersion, "domain": domain,
		"envdAccessToken": own, "trafficAccessToken": own,
	}
}

// find leaves the key's other sessions alone: they are not sandboxes.
func (a adapter) find(ctx context.Context, id string) (sandbox.SessionInfo, error) {
	info, err := a.backend.InspectSession(ctx, id)
	if err == nil && info.Labels[templateLabel] == "" {
		err = sandbox.ErrNoSession
	}
	return info, err
}

// connect only ever moves the deadline later.
func (a adapter) connect(w http.ResponseWriter, r *http.Request) error {
	var request timeoutRequest
	if err := httpio.ReadKnownJSON(w, r, &request); err != nil {
		return err
	}
	info, err := a.find(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	err = request.withTimeout(func(timeout time.Duration) (err error) {
		if timeout > time.Until(info.ExpiresAt) {
			_, err = a.backend.UpdateSession(r.Context(), info.ID, sandbox.SessionUpdate{Timeout: timeout})
		}
		return err
	})
	return answer(w, http.StatusOK, access(r, info.ID, info.Labels), err)
}

func (a adapter) setTimeout(w http.ResponseWriter, r *http.Request) error {
	var request timeoutRequest
	if err := httpio.ReadKnownJSON(w, r, &request); err != nil {
		return err
	}
	info, err := a.find(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	return done(w, request.withTimeout(func(timeout time.Duration) error {
		_, err := a.backend.UpdateSession(r.Context(), info.ID, sandbox.SessionUpdate{Timeout: timeout})
		return err
	}))
}

func (a adapter) kill(w http.ResponseWriter, r *http.Request) error {
	info, err := a.find(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	return done(w, a.backend.Session(info.ID).Close(r.Context()))
}

func (a adapter) describe(w http.ResponseWriter, r *http.Request) error {
	info, err := a.find(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	offer, err := a.backend.Info(r.Context())
	return answer(w, http.StatusOK, description(info, offer), err)
}

func description(info sandbox.SessionInfo, offer sandbox.Info) object {
	profile, _ := offer.Profile(info.Profile) // zero if a fleet's workers differ, and the one that answered lacks it
	return object{
		"sandboxID": info.ID, "templateID": info.Labels[templateLabel], "alias": info.Profile, "clientID": "brz",
		"envdVersion": envdVersion, "domain": domain, "state": "running", "metadata": metadataOf(info), "allowInternetAccess": false,
		"startedAt": info.StartedAt.UTC(), "endAt": info.ExpiresAt.UTC(), "expiresAt": nil, "pausedRetentionSeconds": nil,
		"cpuCount": cpuCount(profile), "memoryMB": profile.Memory >> 20, "diskSizeMB": profile.WorkSize >> 20,
	}
}

func metadataOf(info sandbox.SessionInfo) (metadata map[string]string) {
	_ = json.Unmarshal([]byte(info.Labels[metadataLabel]), &metadata) // the key may have changed the label; then there is none
	return metadata
}
