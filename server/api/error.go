package api

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/blast-radius-zero/brz/generator"
	"github.com/blast-radius-zero/brz/sandbox"
)

// Code says what kind of thing went wrong.
type Code string

// The codes. [Error.Status] gives each one's HTTP status.
const (
	CodeInvalidRequest   Code = "invalid_request"
	CodeUnauthorized     Code = "unauthorized"
	CodeNotFound         Code = "not_found"
	CodeMethodNotAllowed Code = "method_not_allowed"
	CodeTooLarge         Code = "too_large"
	CodeBusy             Code = "busy"
	CodeRateLimited      Code = "rate_limited"
	CodeInternal         Code = "internal"
	CodeNotConfigured    Code = "not_configured"
	CodeInferenceFailed  Code = "inference_failed"
	CodeReplyTruncated   Code = "reply_truncated"
	CodeNoCode           Code = "no_code"
	CodeUnavailable      Code = "unavailable"
)

const (
	maxMessage   = 4096
	sessionField = "session"
)

// ErrorResponse is the body of every answer that is not a success, and the data of an error event.
type ErrorResponse struct {
	Error *Error `json:"error" schema:"notnull"`
}

// Error is a refusal or a failure. To [errors.Is] and [errors.As] it is also the
// error of package sandbox or generator that it stands for.
type Error struct {
	Code       Code          `json:"code"`
	Message    string        `json:"message" doc:"What happened, and what to do."`
	Field      string        `json:"field,omitzero" doc:"The part of the request at fault, if one is."`
	RetryAfter time.Duration `json:"-"` // the Retry-After header
}

// Errorf makes an Error.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// ErrorOf gives any error its code. One that it does not know is [CodeUnavailable].
func ErrorOf(err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	coded := Errorf(CodeUnavailable, "%.*s", maxMessage, err.Error())
	input, isInput := errors.AsType[*sandbox.InputError](err)
	switch {
	case isInput && input.TooLarge:
		coded.Code, coded.Field = CodeTooLarge, input.Field
	case isInput:
		coded.Code, coded.Field = CodeInvalidRequest, input.Field
	case errors.Is(err, sandbox.ErrNoSession):
		coded.Code, coded.Field = CodeNotFound, sessionField
	case errors.Is(err, sandbox.ErrBusy):
		coded.Code = CodeBusy
	case errors.Is(err, generator.ErrTruncated):
		coded.Code = CodeReplyTruncated
	case errors.Is(err, generator.ErrNoCode):
		coded.Code = CodeNoCode
	case errors.Is(err, generator.ErrInference):
		coded.Code = CodeInferenceFailed
	}
	return coded
}

func (e *Error) Error() string { return e.Message }

// Unwrap undoes [ErrorOf].
func (e *Error) Unwrap() error {
	switch e.Code {
	case CodeInvalidRequest, CodeTooLarge:
		reason := strings.TrimPrefix(e.Message, e.Field+": ")
		return &sandbox.InputError{Field: e.Field, Reason: reason, TooLarge: e.Code == CodeTooLarge}
	case CodeNotFound:
		if e.Field == sessionField {
			return sandbox.ErrNoSession
		}
	case CodeBusy, CodeRateLimited:
		return sandbox.ErrBusy
	case CodeUnavailable, CodeInternal:
		return sandbox.ErrUnavailable
	case CodeInferenceFailed:
		return generator.ErrInference
	case CodeReplyTruncated:
		return generator.ErrTruncated
	case CodeNoCode:
		return generator.ErrNoCode
	}
	return nil
}

// Status is the HTTP status that goes with the code.
func (e *Error) Status() int { return cmp.Or(httpStatuses[e.Code], http.StatusInternalServerError) }

var httpStatuses = map[Code]int{
	CodeInvalidRequest:   http.StatusBadRequest,
	CodeUnauthorized:     http.StatusUnauthorized,
	CodeNotFound:         http.StatusNotFound,
	CodeMethodNotAllowed: http.StatusMethodNotAllowed,
	CodeTooLarge:         http.StatusRequestEntityTooLarge,
	CodeBusy:             http.StatusTooManyRequests,
	CodeRateLimited:      http.StatusTooManyRequests,
	CodeInternal:         http.StatusInternalServerError,
	CodeNotConfigured:    http.StatusNotImplemented,
	CodeInferenceFailed:  http.StatusBadGateway,
	CodeReplyTruncated:   http.StatusBadGateway,
	CodeNoCode:           http.StatusBadGateway,
	CodeUnavailable:      http.StatusServiceUnavailable,
}

func invalid(field, format string, args ...any) error {
	return &sandbox.InputError{Field: field, Reason: fmt.Sprintf(format, args...)}
}

func tooLarge(field, format string, args ...any) error {
	return &sandbox.InputError{Field: field, Reason: fmt.Sprintf(format, args...), TooLarge: true}
}
