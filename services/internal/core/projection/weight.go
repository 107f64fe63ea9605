package projection

import (
	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
)

// Weigh returns what some resources of one claim count for in usage and quotas:
// their SLOT_WEIGHT, or their CPUs where that gives no number from 0 to a million.
func (s *State) Weigh(r events.Resources) Millionths {
	const most = 1e6
	if text := s.Config.SlotWeight; text != "" {
		if n, ok := s.Expressions.Parse(text).Eval(&classad.Env{My: amounts(r)}).Number(); ok && n >= 0 && n <= most {
			return InMillionths(events.Amount(n))
		}
	}
	return Millionths(min(r.CPUs, most)) * InMillionths(1)
}

// amounts has an attribute for every resource, which is 0 for one that it lacks.
type amounts events.Resources

// Lookup implements [classad.Scope].
func (a amounts) Lookup(name classad.Name) (classad.Value, *classad.Expr, bool) {
	return classad.Int(events.Resources(a).Amount(events.ResourceName(name))), nil, true
}

// OpenWeight adds up the slots of the hosts that take new work.
func (s *State) OpenWeight() (weight Millionths) {
	for _, h := range s.hosts {
		for i := 0; i < len(h.Slots) && h.Open(); i++ {
			weight += s.Weigh(h.Slots[i].Total)
		}
	}
	return weight
}

// Weight adds up the claims that the attempt still has on slots.
func (a *Attempt) Weight() (weight Millionths) {
	for i := range a.Nodes {
		if c := a.Nodes[i].Claim; c != nil && c.Slot != nil {
			weight += c.Weight
		}
	}
	return weight
}

// weighClaim counts a local job as one core, unless it is a workflow's own,
// which mostly waits for its nodes, and pays by [State.chargeWorkflow].
func (s *State) weighClaim(c *Claim) Millionths {
	if c.Slot != nil {
		return s.Weigh(c.Resources)
	}
	return when(s.Config.OwnersPay && !c.Job.Attempt.Spec.Get().RunsWorkflow(), InMillionths(1))
}
