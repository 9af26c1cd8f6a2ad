package generator

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const (
	maxRetries   = 3                      // for 429 and 5xx: 2 to 4 s in all, in which a brief overload passes
	firstBackoff = 250 * time.Millisecond // doubled for each retry
	longestWait  = time.Minute            // a server that asks for more is reported, since a person is waiting
)

// refusal is an answer other than 200.
type refusal struct {
	status     int
	body, said string        // said is the message in the body
	retryAfter time.Duration // zero if the server named none
}

var (
	aboutKey    = lazy(`(?i)api.?key|unauthori[sz]ed|authenticat|authorization|bearer|credential|invalid (key|token)`)
	aboutLength = lazy(`(?i)context|too (large|long)|max_(completion_)?tokens`)
)

func readRefusal(response *http.Response) refusal {
	defer response.Body.Close()
	slow := time.AfterFunc(usageWait, func() { _ = response.Body.Close() })
	defer slow.Stop()
	body, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10)) // the status says enough without it
	var e event
	_ = json.Unmarshal(body, &e) // a proxy's page is quoted as it is
	r := refusal{status: response.StatusCode, body: string(body), said: cmp.Or(e.errorMessage(), string(body))}

	after := response.Header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(after, 64); err == nil && seconds > 0 {
		r.retryAfter = time.Duration(min(seconds, 1e6) * float64(time.Second))
	} else if date, err := http.ParseTime(after); err == nil {
		r.retryAfter = max(0, time.Until(date))
	}
	return r
}

func (r refusal) invalid() bool {
	return r.status == http.StatusBadRequest || r.status == http.StatusUnprocessableEntity
}

func (r refusal) transient() bool { return r.status == http.StatusTooManyRequests || r.status >= 500 }

// retry says whether to send the same request again, and when.
func (r refusal) retry(ctx context.Context, retries int) (time.Duration, bool) {
	backoff := firstBackoff << retries
	wait := max(r.retryAfter, backoff+rand.N(backoff))
	deadline, _ := ctx.Deadline()
	return wait, r.transient() && retries < maxRetries && wait <= min(longestWait, time.Until(deadline))
}

func (r refusal) advice() string {
	const checkKey = "check the inference key in BRZ_INFERENCE_KEY or VULTR_INFERENCE_API_KEY (Vultr wants the inference subscription's key, not the account's)"
	switch {
	case r.status == http.StatusUnauthorized || r.status == http.StatusForbidden || r.invalid() && aboutKey.MatchString(r.said):
		return checkKey
	case r.transient() && r.retryAfter > 0:
		return "try again in " + r.retryAfter.Round(time.Second).String()
	case r.transient():
		return "try again shortly"
	case r.status == http.StatusPaymentRequired:
		return "check the account's credit"
	case aboutLength.MatchString(r.said):
		return "send a shorter task or history, or lower BRZ_MAX_TOKENS"
	case strings.Contains(r.said, "temperature"):
		return "leave the temperature unset for this model"
	case r.status == http.StatusUnprocessableEntity: // how Vultr has answered a wrong key
		return checkKey + ", and BRZ_MODEL"
	}
	return "check BRZ_MODEL, and that BRZ_INFERENCE_URL is the API's own address, ending in /v1"
}

// dialect is the optional parts of a request, on which servers differ.
type dialect struct {
	completionTokens bool // max_completion_tokens in place of max_tokens
	effort           bool // reasoning_effort
	usage            bool // stream_options
}

// adapt changes what the refusal objects to, if it can. Each change is made once at most.
func (d *dialect) adapt(r refusal) bool {
	switch {
	case !r.invalid():
		return false
	case !d.completionTokens && strings.Contains(r.body, "max_completion_tokens"):
		d.completionTokens = true
	case d.usage && strings.Contains(r.body, "stream_options"):
		d.usage = false
	case d.effort && !aboutKey.MatchString(r.said): // not every server names the effort in refusing it
		d.effort = false
	default:
		return false
	}
	return true
}
