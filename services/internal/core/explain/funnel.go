package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/match"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

const (
	// maxClauses is how many clauses are told apart, which fits a conditions.
	maxClauses = 32
	// maxSteps bounds the evaluations for one funnel, in classad's steps.
	maxSteps = 4_000_000
)

// conditions is a set of a funnel's conditions, by index.
type conditions uint64

// condition is one thing that a slot must be or have.
type condition struct {
	// one and many complete "1 ..." and "2 ...".
	one, many string
	// clause is set for a clause of the job's requirements.
	clause *classad.Expr
	// attribute is set for a feature that the job needs.
	attribute string
	// advice, if set, is the suggestion where it alone rules hosts out.
	advice string
	holds  func(*projection.Slot) bool
	// quiet conditions are shown only where they rule a host out.
	quiet bool
	// left counts the hosts that meet this and all before it, met those that meet
	// it, and only those that meet all but it.
	left, met, only int
}

// funnel narrows the hosts down to those on which one part of a job can run.
type funnel struct {
	part  projection.Part
	hosts int
	// all has the condition of being open first, and that of size last.
	all []*condition
	// matching slots meet all conditions but perhaps that of size.
	matching []*projection.Slot
	match    match.Pair
	// known has the expressions' failures for slots that need not be told apart.
	known map[like]conditions
}

type like struct {
	class *projection.Class
	total events.Resources
}

func (a *answer) funnel(part projection.Part) *funnel {
	q := a.job.Queue
	f := &funnel{part: part, known: map[like]conditions{}}
	f.match.Job, f.match.Env.Now = part.Profile.Ad, a.now
	f.all = []*condition{
		{one: "is open", many: "are open", quiet: true, holds: func(sl *projection.Slot) bool { return sl.Host.Open() }},
		{
			one: "takes parallel jobs", many: "take parallel jobs", quiet: true,
			holds: func(sl *projection.Slot) bool { return sl.Class.TakesUniverse(q.Needs) },
		},
		{
			one: fmt.Sprintf("is in filesystem domain %q", q.Domain), many: fmt.Sprintf("are in filesystem domain %q", q.Domain), quiet: true,
			holds: func(sl *projection.Slot) bool { return sl.Class.InDomain(q.Needs) },
		},
	}
	for one, needed := range q.Features.All() {
		f.all = append(f.all, &condition{
			one: "can " + needed.Does, many: "can " + needed.Does, attribute: needed.Attribute, quiet: true,
			holds: func(sl *projection.Slot) bool { return sl.Class.Features.Covers(one) },
		})
	}
	for _, clause := range clausesOf(part.Profile.Requirements) {
		text := shorten(clause.String())
		f.all = append(f.all, &condition{
			one: "matches " + text, many: "match " + text, clause: clause,
			holds: func(*projection.Slot) bool { return f.match.Wants(clause) },
		})
	}
	f.addTerms(q)
	f.all = append(f.all,
		&condition{one: "accepts it by START", many: "accept it by START", quiet: true, holds: func(*projection.Slot) bool { return f.match.Starts() }},
		&condition{
			one: "is large enough", many: "are large enough", quiet: true,
			holds: func(sl *projection.Slot) bool { return sl.Total.Covers(part.Request) },
		})
	for _, h := range a.state.Hosts() {
		if len(h.Slots) > 0 && f.match.Env.Steps < maxSteps {
			f.sift(h)
		}
	}
	return f
}

// addTerms adds the conditions that few jobs have.
func (f *funnel) addTerms(q *projection.Queue) {
	if q.OneGroup {
		f.all = append(f.all, &condition{
			one: "is in a ParallelSchedulingGroup", many: "are in a ParallelSchedulingGroup", quiet: true,
			advice: "Leave out WantParallelSchedulingGroups, or have an admin give the hosts a ParallelSchedulingGroup.",
			holds:  func(sl *projection.Slot) bool { return sl.Class.Group != "" },
		})
	}
	if f.part.Profile.RequireGPUs != nil {
		f.all = append(f.all, f.gpuCondition())
	}
	if f.part.Profile.Limits != nil {
		f.all = append(f.all, &condition{
			one: "gives its concurrency_limits_expr a list of limits", many: "give its concurrency_limits_expr a list of limits", quiet: true,
			advice: `Make concurrency_limits_expr a string such as "net_a, solver:2".`,
			holds: func(*projection.Slot) bool {
				_, valid := f.match.Limits(f.part.Profile)
				return valid
			},
		})
	}
}

func clausesOf(requirements *classad.Expr) []*classad.Expr {
	if requirements == nil {
		return nil
	}
	if clauses := requirements.Clauses(); len(clauses) <= maxClauses {
		return clauses
	}
	return []*classad.Expr{requirements}
}

func shorten(text string) string {
	const maxLength = 120
	if len(text) <= maxLength {
		return text
	}
	return strings.ToValidUTF8(text[:maxLength], "") + "…"
}

func (f *funnel) size() *condition  { return f.all[len(f.all)-1] }
func (f *funnel) start() *condition { return f.all[len(f.all)-2] }

// sift counts a host for each condition that one of its slots meets.
func (f *funnel) sift(h *projection.Host) {
	var left, met, only conditions
	for _, sl := range h.Slots {
		failed := f.failures(sl)
		left |= failed&-failed - 1
		met |= ^failed
		if failed&(failed-1) == 0 {
			only |= failed
		}
		if failed&^(1<<(len(f.all)-1)) == 0 {
			f.matching = append(f.matching, sl)
		}
	}
	f.hosts++
	for i, c := range f.all {
		c.left, c.met, c.only = c.left+int(left>>i&1), c.met+int(met>>i&1), c.only+int(only>>i&1)
	}
}

func (f *funnel) failures(sl *projection.Slot) (failed conditions) {
	key := like{sl.Class, sl.Total}
	failed, known := f.known[key]
	if !known {
		f.match.Slot = projection.SlotAd{Slot: sl, Free: sl.Total}
		for i := 1; i < len(f.all); i++ {
			if !f.all[i].holds(sl) {
				failed |= 1 << i
			}
		}
		if !f.match.Slot.ReadSlot {
			f.known[key] = failed
		}
	}
	if !f.all[0].holds(sl) {
		failed |= 1
	}
	return failed
}

// showFunnel adds the steps, with any further ones, and their line.
func (a *answer) showFunnel(f *funnel, further ...*condition) {
	line, before := count(f.hosts, "host"), f.hosts
	for _, c := range slices.Concat(f.all, further) {
		if c.quiet && c.left == before {
			continue
		}
		a.Steps = append(a.Steps, api.WhyStep{Condition: c.many, Hosts: c.left, RulesOut: f.hosts - c.met})
		if before > 0 {
			line += fmt.Sprintf(" → %d %s", c.left, choose(c.left, c.one, c.many))
		}
		before = c.left
	}
	a.detail("%s", line)
}
