package policy

import (
	"slices"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/policy/index"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// With concurrency_limits_expr, a job's limits depend on its slots. It keeps off
// those whose limits have too little left. Its queue's Limits then stand for the
// slots at hand, so that the rest of the pass treats it as any other job.

// limitsOn returns what any part of a job would take on a slot with some room.
func (ps *pass) limitsOn(q *index.Queue, sl *index.Slot, room events.Resources) (uses []projection.LimitUse) {
	for part := range q.PartCount() {
		uses = projection.JoinLimits(uses, ps.matcher.Judge(q.Set, part, sl, room).Limits())
	}
	return uses
}

// shortOn reports whether a job would take more on a slot than is left of some limit.
func (ps *pass) shortOn(q *index.Queue, sl *index.Slot, room events.Resources) bool {
	return q.LimitsByHost && slices.ContainsFunc(ps.limitsOn(q, sl, room), func(use projection.LimitUse) bool {
		lim := ps.limit(use.Name)
		return lim != nil && use.Amount > lim.left
	})
}

// settleLimits gives the job the limits of its places. A gang takes each once.
func (ps *pass) settleLimits(q *index.Queue, places []placement) {
	q.ResetLimits()
	for _, p := range places {
		q.AddLimits(ps.matcher.Judge(q.Set, p.part, p.slot, p.slot.Room).Limits())
	}
}

// presumeLimits gives a job that limits keep from too many slots those of the
// first such slot, to wait for and to reserve. Limits that are too small come last.
func (ps *pass) presumeLimits(q *index.Queue) {
	q.ResetLimits()
	var awaited, hopeless []projection.LimitUse
	wanted := q.Nodes()
	for _, sl := range ps.slots.All() {
		switch {
		case !ps.matchesEmpty(q, sl):
		case !ps.shortOn(q, sl, sl.Total):
			if wanted -= max(sl.Fits(sl.Total, q.Request()), 1); wanted <= 0 {
				return
			}
		case awaited != nil:
		case !ps.tooSmall(ps.limitsOn(q, sl, sl.Total)):
			awaited = ps.limitsOn(q, sl, sl.Total)
		case hopeless == nil:
			hopeless = ps.limitsOn(q, sl, sl.Total)
		}
	}
	if awaited == nil {
		awaited = hopeless
	}
	q.AddLimits(awaited)
}

func (ps *pass) tooSmall(uses []projection.LimitUse) bool {
	return slices.ContainsFunc(uses, func(use projection.LimitUse) bool {
		lim := ps.limit(use.Name)
		return lim != nil && use.Amount > lim.size
	})
}

// waitForHostLimit notes no wait in the backlog, since another limit or a new host may end it too.
func (ps *pass) waitForHostLimit(q *index.Queue, tooSmall bool) outcome {
	switch {
	case tooSmall:
		ps.backlog.Exclude(q, index.UntilNextSecond)
		return dealtWith
	case !ps.feasible(q):
		return ps.infeasible(q)
	}
	ps.backlog.SetWait(q.Set, index.Nothing)
	ps.reserve(q, false)
	return tooLarge
}
