// Package fusion speaks SandboxFusion's protocol, which reinforcement-learning trainers such as verl use.
// Package gateway mounts it behind the keys.
package fusion

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/budget"
	"github.com/blast-radius-zero/brz/server/internal/httpio"
)

const profileTTL = 10 * time.Second

// Ping serves GET /v1/ping.
func Ping(w http.ResponseWriter, _ *http.Request) { httpio.WriteJSON(w, http.StatusOK, "pong") }

// WriteError answers overload with 504, the one status that verl retries: it scores any other as a failed test.
func WriteError(w http.ResponseWriter, r *http.Request, err error) {
	if errors.Is(err, sandbox.ErrBusy) {
		httpio.WriteErrorAs(w, r, http.StatusGatewayTimeout, api.ErrorOf(err))
		return
	}
	httpio.WriteError(w, r, err)
}

// RunCode serves POST /run_code with the named profile; "" means the first on offer.
func RunCode(backend api.Backend, profile string) http.Handler {
	return &runner{backend: backend, profile: profile}
}

type runner struct {
	backend api.Backend
	profile string

	mu      sync.Mutex
	cached  sandbox.Profile
	expires time.Time
}

func (f *runner) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var call request
	err := httpio.ReadKnownJSON(w, r, &call)
	if err == nil {
		err = call.check()
	}
	if err != nil {
		WriteError(w, r, err)
		return
	}
	answer, err := f.run(r.Context(), call)
	if refusal, ok := errors.AsType[*sandbox.InputError](err); errors.Is(err, sandbox.ErrBusy) || (ok && refusal.Field == "language") {
		WriteError(w, r, err)
		return
	}
	if err != nil {
		failure := api.ErrorOf(err)
		httpio.StateOf(r.Context()).Failure = failure
		answer = response{Status: "SandboxError", Message: failure.Message, RunResult: runResult{Status: "Error"}}
	}
	httpio.WriteJSON(w, http.StatusOK, answer)
}

func (f *runner) run(ctx context.Context, call request) (response, error) {
	began := time.Now().Add(-httpio.StateOf(ctx).Waited)
	ctx, cancel := context.WithDeadlineCause(ctx, began.Add(call.answerWithin()), errLate)
	defer cancel()
	profile, err := f.limits(ctx)
	if err == nil {
		err = call.checkProfile(profile)
	}
	if err != nil {
		return response{}, err
	}
	program, err := call.program(profile)
	if err != nil {
		return response{}, err
	}
	program.Profile, program.MaxWait = f.profile, max(time.Millisecond, call.maxWait()-time.Since(began))
	fetch := call.FetchFiles
	if !needsBody(fetch, program.Files) {
		result, err := f.backend.Run(budget.Forwarding(ctx), program)
		return newResponse(result, nil, fetch), err
	}
	result, err := f.backend.Run(ctx, program)
	return newResponse(result, program.Files, fetch), err
}

// needsBody reports whether the answer is made from more than a little of the request: a file that it gave, or a long list of names.
func needsBody(fetch []string, given []sandbox.File) bool {
	const entryBytes = 64
	wanted, size := map[string]bool{}, 0
	for _, name := range fetch {
		if size += entryBytes + len(name); size > budget.Small {
			return true
		}
		wanted[fileName(name)] = true
	}
	return slices.ContainsFunc(given, func(file sandbox.File) bool { return wanted[file.Name] })
}

// limits returns the profile without asking a worker for every run.
func (f *runner) limits(ctx context.Context) (sandbox.Profile, error) {
	f.mu.Lock()
	cached, fresh := f.cached, time.Now().Before(f.expires)
	f.mu.Unlock()
	if fresh {
		return cached, nil
	}
	info, err := f.backend.Info(ctx)
	if err != nil {
		return cached, err
	}
	profile, err := info.Profile(f.profile)
	if err != nil {
		return cached, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.cached, f.expires = profile.Profile, time.Now().Add(profileTTL)
	return profile.Profile, nil
}
