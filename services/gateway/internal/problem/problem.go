// Package problem makes the refusals that the API answers with.
package problem

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/services/gateway/internal/history"
	"github.com/roost-sched/roost/services/internal/core/rules"
)

const (
	// Media is the content type of a refusal.
	Media = "application/problem+json"
	// maxDetail keeps a message that quotes the request from growing with it.
	maxDetail = 2000
)

// New returns a refusal with an HTTP status.
func New(status int, format string, args ...any) *api.Problem {
	return &api.Problem{Status: status, Title: http.StatusText(status), Detail: fmt.Sprintf(format, args...)}
}

// Invalid refuses a request for a fault in one field or parameter.
func Invalid(field, format string, args ...any) *api.Problem {
	field = clip(field, 200)
	p := New(http.StatusBadRequest, "%s: %s", field, fmt.Sprintf(format, args...))
	p.Field = field
	return p
}

// IsNotFound reports whether err is a 404.
func IsNotFound(err error) bool {
	p, ok := errors.AsType[*api.Problem](err)
	return ok && p.Status == http.StatusNotFound
}

func clip(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "…"
}

// Of returns the answer for any error.
func Of(err error, request *http.Request) *api.Problem {
	if p, ok := errors.AsType[*api.Problem](err); ok {
		return p
	}
	if refusal, ok := errors.AsType[*rules.Error](err); ok {
		p := New(statusOf(refusal.Kind), "%v", refusal)
		p.Field = refusal.Field
		return p
	}
	if errors.Is(err, history.ErrBehind) {
		return New(http.StatusServiceUnavailable, "%v", err)
	}
	if routing, ok := errors.AsType[*echo.HTTPError](err); ok {
		if routing.Code == http.StatusMethodNotAllowed {
			return New(routing.Code, "%s does not take %s; the Allow header says what it takes", request.URL.Path, request.Method)
		}
		return New(routing.Code, "there is no route %s %s; /openapi.json lists them", request.Method, request.URL.Path)
	}
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return New(http.StatusServiceUnavailable, "the server did not finish the request in time; try again")
	}
	return New(http.StatusInternalServerError, "%v", err)
}

func statusOf(kind rules.Kind) int {
	switch kind {
	case rules.Invalid:
		return http.StatusBadRequest
	case rules.NotFound:
		return http.StatusNotFound
	case rules.Forbidden:
		return http.StatusForbidden
	case rules.Conflict, rules.Stale:
		return http.StatusConflict
	case rules.Busy:
		return http.StatusTooManyRequests
	case rules.Unavailable:
		return http.StatusServiceUnavailable
	case rules.Full:
		return http.StatusInsufficientStorage
	case rules.Failed:
	}
	return http.StatusInternalServerError
}

// Write sends a refusal.
func Write(w http.ResponseWriter, p *api.Problem) {
	header := w.Header()
	switch p.Status {
	case http.StatusUnauthorized:
		header.Set(echo.HeaderWWWAuthenticate, `Bearer realm="roost"`)
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		header.Set(echo.HeaderRetryAfter, "1")
	}
	clipped := *p
	clipped.Detail = clip(p.Detail, maxDetail)
	text, _ := json.Marshal(clipped) // Strings and a number always encode.
	header.Set(echo.HeaderContentType, Media)
	header.Set(echo.HeaderXContentTypeOptions, "nosniff")
	header.Set(echo.HeaderContentLength, strconv.Itoa(len(text)+1))
	w.WriteHeader(p.Status)
	_, _ = w.Write(append(text, '\n')) // A client that has gone needs no answer.
}

// Is reports whether err is a refusal.
func Is(err error) bool { return Status(err) != 0 }

// Status returns the status of a refusal, or 0 for any other error.
func Status(err error) int {
	if p, ok := errors.AsType[*api.Problem](err); ok {
		return p.Status
	}
	return 0
}

// LogUnavailable explains a failed read of the log, unless the request is over anyway.
func LogUnavailable(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return New(http.StatusServiceUnavailable, "the log cannot be read now: %v", err)
}
