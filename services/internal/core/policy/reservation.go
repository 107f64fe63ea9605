package policy

import (
	"maps"
	"slices"
	"time"

	"github.com/roost-sched/roost/events"
)

// A reservation outlasts its expected start by leastTerm or more, and is made
// again when half of that is left.
const leastTerm = time.Minute

// record makes the log's reservations agree with the pass's holds. After a pass
// that was cut short, only those that have expired are known to be void.
func (ps *pass) record(whole bool) {
	kept := map[events.JobID]bool{}
	for _, h := range ps.holds {
		kept[h.job] = ps.recordHold(h)
	}
	for _, r := range ps.state.Reservations() {
		j := ps.state.Job(r.Job)
		if j == nil || kept[r.Job] || ps.reserved[r.Job] {
			continue
		}
		gang := j.Queue != nil && j.Queue.Universe == events.Parallel
		switch {
		case gang && !ps.options.Gangs:
		case whole || !ps.now.Before(r.Expires):
			half := ps.half(gang)
			half.Unreserve = append(half.Unreserve, r.Job)
		default:
			ps.wakeBy(r.Expires)
		}
	}
}

// recordHold reports whether the job has a reservation after this plan.
func (ps *pass) recordHold(h *hold) bool {
	r := h.stored
	lapsing := r != nil && !ps.now.Before(renewal(r))
	if r == nil && h.wantsSlots && h.entry.Nodes() > 1 || lapsing || ps.isLate(h) || r != nil && ps.holdsOther(h, r) {
		ps.workOut(h)
	} else if r == nil && !h.contested {
		return false
	}
	if h.workedOut {
		fresh := ps.reservationOf(h)
		if len(fresh.Slots)+len(fresh.Limits) == 0 {
			return false
		}
		if r == nil || lapsing || ps.outdated(r, fresh) {
			half := ps.half(h.entry.lane.gang())
			r, half.Reserve = fresh, append(half.Reserve, fresh)
		}
	}
	ps.wakeBy(renewal(r))
	if h.contested {
		// An overrun then moves its start, which may let others pass.
		ps.wakeBy(h.start)
	}
	return true
}

// holdsOther reports whether a hold is on other sorts of thing than its reservation.
func (ps *pass) holdsOther(h *hold, r *events.ReservationMade) bool {
	for lim := range ps.limitsOf(h.entry) {
		if _, reserved := r.Limits[lim.name]; reserved != (lim.hold == h) {
			return true
		}
	}
	return h.wantsSlots != (len(r.Slots) > 0)
}

func renewal(r *events.ReservationMade) time.Time { return r.Expires.Add(-leastTerm / 2) }

func (ps *pass) reservationOf(h *hold) *events.ReservationMade {
	r := &events.ReservationMade{
		Job: h.job, Start: h.start, Since: ps.now, Due: h.start, Strict: h.strict, Preempts: h.preempts,
		Expires: h.start.Add(max(leastTerm, ps.horizons(patienceHorizons))),
	}
	if h.stored != nil {
		r.Since = h.stored.Since
		if h.stored.Due.Before(r.Due) {
			r.Due = h.stored.Due
		}
	}
	slices.SortFunc(h.slots, func(a, b *heldSlot) int { return byName(a.slot, b.slot) })
	for _, hs := range h.slots {
		r.Slots = append(r.Slots, events.ReservedSlot{Host: hs.slot.Host.Name, Slot: hs.slot.Number, Resources: hs.amount})
	}
	for lim, amount := range ps.limitsOf(h.entry) {
		if lim.hold == h {
			put(&r.Limits, lim.name, amount.Amount())
		}
	}
	return r
}

// outdated reports whether a reservation would now mislead. Each pass works its
// hold out afresh, so small drifts are not worth an event.
func (ps *pass) outdated(old, fresh *events.ReservationMade) bool {
	if old.Strict != fresh.Strict || old.Preempts != fresh.Preempts ||
		!maps.Equal(old.Limits, fresh.Limits) || (len(old.Slots) == 0) != (len(fresh.Slots) == 0) {
		return true
	}
	wait := latest(old.Start, fresh.Start).Sub(ps.now)
	if old.Start.Sub(fresh.Start).Abs() > max(wait/2, time.Second) {
		return true
	}
	had := slotsOf(old)
	var moved int
	for _, reserved := range fresh.Slots {
		if !had[events.ReservedSlot{Host: reserved.Host, Slot: reserved.Slot}] {
			moved++
		}
	}
	return 2*moved > len(fresh.Slots)
}

// slotsOf returns a reservation's slots, without their resources.
func slotsOf(r *events.ReservationMade) map[events.ReservedSlot]bool {
	slots := make(map[events.ReservedSlot]bool, len(r.Slots))
	for _, reserved := range r.Slots {
		slots[events.ReservedSlot{Host: reserved.Host, Slot: reserved.Slot}] = true
	}
	return slots
}
