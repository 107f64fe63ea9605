// Package adnames knows which of HTCondor's job and machine attributes Roost
// does not set, so that an expression which reads one can be warned of.
package adnames

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
)

// names finds an attribute's own spelling, or that of the start that it has.
type names struct {
	whole  map[classad.Name]string
	starts []string
}

func index(lists ...string) func() names {
	return sync.OnceValue(func() names {
		n := names{whole: map[classad.Name]string{}}
		for name := range strings.FieldsSeq(strings.Join(lists, " ")) {
			if start, ok := strings.CutSuffix(name, "*"); ok {
				n.starts = append(n.starts, start)
			} else {
				n.whole[classad.Fold(name)] = name
			}
		}
		return n
	})
}

func (n names) spell(name classad.Name) string {
	for _, start := range n.starts {
		if len(name) >= len(start) && strings.EqualFold(string(name[:len(start)]), start) {
			return start + string(name[len(start):])
		}
	}
	return n.whole[name]
}

var unsetNames, unmatchedNames = index(unsetOfJobs, unsetOfMachines), index(unmatched)

// Unset returns the spelling of an attribute of HTCondor's that Roost does not set, and "" for any other.
func Unset(name classad.Name) string {
	spelled := unsetNames().spell(name)
	// A job's fields are in its ad, all but the environment.
	if f := events.FieldOfAttribute(spelled); f != nil && f.Kind != events.KindEnvironment {
		return ""
	}
	return spelled
}

// Use is what an expression is evaluated for.
type Use int

const (
	// Policy is any use but matching.
	Policy Use = iota
	// Matching is that of a job's requirements and rank.
	Matching
)

// Warning returns what is to be said of an expression, as in "reads Mips, which
// ...", or "". Defined, if set, tells the attributes that the job or a host gives itself.
func Warning(expr *classad.Expr, use Use, defined func(classad.Name) bool) string {
	var unset, unseen []string
	for _, ref := range expr.References() {
		if name := Unset(ref.Name); name != "" && (defined == nil || !defined(ref.Name)) {
			unset = append(unset, name)
		} else if strings.HasPrefix(string(ref.Name), "machineattr") && defined != nil && !defined(ref.Name) && !defined("jobmachineattrs") {
			return "reads a MachineAttr attribute, which only a job with job_machine_attrs has"
		} else if name := unmatchedNames().spell(ref.Name); name != "" && use == Matching && (defined == nil || !defined(ref.Name)) {
			unseen = append(unseen, name)
		}
	}
	switch {
	case len(unset) > 0:
		return fmt.Sprintf("reads %s, which Roost does not set: that is undefined unless the job or its host defines it", list(unset))
	case len(unseen) > 0:
		return fmt.Sprintf("reads %s, which matching knows only of a host whose own START or RANK reads it: elsewhere that is undefined", list(unseen))
	}
	return ""
}

func list(names []string) string {
	const most = 5
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	return fmt.Sprintf("%.300s", strings.Join(names[:min(len(names), most)], ", "))
}
