package policy

import (
	"iter"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/policy/index"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// Bound is a user's ceiling on one resource, or the quota of a group that accepts
// no surplus. A pass treats it as a limit, so that it can be reserved, and a
// large job is not starved of it by the small ones of the same user or group.
type Bound struct {
	User     events.UserName
	Resource events.ResourceName
	Group    events.UserName
}

// Measure returns how much of the bound a claim on some resources takes.
func (b *Bound) Measure(s *projection.State, r events.Resources) projection.Millionths {
	if b.Group != "" {
		return s.Weigh(r)
	}
	return projection.InMillionths(events.Amount(r.Amount(b.Resource)))
}

// Holders yields the jobs that have some of the bound, with how much.
func (b *Bound) Holders(s *projection.State) iter.Seq2[*projection.Job, projection.Millionths] {
	return func(yield func(*projection.Job, projection.Millionths) bool) {
		for _, j := range b.jobs(s) {
			if amount := b.heldBy(s, j.Attempt); amount > 0 && !yield(j, amount) {
				return
			}
		}
	}
}

func (b *Bound) jobs(s *projection.State) (jobs []*projection.Job) {
	if b.Group == "" {
		return s.Owner(b.User).Jobs
	}
	for _, a := range s.Accounts() {
		if projection.Within(a.Group, b.Group) {
			jobs = append(jobs, a.Jobs...)
		}
	}
	return jobs
}

func (b *Bound) heldBy(s *projection.State, a *projection.Attempt) (amount projection.Millionths) {
	if b.Group != "" {
		return a.Weight()
	}
	for i := range a.Nodes {
		if c := a.Nodes[i].Claim; c != nil {
			amount += b.Measure(s, c.Resources)
		}
	}
	return amount
}

// boundsKey is what decides which bounds a job is under.
type boundsKey struct {
	owner   events.UserName
	account *projection.Account
}

// boundsOf returns the ceilings and quotas that a queue's jobs are under.
func (ps *pass) boundsOf(q *projection.Queue) []*limit {
	if !ps.bounded || q.Universe == events.Local {
		return nil
	}
	key := boundsKey{q.Owner, q.Account}
	bounds, known := ps.bounds[key]
	if known {
		return bounds
	}
	ceilings, holds := ps.state.Ceilings(q.Owner), ps.state.Owner(q.Owner)
	addCeiling := func(resource events.ResourceName, size *int, held int) {
		if size != nil {
			name := "ceiling:" + string(resource) + ":" + string(q.Owner)
			bounds = append(bounds, ps.bound(name, Bound{User: q.Owner, Resource: resource}, float64(*size), float64(held)))
		}
	}
	addCeiling(events.ResourceCPUs, ceilings.MaxCPUs, holds.CPUs)
	addCeiling(events.ResourceGPUs, ceilings.MaxGPUs, holds.GPUs)
	for g := range ps.leafOf(q.Account).upward {
		if !g.AcceptSurplus {
			bounds = append(bounds, ps.bound("quota:"+string(g.Group), Bound{Group: g.Group}, g.Size, g.used))
		}
	}
	put(&ps.bounds, key, bounds)
	return bounds
}

// bound returns the pass's limit of a name, which it makes before any job takes of it.
func (ps *pass) bound(name string, b Bound, size, used float64) *limit {
	lim := ps.limits[events.LimitName(name)]
	if lim == nil {
		lim = &limit{name: events.LimitName(name), bound: &b, size: projection.InMillionths(events.Amount(size))}
		lim.left = lim.size - projection.InMillionths(events.Amount(used))
		put(&ps.limits, lim.name, lim)
	}
	return lim
}

// asks returns what a job's requests take of a bound.
func (ps *pass) asks(q *projection.Queue, b *Bound) (amount projection.Millionths) {
	for i := range q.PartCount() {
		amount += b.Measure(ps.state, q.Part(i).Request) * projection.Millionths(q.Part(i).Nodes)
	}
	return amount
}

// takes returns what a job takes of a bound on some places. On static slots that
// is more than it asks for.
func (ps *pass) takes(q *index.Queue, places []placement, b *Bound) (amount projection.Millionths) {
	for _, p := range places {
		amount += b.Measure(ps.state, p.slot.Takes(q.Part(p.part).Request)) * projection.Millionths(p.nodes)
	}
	return amount
}

// overdrawn returns a bound of which too little is left for a job on some places, or nil.
func (ps *pass) overdrawn(q *index.Queue, places []placement) *limit {
	for _, lim := range ps.boundsOf(q.Queue) {
		if amount := ps.takes(q, places, lim.bound); amount > 0 && amount > lim.left {
			return lim
		}
	}
	return nil
}

// waitForBound deals with a job of whose ceiling or quota too little is left.
func (ps *pass) waitForBound(q *index.Queue, tooSmall bool) outcome {
	switch {
	case tooSmall:
		// A dynamic quota grows with the pool, and a change of settings makes a new index.
		ps.backlog.Exclude(q, index.UntilNewSlot)
		return dealtWith
	case !ps.feasible(q):
		return ps.infeasible(q)
	}
	if ps.reserve(q, false); ps.state.Config.SlotWeight != "" {
		// Others of its set may weigh less.
		return tooLarge
	}
	return setWaits
}
