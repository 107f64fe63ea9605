package policy

import (
	"slices"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/policy/index"
)

// feasible reports whether the queue's jobs would fit if nothing ran.
func (ps *pass) feasible(q *index.Queue) bool {
	if q.FitsVersion == ps.slots.Version && !q.Set.Reads(index.ReadsClock) && ps.slots.Closing == 0 {
		return true
	}
	var fits bool
	if q.PartCount() > 1 || q.OneGroup {
		fits = ps.assign(q, ps.inTime(q, ps.emptyPool(), ps.now), false) != nil
	} else {
		fits = ps.capacity(q) >= q.Part(0).Nodes
	}
	if fits {
		q.FitsVersion = ps.slots.Version
	}
	return fits
}

// suits reports whether some part of a job could run on the slot if it were empty.
func (ps *pass) suits(q *index.Queue, sl *index.Slot) bool {
	return ps.matchesEmpty(q, sl) && !ps.shortOn(q, sl, sl.Total)
}

// matchesEmpty is suits, whatever is left of the limits that the slot would have the job take.
func (ps *pass) matchesEmpty(q *index.Queue, sl *index.Slot) bool {
	for i := range q.PartCount() {
		if sl.Kind != nil && ps.endsInTime(q, sl.Host, ps.now) && sl.Total.Covers(q.Part(i).Request) && ps.matcher.Judge(q.Set, i, sl, sl.Total).Matches {
			return true
		}
	}
	return false
}

// capacity counts the nodes that the pool could take, up to those of the job.
func (ps *pass) capacity(q *index.Queue) (nodes int) {
	s, part := q.Set, q.Part(0)
	for _, k := range ps.slots.Kinds {
		if !ps.endsInTime(q, k.Slots[0].Host, ps.now) {
			continue
		}
		each := k.Slots[0].Fits(k.Total, part.Request)
		for i := 0; each > 0 && i < len(k.Slots); i++ {
			sl, like := k.Slots[i], 1
			v := ps.matcher.Judge(s, 0, sl, k.Total)
			if !s.Reads(index.ReadsSlot) {
				like, i = len(k.Slots), len(k.Slots)
			}
			if v.Matches {
				nodes += like * min(fitsWith(sl, k.Total, v.GPUs(), part.Request), part.Nodes)
			}
			if nodes >= part.Nodes {
				return nodes
			}
		}
	}
	return nodes
}

func (ps *pass) emptyPool() (offers []offer) {
	for _, sl := range ps.slots.All() {
		if sl.Kind != nil {
			offers = append(offers, offer{sl, sl.Total, sl.Total, sl.AllGPUs})
		}
	}
	slices.SortFunc(offers, tighterOffer)
	return offers
}

// exclude takes a queue that is not feasible out of passes, unless its match
// depends on what a slot has free, and so might succeed on one that is not empty.
func (ps *pass) exclude(q *index.Queue) bool {
	s := q.Set
	switch {
	case s.Reads(index.ReadsRoom) && ps.coveredByAny(q.Request()):
		return false
	case s.Reads(index.ReadsClock):
		ps.backlog.Exclude(q, index.UntilNextSecond)
	case q.Nodes() > 1 || s.Reads(index.ReadsSlot):
		ps.backlog.Exclude(q, index.UntilNewSlot)
	default:
		ps.backlog.Exclude(q, index.UntilNewKind)
	}
	return true
}

func (ps *pass) coveredByAny(request events.Resources) bool {
	return slices.ContainsFunc(ps.slots.Kinds, func(k *index.Kind) bool { return k.Total.Covers(request) })
}
