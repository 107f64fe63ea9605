package routing

import (
	"cmp"
	"context"
	"encoding"
	"fmt"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/roost-sched/roost/services/gateway/internal/problem"
)

// binder is a route as huma has registered it. It binds a request's parameters
// to the route's input, and calls the handler.
type binder struct {
	op  *huma.Operation
	run func(huma.Context)
}

// Handle implements [huma.Adapter].
func (b *binder) Handle(op *huma.Operation, run func(huma.Context)) {
	b.op, b.run = op, run
	for _, p := range op.Parameters {
		if p.Schema.Type == huma.TypeInteger {
			p.Schema.Minimum = new(0.0)
			p.Schema.PrecomputeMessages()
		}
	}
}

// ServeHTTP implements [huma.Adapter]. Echo finds the route, so nothing calls it.
func (*binder) ServeHTTP(w http.ResponseWriter, r *http.Request) { http.NotFound(w, r) }

// check panics at a server's start on an input that huma would bind wrongly, and in silence.
func (b *binder) check(in reflect.Type) {
	for _, field := range reflect.VisibleFields(in) {
		name, t := cmp.Or(field.Tag.Get("path"), field.Tag.Get("query"), field.Tag.Get("header")), field.Type
		if wrapper, ok := reflect.New(t).Interface().(huma.ParamWrapper); ok {
			t = wrapper.Receiver().Type()
		} else if t.Kind() == reflect.Slice {
			t = t.Elem()
		}
		_, parses := reflect.New(t).Interface().(encoding.TextUnmarshaler)
		switch {
		case field.Name == "Body":
			panic(fmt.Sprintf("%s.Body: give it another name, and a body tag", in))
		case name == "":
		case b.parameter(name) == nil:
			panic(fmt.Sprintf("%s.%s: export the struct that it is embedded from", in, field.Name))
		case parses && t.Kind() != reflect.Struct:
			panic(fmt.Sprintf("%s.%s: wrap its type in routing.Text", in, field.Name))
		}
	}
}

func (b *binder) parameter(name string) *huma.Param {
	for _, p := range b.op.Parameters {
		if p.Name == name {
			return p
		}
	}
	return nil
}

func (b *binder) serve(c *Call) error {
	// huma passes over a malformed pair, and all but the first of a repeated one.
	query, err := url.ParseQuery(c.Request().URL.RawQuery)
	if err != nil {
		return problem.Invalid("query", "%v", err)
	}
	for _, p := range b.op.Parameters {
		if len(query[p.Name]) > 1 && p.Schema.Type != huma.TypeArray {
			return problem.Invalid(p.Name, "it is given more than once")
		}
	}
	bound := &binding{humaContext: humago.NewContext(b.op, c.Request(), unheard{}), binder: b, call: c, query: query}
	b.run(bound)
	return bound.err
}

type humaContext = huma.Context

// binding is one request on its way through huma.
type binding struct {
	humaContext
	binder *binder
	call   *Call
	query  url.Values
	// err is huma's refusal, or the handler's.
	err error
}

type bindingKey struct{}

func (b *binding) Context() context.Context { return context.WithValue(b.call.Ctx, bindingKey{}, b) }

func (b *binding) Param(name string) string {
	text := b.call.Param(name)
	// Echo decodes the path only where it has no escaped form of its own.
	if b.call.Request().URL.RawPath != "" {
		text, _ = url.PathUnescape(text) // The server has parsed it.
	}
	return b.tidy(name, text)
}

func (b *binding) Query(name string) string { return b.tidy(name, strings.Join(b.query[name], ",")) }

// tidy spells a parameter as huma reads it.
func (b *binding) tidy(name, text string) string {
	switch b.binder.parameter(name).Schema.Type {
	case huma.TypeInteger:
		return string(asInteger([]byte(text)))
	case huma.TypeArray:
		items := strings.Split(text, ",")
		for i := range items {
			items[i] = strings.TrimSpace(items[i])
		}
		return strings.Join(items, ",")
	}
	return text
}

// keepRefusal is a [huma.Transformer]. Only a refusal comes to it, as handlers write their own answers.
func keepRefusal(ctx huma.Context, _ string, answer any) (any, error) {
	b, refusal := ctx.(*binding), answer.(*huma.ErrorModel)
	fault := slices.MinFunc(refusal.Errors, func(a, b *huma.ErrorDetail) int { return cmp.Compare(a.Location, b.Location) })
	_, name, _ := strings.Cut(fault.Location, ".")
	b.err = problem.Invalid(name, "%s", b.binder.explain(fault))
	return nil, nil
}

func (b *binder) explain(fault *huma.ErrorDetail) string {
	switch fault.Message {
	case "invalid integer", "expected number >= 0":
		return fmt.Sprintf("%.80q is not a whole number of 0 or more", fmt.Sprint(fault.Value))
	case "invalid boolean":
		return fmt.Sprintf("%.80q is not true or false", fault.Value)
	case "unknown query parameter":
		var known []string
		for _, p := range b.op.Parameters {
			if p.In == "query" {
				known = append(known, p.Name)
			}
		}
		return "unknown query parameter; this route takes " + cmp.Or(list(known), "none")
	}
	return strings.TrimPrefix(fault.Message, "invalid value: ")
}

// unheard takes huma's own answer, which is in a form that is not the API's.
type unheard struct{}

func (unheard) Header() http.Header         { return http.Header{} }
func (unheard) Write(p []byte) (int, error) { return len(p), nil }
func (unheard) WriteHeader(int)             {}
