package gateway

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
	"github.com/roost-sched/roost/services/internal/core/rules"
	"github.com/roost-sched/roost/services/internal/history"
)

const (
	problemMedia = "application/problem+json"
	// maxDetail keeps a message that quotes the request from growing with it.
	maxDetail = 2000
)

func refuse(status int, format string, args ...any) *api.Problem {
	return &api.Problem{Status: status, Title: http.StatusText(status), Detail: fmt.Sprintf(format, args...)}
}

// invalid refuses a request for a fault in one field or parameter.
func invalid(field, format string, args ...any) *api.Problem {
	field = clip(field, 200)
	problem := refuse(http.StatusBadRequest, "%s: %s", field, fmt.Sprintf(format, args...))
	problem.Field = field
	return problem
}

func isNotFound(err error) bool {
	problem, ok := errors.AsType[*api.Problem](err)
	return ok && problem.Status == http.StatusNotFound
}

func clip(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "…"
}

// errAnswered ends a request whose refusal has been written.
var errAnswered = errors.New("answered")

// fail answers with an error. If an answer has begun it cuts the connection, so
// that the client cannot take a part for the whole.
func (g *gateway) fail(err error, c echo.Context) {
	if errors.Is(err, errAnswered) {
		return
	}
	if c.Response().Committed {
		g.Logger.Debug("answer cut short", "route", c.Path(), "error", err)
		panic(http.ErrAbortHandler)
	}
	problem := problemOf(err, c.Request())
	if problem.Status == http.StatusInternalServerError {
		g.Logger.Error("request failed", "method", c.Request().Method, "route", c.Path(), "error", err)
	}
	writeProblem(c.Response(), problem)
}

func problemOf(err error, request *http.Request) *api.Problem {
	if problem, ok := errors.AsType[*api.Problem](err); ok {
		return problem
	}
	if refusal, ok := errors.AsType[*rules.Error](err); ok {
		problem := refuse(statusOf(refusal.Kind), "%v", refusal)
		problem.Field = refusal.Field
		return problem
	}
	if errors.Is(err, history.ErrBehind) {
		return refuse(http.StatusServiceUnavailable, "%v", err)
	}
	if routing, ok := errors.AsType[*echo.HTTPError](err); ok {
		if routing.Code == http.StatusMethodNotAllowed {
			return refuse(routing.Code, "%s does not take %s; the Allow header says what it takes", request.URL.Path, request.Method)
		}
		return refuse(routing.Code, "there is no route %s %s; /openapi.json lists them", request.Method, request.URL.Path)
	}
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return refuse(http.StatusServiceUnavailable, "the server did not finish the request in time; try again")
	}
	return refuse(http.StatusInternalServerError, "%v", err)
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
	}
	return http.StatusInternalServerError
}

func writeProblem(w http.ResponseWriter, problem *api.Problem) {
	header := w.Header()
	switch problem.Status {
	case http.StatusUnauthorized:
		header.Set(echo.HeaderWWWAuthenticate, `Bearer realm="roost"`)
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		header.Set(echo.HeaderRetryAfter, "1")
	}
	clipped := *problem
	clipped.Detail = clip(problem.Detail, maxDetail)
	text, _ := json.Marshal(clipped) // Strings and a number always encode.
	header.Set(echo.HeaderContentType, problemMedia)
	header.Set(echo.HeaderXContentTypeOptions, "nosniff")
	header.Set(echo.HeaderContentLength, strconv.Itoa(len(text)+1))
	w.WriteHeader(problem.Status)
	_, _ = w.Write(append(text, '\n')) // A client that has gone needs no answer.
}
