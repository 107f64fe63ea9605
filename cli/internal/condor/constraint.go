package condor

import (
	"strings"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/adnames"
)

// constraints are conditions that must all hold.
type constraints []string

func (c *constraints) declare(flags *flagSet, names string) {
	flags.on(names, "EXPR", "only those of which this ClassAd expression is true", func(operands []string) error {
		expr, err := classad.ParseOld(operands[0])
		if err == nil {
			*c = append(*c, expr.String())
			if warning := adnames.Warning(expr, adnames.Policy, nil); warning != "" {
				flags.warnings = append(flags.warnings, "the constraint "+warning)
			}
		}
		return err
	})
}

// and returns the conditions, and more, as one expression. It is empty if there are none.
func (c *constraints) and(more ...string) events.Expression {
	var clauses []string
	for _, clause := range append(more, *c...) {
		if clause != "" {
			clauses = append(clauses, "("+clause+")")
		}
	}
	return events.Expression(strings.Join(clauses, " && "))
}

// anyOf joins conditions by halves, so that a long list nests shallowly.
func anyOf(clauses []string) string {
	if half := len(clauses) / 2; half > 0 {
		return "(" + anyOf(clauses[:half]) + " || " + anyOf(clauses[half:]) + ")"
	}
	return strings.Join(clauses, "")
}
