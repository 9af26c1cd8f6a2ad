package client

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/blast-radius-zero/brz/sandbox"
	"github.com/blast-radius-zero/brz/server/api"
	"github.com/blast-radius-zero/brz/server/internal/wire"
)

// permanent is a failure that another try would only repeat, or make the caller wait for twice.
type permanent struct{ error }

// dropped is a connection that was refused or ended early.
type dropped struct{ error }

// marked is an error that is also its mark to [errors.Is], and keeps its own message.
type marked struct {
	error
	mark error
}

func (p permanent) Unwrap() error { return p.error }
func (d dropped) Unwrap() error   { return d.error }
func (m marked) Unwrap() []error  { return []error{m.error, m.mark} }

// malformed explains an answer that cannot be used. It returns nil for nil.
func (c *Client) malformed(cause error) error {
	if cause == nil {
		return nil
	}
	fix := c.advice
	if errors.Is(cause, wire.ErrTooLong) && c.config.Worker {
		fix = "if a profile returns that much, raise BRZ_MAX_ANSWER"
	}
	return permanent{api.Errorf(api.CodeUnavailable, "%s sent an answer that cannot be used (%.300v); %s", c.peer, cause, fix)}
}

// connectionError explains a failure to send or to read.
func (c *Client) connectionError(ctx context.Context, answer *answerReader, cause error) error {
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(cause, wire.ErrTooLong):
		return c.malformed(cause)
	case answer.ctx.Err() != nil:
		cause = context.Cause(answer.ctx)
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](cause); untrusted && !c.config.Worker {
		return permanent{api.Errorf(api.CodeUnavailable, "cannot trust %s (%.300v); set BRZ_CA to the certificate of the CA "+
			"that signed the gateway's, and use the host name that is in it", c.peer, cause)}
	}
	timeout, ok := errors.AsType[net.Error](cause)
	timedOut := ok && timeout.Timeout()
	operation, ofNetwork := errors.AsType[*net.OpError](cause)
	if ofNetwork {
		cause = operation.Err // without the addresses
	}
	var failure error = api.Errorf(api.CodeUnavailable, "cannot reach %s (%.300v); %s", c.peer, cause, c.advice)
	if ofNetwork && operation.Op == "dial" {
		failure = marked{failure, wire.ErrUnreached}
	}
	if timedOut {
		return permanent{failure}
	}
	return dropped{failure}
}

// statusError explains an answer that is not a success.
func (c *Client) statusError(response *http.Response, answer io.Reader) error {
	if response.StatusCode == http.StatusSwitchingProtocols { // its body is the bare connection, which no context can interrupt
		return c.decodeError(nil, response.StatusCode)
	}
	body, _ := wire.ReadAll(answer, 64<<10) // if it cannot be read, the status alone must do
	err := c.decodeError(body, response.StatusCode)
	if seconds, _ := strconv.Atoi(response.Header.Get("Retry-After")); seconds > 0 {
		api.ErrorOf(err).RetryAfter = time.Duration(min(seconds, 3600)) * time.Second
	}
	return err
}

func (c *Client) decodeError(body []byte, status int) error {
	var answer api.ErrorResponse
	understood := wire.DecodeKnown(body, &answer) == nil && answer.Error != nil && answer.Error.Message != ""
	switch {
	case c.config.Worker && status == http.StatusUnauthorized:
		return permanent{api.Errorf(api.CodeUnavailable, "the worker refused the gateway's token; give both the same BRZ_WORKER_TOKEN")}
	case understood && status == http.StatusNotFound && c.config.Worker && !isMissing(answer.Error):
		return marked{c.sanitized(answer.Error), errors.ErrUnsupported} // a route that an earlier release lacks
	case understood && status == answer.Error.Status():
		return c.sanitized(answer.Parse())
	case status == http.StatusRequestEntityTooLarge:
		return api.ErrorOf(&sandbox.InputError{Field: "body", Reason: "is too large for a proxy on the way", TooLarge: true})
	case status >= http.StatusBadGateway && status <= http.StatusGatewayTimeout: // a load balancer's own page
		return dropped{api.Errorf(api.CodeUnavailable, "cannot reach %s (HTTP %d on the way); %s", c.peer, status, c.advice)}
	default:
		return c.malformed(fmt.Errorf("HTTP %d %s", status, http.StatusText(status)))
	}
}

// isMissing tells what a caller asked for and is not there from a route that the server lacks.
func isMissing(err error) bool {
	return errors.Is(err, sandbox.ErrNoSession) || errors.Is(err, sandbox.ErrNoFile) || errors.Is(err, sandbox.ErrNoToolCall)
}

// sanitized bounds the length of a server's error. From a worker it passes on only the codes that a worker
// has reason to give, so that a bad one cannot tell a gateway's callers that their key is wrong.
func (c *Client) sanitized(sent *api.Error) *api.Error {
	failure := &api.Error{Code: sent.Code, Message: fmt.Sprintf("%.4096s", sent.Message), Field: fmt.Sprintf("%.256s", sent.Field)}
	if !c.config.Worker {
		failure.Cleanup = sent.Cleanup
	}
	workers := []api.Code{api.CodeInvalidRequest, api.CodeTooLarge, api.CodeBusy, api.CodeUnavailable}
	if c.config.Worker && !slices.Contains(workers, failure.Code) && !isMissing(failure) {
		return api.Errorf(api.CodeUnavailable, "the worker failed (%.300s); %s", strings.TrimSpace(sent.Message), c.advice)
	}
	return failure
}
