package policy

import (
	"slices"
	"time"

	"github.com/roost-sched/roost/events"
)

// tighten bounds the wait of a job that backfill has made late, in two steps.
//
// Once it waits only for jobs that passed it, the hold is tight: brief jobs
// still get through, since the pool may take long to drain. Once it waits only
// for those, the hold is strict, and nothing more can delay it.
func (ps *pass) tighten(h *hold, slots []*slot) {
	if ps.isLate(h) {
		h.tight = ps.keptByLater(h, slots, h.stored.Since)
		h.strict = h.tight && ps.keptByLater(h, slots, latest(ps.lateAt(h.stored), h.stored.Since))
	}
}

// isLate reports whether a hold is due to be tightened.
func (ps *pass) isLate(h *hold) bool {
	return !h.strict && h.overdue && h.stored != nil && !ps.now.Before(ps.lateAt(h.stored))
}

func (ps *pass) lateAt(r *events.ReservationMade) time.Time {
	return r.Due.Add((graceSpreads * ps.state.RunTimes.Spread()).Duration())
}

// keptByLater reports whether jobs that began after some time have a limit that
// the hold's job is short of, or are all that keeps it from its slots. Those of a
// contender who has used less do not count: they went first by right.
func (ps *pass) keptByLater(h *hold, slots []*slot, after time.Time) bool {
	later := func(t term) bool {
		rival := ps.contenders[t.account]
		return t.began.After(after) && (h.shutOut || rival == nil || rival.debt >= h.entry.lane.user.debt)
	}
	for lim, amount := range ps.limitsOf(h.entry) {
		if amount > lim.left && slices.ContainsFunc(ps.loans(lim), func(l loan) bool { return later(l.term) }) {
			return true
		}
	}
	var some bool
	offers := ps.offersOnce(slots, func(t term) bool {
		gone := later(t)
		some = some || gone
		return gone
	})
	return some && ps.assign(h.entry, offers, false) != nil
}
