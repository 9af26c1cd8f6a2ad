package api

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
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

const maxMessage = 4096

// ErrorResponse is the body of every answer that is not a success, and the data of an error event.
type ErrorResponse struct {
	Error          *Error `json:"error" schema:"notnull"`
	CleanupSuccess *bool  `json:"cleanup_success,omitzero" doc:"From /v1/ask, if the task had opened a session: whether the engine answered that it is gone."`
}

// NewErrorResponse encodes an error.
func NewErrorResponse(e *Error) ErrorResponse { return ErrorResponse{e, cleanupSuccess(e.Cleanup)} }

// Parse decodes the error, which must not be nil.
func (r ErrorResponse) Parse() *Error {
	failure := *r.Error
	failure.Cleanup = parseCleanup(r.CleanupSuccess)
	return &failure
}

// Error is a refusal or a failure. To [errors.Is] and [errors.As] it is also the
// error of package sandbox or generator that it stands for.
type Error struct {
	Code       Code            `json:"code"`
	Message    string          `json:"message" doc:"What happened, and what to do."`
	Field      string          `json:"field,omitzero" doc:"The part of the request at fault, if one is."`
	RetryAfter time.Duration   `json:"-"` // the Retry-After header
	Cleanup    sandbox.Cleanup `json:"-"` // of a failed task's own session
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
	if input, ok := errors.AsType[*sandbox.InputError](err); ok && input.TooLarge {
		coded.Code, coded.Field = CodeTooLarge, input.Field
	} else if ok {
		coded.Code, coded.Field = CodeInvalidRequest, input.Field
	} else if i := slices.IndexFunc(libraryErrors, func(known libraryError) bool { return errors.Is(err, known.err) }); i >= 0 {
		coded.Code, coded.Field = libraryErrors[i].code, libraryErrors[i].field
	}
	return coded
}

type libraryError struct {
	err   error
	code  Code
	field string
}

// libraryErrors pairs the libraries' errors with their codes. From an error to a code, the first row that fits counts.
var libraryErrors = []libraryError{
	{sandbox.ErrNoSession, CodeNotFound, "session"},
	{sandbox.ErrNoFile, CodeNotFound, "name"},
	{sandbox.ErrNoToolCall, CodeNotFound, "id"},
	{sandbox.ErrBusy, CodeBusy, ""}, {sandbox.ErrBusy, CodeRateLimited, ""},
	{generator.ErrTruncated, CodeReplyTruncated, ""},
	{generator.ErrNoCode, CodeNoCode, ""},
	{generator.ErrInference, CodeInferenceFailed, ""},
	{sandbox.ErrUnavailable, CodeUnavailable, ""}, {sandbox.ErrUnavailable, CodeInternal, ""},
}

func (e *Error) Error() string { return e.Message }

// Unwrap undoes [ErrorOf].
func (e *Error) Unwrap() error {
	if e.Code == CodeInvalidRequest || e.Code == CodeTooLarge {
		return &sandbox.InputError{Field: e.Field, Reason: strings.TrimPrefix(e.Message, e.Field+": "), TooLarge: e.Code == CodeTooLarge}
	}
	for _, known := range libraryErrors {
		if known.code == e.Code && (known.field == "" || known.field == e.Field) {
			return known.err
		}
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
