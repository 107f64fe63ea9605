package policy

import (
	"slices"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/rules"
)

// keeper returns the hold that keeps a job from what is free for it, and the
// limit if that is what it holds. recalled has the holds of the log's reservations.
//
// Holds divide the pool in the order of their turns, and the log has neither
// that order nor the holds that are in nobody's way. Unless it shows the answer
// all the same, this takes a whole pass, which costs as much as there are queues.
func (in *Inspector) keeper(recalled *pass, q *projection.Queue, id events.JobID) (*Booking, events.LimitName) {
	if len(recalled.holds) == 0 {
		return nil, ""
	}
	if b, limit := recalled.firstInTheWay(q, id, (*hold).asStored); b != nil {
		return b, limit
	}
	ps := in.wholePass()
	if slices.ContainsFunc(ps.half(q.Universe == events.Parallel).Starts, func(s rules.Start) bool { return s.Job == id }) {
		return nil, ""
	}
	return ps.firstInTheWay(q, id, func(h *hold) bool { return h.contested })
}

// asStored reports whether the hold is on no slot but those of its reservation.
func (h *hold) asStored() bool {
	stored := slotsOf(h.stored)
	return !slices.ContainsFunc(h.slots, func(hs *heldSlot) bool {
		return !stored[events.ReservedSlot{Host: hs.slot.Host.Name, Slot: hs.slot.Number}]
	})
}

// firstInTheWay looks among the other jobs' holds that pass a test.
func (ps *pass) firstInTheWay(q *projection.Queue, id events.JobID, test func(*hold) bool) (*Booking, events.LimitName) {
	e := ps.entryOf(q, id)
	t := ps.termOf(e)
	for _, h := range ps.holds {
		if h.job == id || !test(h) {
			continue
		}
		for lim, amount := range ps.limitsOf(e) {
			if lim.hold == h && lim.denies(amount, t) {
				return ps.booking(h), lim.name
			}
		}
		if slices.ContainsFunc(h.slots, func(hs *heldSlot) bool { return ps.denies(hs, e, t) }) {
			return ps.booking(h), ""
		}
	}
	return nil, ""
}

// wholePass returns a finished pass of a planner of its own, whose holds stay in place.
func (in *Inspector) wholePass() *pass {
	const maxStarts = 256
	if in.whole != nil {
		return in.whole
	}
	// The first learns which jobs can never run, and so claim no share.
	p := NewPlanner()
	for range 2 {
		p.catchUp(in.planner.state, in.now)
		in.whole = p.newPass(in.now, Options{Gangs: true, MaxStarts: maxStarts})
		in.whole.run()
	}
	return in.whole
}

// denies reports whether a held slot has room for nodes of a job that may not use it.
func (ps *pass) denies(hs *heldSlot, e *entry, t term) bool {
	sl := hs.slot
	for i, part := range e.Parts {
		if sl.fits(hs.leaves(sl.free, t), part.Request) < sl.fits(sl.free, part.Request) && ps.matcher.judge(e.lane, i, sl, sl.free).matches {
			return true
		}
	}
	return false
}
