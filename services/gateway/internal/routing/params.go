package routing

import (
	"fmt"
	"strings"
	"time"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/when"
	"github.com/roost-sched/roost/services/gateway/internal/pool"
)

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

// Admits reports whether the expression is true of an ad. A nil constraint admits all.
func (c *Constraint) Admits(ad classad.Scope, now time.Time) bool {
	return c == nil || c.expr.Eval(&classad.Env{My: ad, Now: now.UTC()}).IsTrue()
}

// Span is a length of time in a query: "30s", "5m", or a number of seconds.
type Span time.Duration

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *Span) UnmarshalText(text []byte) error {
	length, err := when.Duration(string(text))
	*s = Span(length)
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
