package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/roost-sched/roost/events"
)

// seqHeader names an event that an answer reflects, at least. A client that
// follows the log after it misses nothing.
const seqHeader = "Roost-Seq"

// audience is who may call a route, besides admins.
type audience int

const (
	admins audience = iota
	auditors
	// readers are users and auditors.
	readers
	users
	agents
	// members are all who have a token.
	members
	// anyone needs no token.
	anyone
)

func (a audience) roles() []events.Role {
	switch a {
	case auditors:
		return []events.Role{events.RoleAuditor, events.RoleAdmin}
	case readers:
		return []events.Role{events.RoleUser, events.RoleAuditor, events.RoleAdmin}
	case users:
		return []events.Role{events.RoleUser, events.RoleAdmin}
	case agents:
		return []events.Role{events.RoleAgent, events.RoleAdmin}
	case members, anyone:
		return []events.Role{events.RoleUser, events.RoleAuditor, events.RoleAgent, events.RoleAdmin}
	case admins:
	}
	return []events.Role{events.RoleAdmin}
}

// operation describes a route, for the router and the OpenAPI document alike.
type operation struct {
	// pattern is a method and a path, as in "GET /v1/jobs/{id}".
	pattern string
	id      string
	summary string
	who     audience
	// status is that of success, if not 200.
	status int
	// media are the types of an answer that is not one JSON value.
	media []string
	// waits marks a stream or a long poll. Its context ends with the caller's
	// token, and as soon as the server begins to stop.
	waits bool
}

// route is an operation with its handler. Make one with [answers] or [streams].
type route struct {
	operation
	input  *input
	answer reflect.Type
	serve  func(*call) error
}

// call is one request whose caller is known and may use the route.
type call struct {
	echo.Context
	// ctx ends with the request.
	ctx     context.Context // A call lives as long as its request.
	caller  caller
	gateway *gateway
	// large says that the call has a place in [gateway.large].
	large bool
}

// answers makes a route whose answer is one JSON value. In declares all that
// the request may carry: see [input].
func answers[In, Out any](op operation, handle func(*call, *In) (Out, error)) route {
	r := streams(op, func(c *call, in *In) error {
		out, err := handle(c, in)
		if err != nil {
			return err
		}
		return writeJSON(c.Response(), op.success(), echo.MIMEApplicationJSON, out)
	})
	r.answer = reflect.TypeFor[Out]()
	return r
}

// streams makes a route whose handler writes the answer itself.
func streams[In any](op operation, handle func(*call, *In) error) route {
	declared := inputOf(reflect.TypeFor[In]())
	return route{operation: op, input: declared, serve: func(c *call) error {
		in := new(In)
		if own, ok := any(in).(interface{ preset() }); ok {
			own.preset()
		}
		if err := declared.bind(c, reflect.ValueOf(in).Elem()); err != nil {
			return err
		}
		return handle(c, in)
	}}
}

func (op *operation) success() int {
	if op.status == 0 {
		return http.StatusOK
	}
	return op.status
}

func (op *operation) split() (method, path string) {
	method, path, _ = strings.Cut(op.pattern, " ")
	return method, path
}

// mount adds a route to the router, behind its checks.
func (g *gateway) mount(router *echo.Echo, r *route) {
	method, path := r.split()
	measure := g.metrics.route(r.id, r.waits)
	methods := []string{method}
	if method == http.MethodGet && r.who == anyone {
		methods = append(methods, http.MethodHead) // Monitors and load balancers probe with it.
	}
	router.Match(methods, strings.NewReplacer("{", ":", "}", "").Replace(path), func(ec echo.Context) error {
		defer measure(ec.Response(), time.Now())
		if err := g.serve(&call{Context: ec, ctx: ec.Request().Context(), gateway: g}, r); err != nil {
			g.fail(err, ec)
		}
		return nil
	})
}

func (g *gateway) serve(c *call, r *route) (err error) {
	defer func() {
		if c.large {
			<-g.large
		}
	}()
	if r.who == anyone {
		return r.serve(c)
	}
	if c.caller, err = g.identify(c); err != nil {
		return err
	}
	if roles := r.who.roles(); !slices.Contains(roles, c.caller.Role) {
		return refuse(http.StatusForbidden, "the role %s may not use %s, which is for: %s", c.caller.Role, r.pattern, list(roles))
	}
	c.Response().Header().Set(seqHeader, strconv.FormatUint(uint64(c.caller.seq), 10))
	if !r.waits {
		return r.serve(c)
	}
	defer g.hold(c)()
	if err = r.serve(c); errors.Is(err, context.Canceled) {
		return context.Cause(c.ctx)
	}
	return err
}

func writeJSON[T any](w http.ResponseWriter, status int, media string, value T) error {
	w.Header().Set(echo.HeaderContentType, media)
	w.Header().Set(echo.HeaderXContentTypeOptions, "nosniff")
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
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
