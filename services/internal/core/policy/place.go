package policy

import (
	"cmp"
	"math"
	"slices"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/policy/index"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// offer is room on a slot.
type offer struct {
	slot *index.Slot
	room events.Resources
	// seen is what the job's expressions see as free there.
	seen events.Resources
	gpus projection.GPUSet
}

// placement is some nodes of one part of a job, on one slot.
type placement struct {
	slot        *index.Slot
	part, nodes int
	gpus        projection.GPUSet
}

func (p placement) takes(q *index.Queue) events.Resources {
	return p.slot.Takes(q.Part(p.part).Request).Times(p.nodes)
}

// search is what a pass keeps from its searches for room.
type search struct {
	// searched counts the slots that the last one looked at.
	searched int
	// topRank has the highest rank that a queue's jobs can still find.
	topRank map[*index.Queue]float64
}

func tighterOffer(a, b offer) int {
	return cmp.Or(a.room.CompareRoom(&b.room), index.ByName(a.slot, b.slot))
}

// place finds room for a job now, by its rank and then by best fit. It also
// reports whether a reservation or a maintenance window kept it from any.
func (ps *pass) place(q *index.Queue, r run) (places []placement, reserved bool) {
	ranked := q.Any(func(part projection.Part) bool { return part.Profile.Rank != nil })
	request, wanted := q.Request(), q.Part(0).Nodes
	for n := 1; n < q.PartCount(); n++ {
		part := q.Part(n)
		request, wanted = request.Min(part.Request), math.MaxInt
	}
	if q.OneGroup {
		wanted = math.MaxInt
	}
	offers := ps.offers[:0]
	ps.searched = 0
	// unreserved counts the nodes that would fit if nothing were reserved.
	unreserved, nodes := 0, q.Nodes()
	ps.slots.WithRoom(request, func(sl *index.Slot) bool {
		ps.searched++
		suitable, best := ps.appeal(q, sl)
		if suitable == 0 || ps.shortOn(q, sl, sl.Room) {
			return true
		}
		if !ps.endsInTime(q, sl.Host, ps.now) {
			reserved = true
			return true
		}
		room, gpus := sl.Room, sl.RoomGPUs
		n := fitsWith(sl, room, gpus&suitable, request)
		unreserved += min(n, nodes)
		if rs := ps.reserved[sl]; rs != nil {
			room, gpus, rs.reservation.contested = rs.leaves(room, r), rs.leavesGPUs(r), true
			left := fitsWith(sl, room, gpus&suitable, request)
			n, reserved = left, reserved || left < n || q.PartCount() > 1 && gpus != sl.RoomGPUs
		}
		if n > 0 {
			offers = append(offers, offer{sl, room, sl.Room, gpus})
			if best {
				wanted -= n
			}
		}
		return wanted > 0
	})
	ps.offers = offers
	ps.keptIdle = ps.keptIdle || reserved && wanted > 0 && unreserved >= nodes
	if ranked {
		places = ps.assign(q, offers, true)
	}
	if !ranked || places == nil && q.PartCount() > 1 {
		places = ps.assign(q, offers, false)
	}
	if q.LimitsByHost && places != nil {
		ps.settleLimits(q, places)
	}
	return places, reserved
}

// appeal returns the GPUs that may suit the job, which are none unless some part of it
// matches the slot as it is. It reports whether the job is known to rank no other slot higher.
func (ps *pass) appeal(q *index.Queue, sl *index.Slot) (suitable projection.GPUSet, best bool) {
	for part := range q.PartCount() {
		if v := ps.matcher.Judge(q.Set, part, sl, sl.Room); v.Matches {
			if suitable = v.GPUs(); q.PartCount() > 1 {
				suitable = projection.AnyGPU
			}
			if q.Part(part).Profile.Rank == nil {
				return suitable, true
			}
			top, known := ps.topRank[q]
			return suitable, known && v.Rank >= top
		}
	}
	return 0, false
}

// assign puts each node of a job on the first offer that has room for it, or returns nil.
func (ps *pass) assign(q *index.Queue, offers []offer, byRank bool) []placement {
	switch {
	case len(offers) == 0:
		return nil
	case q.OneGroup:
		return ps.assignInOneGroup(q, offers, byRank)
	}
	return ps.assignAnywhere(q, offers, byRank)
}

// assignAnywhere has a part that finds no room go first in another try, since the
// others may have taken the only slots that it can use.
func (ps *pass) assignAnywhere(q *index.Queue, offers []offer, byRank bool) []placement {
	const maxTries = 8
	if q.PartCount() == 1 {
		return ps.assignPart(nil, q, 0, offers, byRank)
	}
	order := make([]int, q.PartCount())
	for i := range order {
		order[i] = i
	}
	for range min(maxTries, 2*len(order)) {
		places, failed := ps.assignParts(q, order, slices.Clone(offers), byRank)
		if failed < 0 {
			slices.SortStableFunc(places, func(a, b placement) int { return cmp.Compare(a.part, b.part) })
			return places
		}
		if failed == 0 {
			break
		}
		order = slices.Concat(order[failed:failed+1], order[:failed], order[failed+1:])
	}
	return nil
}

func (ps *pass) assignParts(q *index.Queue, order []int, offers []offer, byRank bool) (places []placement, failed int) {
	for i, part := range order {
		if places = ps.assignPart(places, q, part, offers, byRank); places == nil {
			return nil, i
		}
	}
	return places, -1
}

// assignPart takes the room that it uses out of the offers.
func (ps *pass) assignPart(places []placement, q *index.Queue, part int, offers []offer, byRank bool) []placement {
	if byRank {
		ps.sortByRank(q, part, offers)
	}
	request, wanted := q.Part(part).Request, q.Part(part).Nodes
	for i := range offers {
		o := &offers[i]
		n := min(wanted, o.slot.Fits(o.room, request))
		if n == 0 {
			continue
		}
		v := ps.matcher.Judge(q.Set, part, o.slot, o.seen)
		gpus := o.gpus & v.GPUs()
		if request.GPUs > 0 && o.slot.ChoosesGPUs() {
			n = min(n, gpus.Len()/request.GPUs)
		}
		if n == 0 || !v.Matches {
			continue
		}
		gpus = gpus.First(n * request.GPUs)
		places = append(places, placement{o.slot, part, n, gpus})
		o.room, o.gpus = o.room.Minus(o.slot.Takes(request).Times(n)), o.gpus&^gpus
		if wanted -= n; wanted == 0 {
			return places
		}
	}
	return nil
}

func (ps *pass) sortByRank(q *index.Queue, part int, offers []offer) {
	type rankedOffer struct {
		offer
		rank float64
	}
	ranked := make([]rankedOffer, len(offers))
	for i, o := range offers {
		ranked[i] = rankedOffer{o, ps.matcher.Judge(q.Set, part, o.slot, o.seen).Rank}
	}
	slices.SortStableFunc(ranked, func(a, b rankedOffer) int { return cmp.Compare(b.rank, a.rank) })
	for i := range ranked {
		offers[i] = ranked[i].offer
	}
	// Room only shrinks in a pass, so the queue's next job can stop at this rank.
	if q.PartCount() == 1 {
		put(&ps.topRank, q, ranked[0].rank)
	}
}

// roomForLeast reports whether the smallest of the jobs in a queue's set could fit but for reservations.
func (ps *pass) roomForLeast(q *index.Queue) bool {
	s, wanted := q.Set, q.Nodes()
	ps.slots.WithRoom(s.Least, func(sl *index.Slot) bool {
		if v := ps.matcher.Judge(s, 0, sl, sl.Room); v.Matches {
			wanted -= fitsWith(sl, sl.Room, sl.RoomGPUs&v.GPUs(), s.Least)
		}
		return wanted > 0
	})
	return wanted <= 0
}
