package policy

import (
	"cmp"
	"math"
	"slices"

	"github.com/roost-sched/roost/events"
)

// offer is room on a slot.
type offer struct {
	slot *slot
	room events.Resources
	// seen is what the job's expressions see as free there.
	seen events.Resources
}

// lot is some nodes of one part of a job, on one slot.
type lot struct {
	slot        *slot
	part, nodes int
}

func (l lot) takes(e *entry) events.Resources {
	return times(l.slot.Takes(e.Parts[l.part].Request), l.nodes)
}

func tighterOffer(a, b offer) int { return cmp.Or(byFit(a.room, b.room), byName(a.slot, b.slot)) }

// place finds room for a job now, by its rank and then by best fit. It also
// reports whether a hold kept it from any.
func (ps *pass) place(e *entry, t term) (lots []lot, kept bool) {
	l := e.lane
	ranked := l.reads(func(p *profile) bool { return p.Rank != nil })
	request, wanted := e.request(), e.Parts[0].Nodes
	for _, part := range e.Parts[1:] {
		request, wanted = lesser(request, part.Request), math.MaxInt
	}
	offers := ps.offers[:0]
	ps.searched = 0
	ps.pool.withRoom(request, func(sl *slot) bool {
		ps.searched++
		matches, best := ps.appeal(e, sl)
		if !matches {
			return true
		}
		room := sl.free
		if sl.held != nil {
			room = sl.held.leaves(room, t)
			sl.held.hold.contested = true
			kept = kept || sl.fits(room, request) < sl.fits(sl.free, request)
		}
		if n := sl.fits(room, request); n > 0 {
			offers = append(offers, offer{sl, room, sl.free})
			if best {
				wanted -= n
			}
		}
		return wanted > 0
	})
	ps.offers = offers
	if ranked {
		if lots = ps.assign(e, offers, true); lots != nil || len(e.Parts) == 1 {
			return lots, kept
		}
	}
	return ps.assign(e, offers, false), kept
}

// appeal reports whether some part of the job matches the slot as it is, and
// whether the job is known to rank no other slot higher.
func (ps *pass) appeal(e *entry, sl *slot) (matches, best bool) {
	for part, p := range e.lane.profiles {
		if v := ps.matcher.judge(e.lane, part, sl, sl.free); v.matches {
			if p.Rank == nil {
				return true, true
			}
			top, known := ps.topRank[e.lane]
			return true, known && v.rank >= top
		}
	}
	return false, false
}

// assign puts each node of a job on the first offer that has room for it, or
// returns nil. A part that finds none goes first in another try, since the
// others may have taken the only slots that it can use.
func (ps *pass) assign(e *entry, offers []offer, byRank bool) []lot {
	const maxTries = 8
	if len(offers) == 0 {
		return nil
	}
	if len(e.Parts) == 1 {
		return ps.assignPart(nil, e, 0, offers, byRank)
	}
	order := make([]int, len(e.Parts))
	for i := range order {
		order[i] = i
	}
	for range min(maxTries, 2*len(order)) {
		lots, failed := ps.assignParts(e, order, slices.Clone(offers), byRank)
		if failed < 0 {
			slices.SortStableFunc(lots, func(a, b lot) int { return cmp.Compare(a.part, b.part) })
			return lots
		}
		if failed == 0 {
			break
		}
		order = slices.Concat(order[failed:failed+1], order[:failed], order[failed+1:])
	}
	return nil
}

func (ps *pass) assignParts(e *entry, order []int, offers []offer, byRank bool) (lots []lot, failed int) {
	for i, part := range order {
		if lots = ps.assignPart(lots, e, part, offers, byRank); lots == nil {
			return nil, i
		}
	}
	return lots, -1
}

// assignPart takes the room that it uses out of the offers.
func (ps *pass) assignPart(lots []lot, e *entry, part int, offers []offer, byRank bool) []lot {
	if byRank {
		ps.sortByRank(e, part, offers)
	}
	request, wanted := e.Parts[part].Request, e.Parts[part].Nodes
	for i := range offers {
		o := &offers[i]
		n := min(wanted, o.slot.fits(o.room, request))
		if n == 0 || !ps.matcher.judge(e.lane, part, o.slot, o.seen).matches {
			continue
		}
		lots = append(lots, lot{o.slot, part, n})
		o.room = o.room.Minus(times(o.slot.Takes(request), n))
		if wanted -= n; wanted == 0 {
			return lots
		}
	}
	return nil
}

func (ps *pass) sortByRank(e *entry, part int, offers []offer) {
	type rankedOffer struct {
		offer
		rank float64
	}
	ranked := make([]rankedOffer, len(offers))
	for i, o := range offers {
		ranked[i] = rankedOffer{o, ps.matcher.judge(e.lane, part, o.slot, o.seen).rank}
	}
	slices.SortStableFunc(ranked, func(a, b rankedOffer) int { return cmp.Compare(b.rank, a.rank) })
	for i := range ranked {
		offers[i] = ranked[i].offer
	}
	// Room only shrinks in a pass, so the lane's next job can stop at this rank.
	if l := e.lane; len(l.oldest) == 1 && !l.key.estimated {
		put(&ps.topRank, l, ranked[0].rank)
	}
}

// roomForLeast reports whether the smallest of a lane's jobs could fit but for holds.
func (ps *pass) roomForLeast(l *lane) bool {
	wanted := l.key.nodes
	ps.pool.withRoom(l.least, func(sl *slot) bool {
		if ps.matcher.judge(l, 0, sl, sl.free).matches {
			wanted -= sl.fits(sl.free, l.least)
		}
		return wanted > 0
	})
	return wanted <= 0
}
