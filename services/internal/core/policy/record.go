package policy

import (
	"maps"
	"slices"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/policy/index"
	"github.com/roost-sched/roost/services/internal/core/rules"
)

// A reservation in the log outlasts its expected start by leastTerm or more, and
// is made again when half of that is left.
const leastTerm = time.Minute

// record makes the log's reservations agree with the pass's. After a pass that
// was cut short, only those that have expired are known to be void.
func (ps *pass) record(whole bool) {
	kept := map[events.JobID]bool{}
	for i, r := range ps.made {
		kept[r.job] = ps.recordOne(r, i < ps.mustRecord)
	}
	for _, logged := range ps.state.Reservations() {
		j := ps.state.Job(logged.Job)
		switch {
		case j == nil || kept[logged.Job] || ps.fulfilled[logged.Job]:
		case !ps.options.Gangs && j.Queue != nil && j.Queue.Universe == events.Parallel:
			// It has its place again when the dedicated scheduler is back.
		case whole || !ps.now.Before(logged.Expires):
			ps.plan.Unreserve = append(ps.plan.Unreserve, logged.Job)
		default:
			ps.wakeBy(logged.Expires)
		}
	}
}

// recordOne reports whether the job has a reservation in the log after this plan.
func (ps *pass) recordOne(r *reservation, needed bool) bool {
	logged := r.logged
	lapsing := logged != nil && !ps.now.Before(renewal(logged))
	switch {
	case logged == nil && r.wantsSlots && (needed || r.queue.Nodes() > 1), lapsing, ps.isLate(r), logged != nil && ps.changedSort(r):
		ps.workOut(r)
	case logged == nil && !r.contested:
		return false
	}
	if r.workedOut {
		fresh := ps.eventOf(r)
		if len(fresh.Slots)+len(fresh.Limits) == 0 {
			return false
		}
		if logged == nil || lapsing || ps.outdated(logged, fresh) {
			logged, ps.plan.Reserve = fresh, append(ps.plan.Reserve, fresh)
		}
	}
	ps.wakeBy(renewal(logged))
	if r.contested {
		// An overrun then moves its start, which may let others pass.
		ps.wakeBy(r.start)
	}
	return true
}

// changedSort reports whether a reservation is on other sorts of thing than the log says.
func (ps *pass) changedSort(r *reservation) bool {
	for lim := range ps.limitsOf(r.queue) {
		if _, logged := r.logged.Limits[lim.name]; logged != (lim.reservation == r) {
			return true
		}
	}
	return r.wantsSlots != (len(r.logged.Slots) > 0)
}

func renewal(logged *events.ReservationMade) time.Time { return logged.Expires.Add(-leastTerm / 2) }

func (ps *pass) eventOf(r *reservation) *events.ReservationMade {
	e := &events.ReservationMade{
		Job: r.job, Start: r.start, Since: ps.now, Due: r.start, Strict: r.strict, Preempts: r.preempts,
		Expires: r.start.Add(max(leastTerm, ps.horizons(patienceHorizons))),
	}
	if r.logged != nil {
		e.Since, e.Due = r.logged.Since, earliest(e.Due, r.logged.Due)
	}
	slices.SortFunc(r.slots, func(a, b *reservedSlot) int { return index.ByName(a.slot, b.slot) })
	for _, rs := range r.slots {
		e.Slots = append(e.Slots, events.ReservedSlot{Host: rs.slot.Host.Name, Slot: rs.slot.Number, Resources: rs.amount})
	}
	for lim, amount := range ps.limitsOf(r.queue) {
		if lim.reservation == r {
			put(&e.Limits, lim.name, amount.Amount())
		}
	}
	return e
}

// outdated reports whether the log's reservation would now mislead. Each pass
// works its own out afresh, so small drifts are not worth an event.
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
		if !had[rules.Placement{Host: reserved.Host, Slot: reserved.Slot}] {
			moved++
		}
	}
	return 2*moved > len(fresh.Slots)
}

func slotsOf(e *events.ReservationMade) map[rules.Placement]bool {
	slots := make(map[rules.Placement]bool, len(e.Slots))
	for _, reserved := range e.Slots {
		slots[rules.Placement{Host: reserved.Host, Slot: reserved.Slot}] = true
	}
	return slots
}
