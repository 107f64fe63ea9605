package policy

import (
	"slices"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/match"
	"github.com/roost-sched/roost/services/internal/core/policy/index"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// fitsWith returns how many nodes of a request some room on a slot takes, if only some of its GPUs will do.
func fitsWith(sl *index.Slot, room events.Resources, gpus projection.GPUSet, request events.Resources) int {
	if request.GPUs > 0 {
		room = match.Narrow(sl.Slot, room, gpus)
	}
	return sl.Fits(room, request)
}

// gpusOfNodes deals the GPUs of some places out to their nodes. It returns nil if they have none.
func gpusOfNodes(q *index.Queue, places []placement) (sets []projection.GPUSet) {
	if !slices.ContainsFunc(places, func(p placement) bool { return p.gpus != 0 }) {
		return nil
	}
	for _, p := range places {
		for range p.nodes {
			own := p.gpus.First(q.Part(p.part).Request.GPUs)
			sets, p.gpus = append(sets, own), p.gpus&^own
		}
	}
	return sets
}

// gpusOnce returns the GPUs of [outlook.roomOnce].
func (o *outlook) gpusOnce(gone func(run) bool) projection.GPUSet {
	gpus := o.slot.AllGPUs
	for i := 0; i < len(o.releases) && gpus != 0; i++ {
		if back := &o.releases[i]; back.gpus != 0 && !gone(back.run) {
			gpus &^= back.gpus
		}
	}
	return gpus
}

// reserveGPUs names the GPUs of a place, for a job that not all will do for. For any other, their number is enough.
func (ps *pass) reserveGPUs(rs *reservedSlot, p placement) {
	r, sl := rs.reservation, p.slot
	if p.gpus == 0 || r.queue.Part(p.part).Profile.RequireGPUs == nil {
		return
	}
	usable := (p.gpus | ps.matcher.Judge(r.queue.Set, p.part, sl, sl.Total).GPUs()) &^ rs.gpus
	if r.preempts {
		// It gets whichever are given up.
		rs.gpus |= usable
		return
	}
	usable &= ps.outlook(sl).gpusOnce(endsBy(r.start))
	// As with slots, a strict reservation keeps what is free already, and another leaves that to other jobs.
	liked := usable &^ sl.RoomGPUs
	if r.strict {
		liked = usable & sl.RoomGPUs
	}
	first := liked.First(p.gpus.Len())
	rs.gpus |= first | (usable &^ first).First(p.gpus.Len()-first.Len())
}

// leavesGPUs returns those of the slot's free GPUs that a later job may take for a run.
func (rs *reservedSlot) leavesGPUs(later run) projection.GPUSet {
	if rs.gpus != 0 && (rs.reservation.strict || rs.reservation.outlastedBy(later)) {
		return rs.slot.RoomGPUs &^ rs.gpus
	}
	return rs.slot.RoomGPUs
}

// gpuVictims returns the claims that must go for a place to have GPUs of the kind that its job needs.
// taken has those of the job's earlier places, and gains these.
func (ev *eviction) gpuVictims(p placement, chosen map[*projection.Job]bool, taken map[*index.Slot]projection.GPUSet) (victims []victim) {
	sl := p.slot
	if p.gpus == 0 || ev.queue.Part(p.part).Profile.RequireGPUs == nil {
		return nil
	}
	usable := (p.gpus | ev.matcher.Judge(ev.queue.Set, p.part, sl, sl.Total).GPUs()) &^ taken[sl]
	free := ev.outlook(sl).gpusOnce(endsBy(ev.now))
	for _, c := range ev.evictable[sl] {
		if chosen[c.Job] || ev.evicted[c.Job] {
			free |= sl.GPUSetOf(c.GPUIDs)
		}
	}
	for _, c := range ev.evictable[sl] {
		held := sl.GPUSetOf(c.GPUIDs)
		if (free&usable).Len() >= p.gpus.Len() || held&usable&^free == 0 {
			continue
		}
		if free |= held; !chosen[c.Job] {
			chosen[c.Job], victims = true, append(victims, c)
		}
	}
	taken[sl] |= (free & usable).First(p.gpus.Len())
	return victims
}
