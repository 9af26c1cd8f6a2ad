package gateway

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/budget"
	"github.com/blast-radius-zero/brz/server/internal/httpio"
	"github.com/blast-radius-zero/brz/server/internal/routes"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

// caller is one name's allowances.
type caller struct {
	name            string
	requests, tasks *allowance
}

type callers struct {
	byName   map[string]*caller
	bySecret map[routes.Secret]*caller
	bounds   httpio.Bounds
}

func newCallers(config Config) (callers, error) {
	all, limits := callers{byName: map[string]*caller{}, bySecret: map[routes.Secret]*caller{}}, config.Limits
	if len(config.Keys) == 0 {
		return all, errors.New("a gateway needs at least one key")
	}
	if min(limits.Rate, limits.Concurrency, limits.ModelRate, limits.ModelConcurrency) < 0 {
		return all, errors.New("a gateway's limits cannot be negative")
	}
	all.bounds = httpio.Bounds{Info: config.Backend.Info, Budget: budget.New(budget.Config{
		Bodies: limits.BodyBudget, Spool: limits.SpoolBudget, Requests: limits.Concurrency, Wait: wire.GatewayBodyWait,
	})}
	for i, key := range config.Keys {
		secret := routes.NewSecret(key.Secret)
		if key.Name == "" || len(key.Name) > 256 || len(key.Secret) < MinKeyLength || all.bySecret[secret] != nil {
			return all, fmt.Errorf("key %d needs a short name, and a secret of its own of %d characters or more", i+1, MinKeyLength)
		}
		if all.byName[key.Name] == nil {
			all.byName[key.Name] = &caller{key.Name, requestAllowance(limits), taskAllowance(limits)}
		}
		all.bySecret[secret] = all.byName[key.Name]
	}
	return all, nil
}

// find compares with every key, so that the time taken tells nothing.
func (c callers) find(key string) (found *caller) {
	given := routes.NewSecret(key)
	for secret, owner := range c.bySecret {
		if secret.Equal(given) {
			found = owner
		}
	}
	return found
}

// guard checks the key and its limits before anything of the body is read.
func (c callers) guard(keyOf func(*http.Request) string, refuse func(http.ResponseWriter, *http.Request, error)) func(http.Handler) http.Handler {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			caller := c.find(keyOf(r))
			if caller == nil {
				refuse(w, r, api.Errorf(api.CodeUnauthorized,
					"the key is missing or wrong; send one of the gateway's BRZ_API_KEYS, without its name, as Authorization: Bearer KEY"))
				return
			}
			state := httpio.StateOf(r.Context())
			if state.Key = caller.name; !httpio.IsToolReply(r) { // a reply belongs to a request that has been counted
				if err := caller.requests.enter(); err != nil {
					refuse(w, r, err)
					return
				}
				state.LeavePlace = sync.OnceFunc(caller.requests.leave)
				defer state.LeavePlace()
			}
			r, err := c.bounds.Admit(r, caller.name)
			if err != nil {
				refuse(w, r, err)
				return
			}
			next.ServeHTTP(w, r)
		})
	}
}

// bearerOrPassword serves clients that can put a key only into their URL.
func bearerOrPassword(r *http.Request) string {
	if _, password, ok := r.BasicAuth(); ok {
		return password
	}
	return routes.Bearer(r)
}

// allowance bounds how often something starts, and how many are under way.
type allowance struct {
	rate             *rate.Limiter
	places           *semaphore.Weighted
	tooFast, tooMany string
}

func requestAllowance(limits Limits) *allowance {
	perSecond, atOnce := cmp.Or(limits.Rate, 2000), cmp.Or(limits.Concurrency, 512)
	return &allowance{
		rate.NewLimiter(rate.Limit(perSecond), perSecond), semaphore.NewWeighted(int64(atOnce)),
		fmt.Sprintf("this key may make %d requests a second; slow down, use /v1/batch, or raise BRZ_RATE_LIMIT", perSecond),
		fmt.Sprintf("this key may have %d requests under way; wait for one to end, or raise BRZ_KEY_CONCURRENCY", atOnce),
	}
}

func taskAllowance(limits Limits) *allowance {
	perMinute, atOnce := cmp.Or(limits.ModelRate, 120), cmp.Or(limits.ModelConcurrency, 16)
	return &allowance{
		rate.NewLimiter(rate.Limit(perMinute)/60, perMinute), semaphore.NewWeighted(int64(atOnce)),
		fmt.Sprintf("this key may make %d model calls a minute; wait, or raise BRZ_MODEL_RATE_LIMIT", perMinute),
		fmt.Sprintf("this key may have %d tasks under way; wait for one to end, or raise BRZ_MODEL_CONCURRENCY", atOnce),
	}
}

func (a *allowance) enter() error {
	if !a.places.TryAcquire(1) {
		return &api.Error{Code: api.CodeRateLimited, Message: a.tooMany}
	}
	if !a.rate.Allow() {
		a.leave()
		seconds := (1 - a.rate.Tokens()) / float64(a.rate.Limit())
		return &api.Error{Code: api.CodeRateLimited, Message: a.tooFast, RetryAfter: time.Duration(seconds * float64(time.Second))}
	}
	return nil
}

func (a *allowance) leave() { a.places.Release(1) }

// charge counts a model call that a task made to repair its code. It is never refused, so it may leave a debt.
func (a *allowance) charge() { a.rate.Reserve() }
