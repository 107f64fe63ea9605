package routing

import (
	"encoding"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/when"
	"github.com/roost-sched/roost/services/gateway/internal/pool"
)

// Optional is a parameter whose absence differs from its zero value.
type Optional[T any] struct {
	Value T
	Given bool
}

// Receiver implements [huma.ParamWrapper].
func (o *Optional[T]) Receiver() reflect.Value { return reflect.ValueOf(&o.Value).Elem() }

// OnParamSet implements [huma.ParamReactor].
func (o *Optional[T]) OnParamSet(given bool, _ any) { o.Given = given }

// Schema implements [huma.SchemaProvider].
func (Optional[T]) Schema(r huma.Registry) *huma.Schema {
	return r.Schema(reflect.TypeFor[T](), false, "")
}

// Text is a parameter of a string type whose pointer is an
// [encoding.TextUnmarshaler]. huma would set such a string without asking it.
type Text[T ~string] struct{ Value T }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (t *Text[T]) UnmarshalText(text []byte) error {
	return any(&t.Value).(encoding.TextUnmarshaler).UnmarshalText(text)
}

// Values unwraps a list.
func Values[T ~string](texts []Text[T]) (values []T) {
	for _, text := range texts {
		values = append(values, text.Value)
	}
	return values
}

// AdInput is embedded in the input of each route that can add ClassAds.
type AdInput struct {
	Ad bool `query:"ad" doc:"Add the ClassAd."`
}

// ListInput is the input of a list that has no filters.
type ListInput struct {
	PageInput
	pool.AtInput
}

// HostInput is embedded in the input of each route about one host.
type HostInput struct {
	Name events.HostName `path:"name"`
}

// Constraint is a ClassAd expression that selects the items for which it is true.
type Constraint struct{ expr *classad.Expr }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (c *Constraint) UnmarshalText(text []byte) (err error) {
	c.expr, err = classad.Parse(string(text))
	return err
}

// Empty reports whether no constraint was given.
func (c *Constraint) Empty() bool { return c.expr == nil }

// Expr returns the expression, or nil.
func (c *Constraint) Expr() *classad.Expr { return c.expr }

// Admits reports whether the expression is true of an ad. An empty constraint admits all.
func (c *Constraint) Admits(ad classad.Scope, now time.Time) bool {
	return c.Empty() || c.expr.Eval(&classad.Env{My: ad, Now: now.UTC()}).IsTrue()
}

// Span is a length of time in a query: "30s", "5m", or a number of seconds.
type Span struct{ time.Duration }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *Span) UnmarshalText(text []byte) (err error) {
	s.Duration, err = when.Duration(string(text))
	return err
}

// OneOf returns the choice that text names, in any letter case.
func OneOf[S ~string](text []byte, choices ...S) (S, error) {
	for _, choice := range choices {
		if strings.EqualFold(string(text), string(choice)) {
			return choice, nil
		}
	}
	return "", fmt.Errorf("%.80q is not one of %s", text, list(choices))
}
