package policy

import (
	"slices"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/policy/index"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// reservedSlot is a reservation's part of a slot.
type reservedSlot struct {
	reservation *reservation
	slot        *index.Slot
	amount      events.Resources
	// spare is for jobs that will still run when the reserved job starts, and
	// passable for all that pass a strict reservation.
	spare, passable events.Resources
	// gpus are kept for a job that not all will do for.
	gpus projection.GPUSet
}

// leaves returns how much of some room a later job may take for a run.
func (rs *reservedSlot) leaves(room events.Resources, later run) events.Resources {
	if rs.reservation.outlastedBy(later) {
		room = room.Min(rs.spare)
	}
	if rs.reservation.strict {
		room = room.Min(rs.passable)
	}
	return room
}

func (rs *reservedSlot) take(amount events.Resources, later run) {
	rs.passable = rs.passable.Minus(amount)
	if rs.reservation.outlastedBy(later) {
		rs.spare = rs.spare.Minus(amount)
	}
}

// outlastedBy reports whether a waiting job must be taken to run beyond the reservation's start.
func (r *reservation) outlastedBy(later run) bool {
	return later.end.After(r.start) || r.tight && !later.brief
}

// passedBy reports whether a job began while this one had its reservation.
func (r *reservation) passedBy(other run) bool {
	return r.logged != nil && other.began.After(r.logged.Since)
}

// tighten bounds the wait of a job that backfill has made late, in two steps.
//
// Once it waits only for jobs that passed it, the reservation is tight: brief
// jobs still get through, since the pool may take long to drain. Once it waits
// only for those, it is strict, and nothing more can delay it.
func (ps *pass) tighten(r *reservation, slots []*index.Slot) {
	if ps.isLate(r) {
		r.tight = ps.keptByLater(r, slots, r.logged.Since)
		r.strict = r.tight && ps.keptByLater(r, slots, latest(ps.lateAt(r.logged), r.logged.Since))
	}
}

// isLate reports whether a reservation is due to be tightened.
func (ps *pass) isLate(r *reservation) bool {
	return !r.strict && r.overdue && r.logged != nil && ps.reached(ps.lateAt(r.logged))
}

func (ps *pass) lateAt(logged *events.ReservationMade) time.Time {
	return logged.Due.Add((graceSpreads * ps.state.RunTimes.Spread()).Duration())
}

// goesFirstByRight reports whether the account is a contender that has used less
// than another, or is in a waiting group that has used less of its quota.
func (a *account) goesFirstByRight(other *account) bool {
	if a.group == other.group {
		return a.contender && a.debt < other.debt
	}
	own, theirs := siblings(a.group, other.group)
	return own.waiting > 0 && own.debt() < theirs.debt()
}

// keptByLater reports whether jobs that began after some time have a limit that
// the reserved job is short of, or are all that keeps it from its slots. Those that
// went first by right do not count.
func (ps *pass) keptByLater(r *reservation, slots []*index.Slot, after time.Time) bool {
	own := ps.account(r.queue.Account)
	later := func(other run) bool {
		return other.began.After(after) && (r.shutOut || !ps.account(other.account).goesFirstByRight(own))
	}
	for lim, amount := range ps.limitsOf(r.queue) {
		if amount > lim.left && slices.ContainsFunc(ps.usesOf(lim), func(use limitUse) bool { return later(use.run) }) {
			return true
		}
	}
	var some bool
	offers := offersOnce(ps.outlooks(slots), func(other run) bool {
		gone := later(other)
		some = some || gone
		return gone
	})
	return some && ps.assign(r.queue, offers, false) != nil
}
