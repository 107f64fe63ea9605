package routing

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/roost-sched/roost/services/gateway/internal/access"
	"github.com/roost-sched/roost/services/gateway/internal/problem"
)

// seqHeader names an event that an answer reflects, at least. A client that
// follows the log after it misses nothing.
const seqHeader = "Roost-Seq"

// Measure returns what is called with the answer to each of a route's requests, and the time that it came.
type Measure func(id string, waits bool) func(*echo.Response, time.Time)

type router struct {
	guard   *access.Guard
	logger  *slog.Logger
	schemas *schemas
	// large has a value for each request with a large body.
	large  chan struct{}
	scales *scales
}

// New returns the handler that serves the routes, and their OpenAPI document.
func New(routes []Route, guard *access.Guard, measure Measure, logger *slog.Logger) http.Handler {
	rt := &router{guard: guard, logger: logger, schemas: newSchemas(), scales: newScales(memoryLimit()), large: make(chan struct{}, largeBodies)}
	routes = append(routes, Streams(Operation{
		Pattern: "GET /openapi.json", ID: "openapi", Summary: "This document", Who: Anyone, Media: []string{echo.MIMEApplicationJSON},
	}, func(c *Call, _ *struct{}) error { return c.WriteJSON(http.StatusOK, rt.schemas.document) }))
	e := echo.New()
	e.HTTPErrorHandler = rt.fail
	for i := range routes {
		rt.mount(e, &routes[i], measure(routes[i].ID, routes[i].Waits))
	}
	return e
}

// mount adds a route, behind its checks.
func (rt *router) mount(e *echo.Echo, r *Route, measure func(*echo.Response, time.Time)) {
	method, path := r.split()
	bound := rt.schemas.register(r)
	methods := []string{method}
	if method == http.MethodGet && r.Who == Anyone {
		methods = append(methods, http.MethodHead) // Monitors and load balancers probe with it.
	}
	e.Match(methods, strings.NewReplacer("{", ":", "}", "").Replace(path), func(ec echo.Context) error {
		defer measure(ec.Response(), time.Now())
		if err := rt.serve(&Call{Context: ec, Ctx: ec.Request().Context(), router: rt}, r, bound); err != nil {
			rt.fail(err, ec)
		}
		return nil
	})
}

func (rt *router) serve(c *Call, r *Route, bound *binder) (err error) {
	defer func() {
		if c.large {
			<-rt.large
		}
		if c.share > 0 {
			rt.scales.taken.Release(c.share)
		}
	}()
	if r.Who == Anyone {
		return bound.serve(c)
	}
	if c.Caller, err = rt.guard.Identify(c.Request()); err != nil {
		return err
	}
	if roles := r.Who.roles(); !slices.Contains(roles, c.Caller.Role) {
		return problem.New(http.StatusForbidden, "the role %s may not use %s, which is for: %s", c.Caller.Role, r.Pattern, list(roles))
	}
	c.Response().Header().Set(seqHeader, strconv.FormatUint(uint64(c.Caller.Seq), 10))
	if !r.Waits {
		return bound.serve(c)
	}
	var release func()
	c.Ctx, release = rt.guard.Hold(c.Ctx, &c.Caller, c.Response().Writer)
	defer release()
	if err = bound.serve(c); errors.Is(err, context.Canceled) {
		return context.Cause(c.Ctx)
	}
	return err
}

// errAnswered ends a request whose refusal has been written.
var errAnswered = errors.New("answered")

// fail answers with an error. If an answer has begun it cuts the connection, so
// that the client cannot take a part for the whole.
func (rt *router) fail(err error, c echo.Context) {
	if errors.Is(err, errAnswered) {
		return
	}
	if c.Response().Committed {
		rt.logger.Debug("answer cut short", "route", c.Path(), "error", err)
		panic(http.ErrAbortHandler)
	}
	refusal := problem.Of(err, c.Request())
	if refusal.Status == http.StatusInternalServerError {
		rt.logger.Error("request failed", "method", c.Request().Method, "route", c.Path(), "error", err)
	}
	problem.Write(c.Response(), refusal)
}
