// Package routing turns typed handlers into an HTTP API. It checks each caller's
// role, binds the request, answers errors, and derives the OpenAPI document.
package routing

import (
	"context"
	"encoding/json"
	"net/http"
	"reflect"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/labstack/echo/v4"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/gateway/internal/access"
)

// Audience is who may call a route, besides admins.
type Audience int

// The audiences. A route that names none is for admins alone.
const (
	Admins Audience = iota
	Auditors
	// Readers are users and auditors.
	Readers
	Users
	Agents
	// Members are all who have a token.
	Members
	// Anyone needs no token.
	Anyone
)

func (a Audience) roles() []events.Role {
	switch a {
	case Auditors:
		return []events.Role{events.RoleAuditor, events.RoleAdmin}
	case Readers:
		return []events.Role{events.RoleUser, events.RoleAuditor, events.RoleAdmin}
	case Users:
		return []events.Role{events.RoleUser, events.RoleAdmin}
	case Agents:
		return []events.Role{events.RoleAgent, events.RoleAdmin}
	case Members, Anyone:
		return []events.Role{events.RoleUser, events.RoleAuditor, events.RoleAgent, events.RoleAdmin}
	case Admins:
	}
	return []events.Role{events.RoleAdmin}
}

// Operation describes a route, for the router and the OpenAPI document alike.
type Operation struct {
	// Pattern is a method and a path, as in "GET /v1/jobs/{id}".
	Pattern string
	ID      string
	Summary string
	Who     Audience
	// Status is that of success, if not 200.
	Status int
	// Media are the types of an answer that is not one JSON value.
	Media []string
	// Waits marks a stream or a long poll. Its context ends with the caller's
	// token, and as soon as the server begins to stop.
	Waits bool
}

// Route is an operation with its handler. Make one with [Answers] or [Streams].
type Route struct {
	Operation
	input, answer reflect.Type
	// body is the field of input that has a body tag, if one has.
	body     *reflect.StructField
	register func(huma.API, huma.Operation)
}

// Call is one request whose caller is known and may use the route.
type Call struct {
	echo.Context
	// Ctx ends with the request.
	Ctx    context.Context
	Caller access.Caller
	router *router
	// large says that the call has a place in [router.large].
	large bool
	// share is what it has taken of [router.scales].
	share int64
}

// Answers makes a route whose answer is one JSON value. In declares all that
// the request may carry, in the tags of its fields:
//
//	path:"id", query:"limit", header:"Last-Event-ID"   a parameter, as huma binds it, described by doc:"…"
//	body:"required"                                     the JSON body: see [bodyMode]
//
// A whole number is never negative. An empty parameter is the same as none, and
// an undeclared one is refused. See also [Optional] and [Text].
func Answers[In, Out any](op Operation, handle func(*Call, *In) (Out, error)) Route {
	r := Streams(op, func(c *Call, in *In) error {
		out, err := handle(c, in)
		if err != nil {
			return err
		}
		return c.WriteJSON(op.success(), out)
	})
	r.answer = reflect.TypeFor[Out]()
	return r
}

// Streams makes a route whose handler writes the answer itself.
func Streams[In any](op Operation, handle func(*Call, *In) error) Route {
	r := Route{Operation: op, input: reflect.TypeFor[In]()}
	for _, field := range reflect.VisibleFields(r.input) {
		if field.Tag.Get("body") != "" {
			r.body = &field
		}
	}
	serve := func(c *Call, in *In) error {
		if own, ok := any(in).(interface{ Preset() }); ok {
			own.Preset()
		}
		if r.body != nil {
			if err := decodeBody(c, bodyMode(r.body.Tag.Get("body")), reflect.ValueOf(in).Elem().FieldByIndex(r.body.Index)); err != nil {
				return err
			}
		}
		return handle(c, in)
	}
	r.register = func(with huma.API, described huma.Operation) {
		huma.Register(with, described, func(ctx context.Context, in *In) (*struct{}, error) {
			bound := ctx.Value(bindingKey{}).(*binding)
			bound.err = serve(bound.call, in)
			return nil, nil
		})
	}
	return r
}

func (op *Operation) success() int {
	if op.Status == 0 {
		return http.StatusOK
	}
	return op.Status
}

func (op *Operation) split() (method, path string) {
	method, path, _ = strings.Cut(op.Pattern, " ")
	return method, path
}

// WriteJSON answers with a value.
func (c *Call) WriteJSON(status int, value any) error {
	w := c.Response()
	w.Header().Set(echo.HeaderContentType, echo.MIMEApplicationJSON)
	w.Header().Set(echo.HeaderXContentTypeOptions, "nosniff")
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	// Without it, an answer of over 2 KB goes in chunks, which take more writes.
	w.Header().Set(echo.HeaderContentLength, strconv.Itoa(len(text)+1))
	w.WriteHeader(status)
	_, err = w.Write(append(text, '\n'))
	return err
}

func list[S ~string](items []S) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = string(item)
	}
	return strings.Join(texts, ", ")
}
