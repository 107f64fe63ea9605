package policy

import (
	"slices"

	"github.com/roost-sched/roost/events"
)

// feasible reports whether the entry's jobs would fit if nothing ran.
func (ps *pass) feasible(e *entry) bool {
	if e.feasible == ps.pool.shape && !e.lane.reads(readsClock) {
		return true
	}
	var fits bool
	if len(e.Parts) > 1 {
		fits = ps.assign(e, ps.emptyPool(), false) != nil
	} else {
		fits = ps.capacity(e) >= e.Parts[0].Nodes
	}
	if fits {
		e.feasible = ps.pool.shape
	}
	return fits
}

// capacity counts the nodes that the pool could take, up to those of the job.
func (ps *pass) capacity(e *entry) (nodes int) {
	l, part := e.lane, e.Parts[0]
	for _, k := range ps.pool.kindList {
		each := k.slots[0].fits(k.total, part.Request)
		for i := 0; each > 0 && i < len(k.slots); i++ {
			like := 1
			matches := ps.matcher.judge(l, 0, k.slots[i], k.total).matches
			if !l.profiles[0].readsSlot {
				like, i = len(k.slots), len(k.slots)
			}
			if matches {
				nodes += like * min(each, part.Nodes)
			}
			if nodes >= part.Nodes {
				return nodes
			}
		}
	}
	return nodes
}

func (ps *pass) emptyPool() (offers []offer) {
	for _, sl := range ps.pool.byName() {
		if sl.kind != nil {
			offers = append(offers, offer{sl, sl.Total, sl.Total})
		}
	}
	slices.SortFunc(offers, tighterOffer)
	return offers
}

// setAside bars an entry that is not feasible, unless its match depends on what
// a slot has free and so might hold on one that is not empty.
func (ps *pass) setAside(e *entry) bool {
	l := e.lane
	switch {
	case l.reads(readsFree) && ps.coveredByAny(e.request()):
		return false
	case l.reads(readsClock):
		ps.backlog.bar(e, barClock)
	case e.Nodes() > 1 || l.reads(readsSlot):
		ps.backlog.bar(e, barNewSlot)
	default:
		ps.backlog.bar(e, barNewKind)
	}
	return true
}

func (ps *pass) coveredByAny(request events.Resources) bool {
	return slices.ContainsFunc(ps.pool.kindList, func(k *kind) bool { return k.total.Covers(request) })
}
