package rules

import (
	"slices"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/adnames"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// maxUnsetWork bounds, in bytes of expressions, how much of one command is searched. An entry costs entryWork.
const maxUnsetWork, entryWork = 256 << 10, 256

// warnOfUnset speaks up about a spec's expressions that read an attribute which
// neither Roost, a host nor the job sets. The job may set it in another spec.
func (a *admission) warnOfUnset(spec, other *events.JobSpec) {
	if a.unsetWork += entryWork; a.unsetWork > maxUnsetWork {
		return
	}
	check := func(field string, text events.Expression, use adnames.Use) {
		if a.unsetWork += len(text); text == "" || a.unsetWork > maxUnsetWork {
			return
		}
		defined := func(name classad.Name) bool {
			return defines(spec, name) || defines(other, name) || a.someHostDefines(name)
		}
		if warning := adnames.Warning(a.State.Expressions.Parse(text), use, defined); warning != "" {
			a.warn(field + " " + warning)
		}
	}
	for _, f := range expressionFields {
		use := adnames.Policy
		if f.Name == "requirements" || f.Name == "rank" || f.Name == "concurrency_limits_expr" {
			use = adnames.Matching
		}
		check(f.Name, events.Expression(f.In(spec).String()), use)
	}
	for _, name := range sortedKeys(spec.Attributes) {
		check("attributes."+name, spec.Attributes[name], adnames.Policy)
	}
}

func defines(spec *events.JobSpec, name classad.Name) bool {
	for own := range spec.Attributes {
		if classad.Fold(own) == name {
			return true
		}
	}
	return false
}

func (a *admission) someHostDefines(name classad.Name) bool {
	a.unsetWork += len(a.State.Hosts())
	return slices.ContainsFunc(a.State.Hosts(), func(h *projection.Host) bool {
		return slices.ContainsFunc(h.Slots, func(slot *projection.Slot) bool {
			_, _, ok := slot.Class.Ad.Lookup(name)
			return ok
		})
	})
}
