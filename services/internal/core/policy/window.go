package policy

import (
	"slices"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/policy/index"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// endsInTime reports whether a job that starts at some time should end before the
// host's maintenance window, if it has one.
func (ps *pass) endsInTime(q *index.Queue, h *projection.Host, start time.Time) bool {
	return h.Window == nil || ps.ignoreWindows || !start.Add(ps.longestRun(q)).After(h.Window.At)
}

// longestRun counts doubt against the job: past runs say too little of one that
// has no estimate for it to start in the last hour.
func (ps *pass) longestRun(q *index.Queue) time.Duration {
	if q.Estimate > 0 {
		return q.Estimate.Duration()
	}
	return max(ps.predict(q.Account, q.Set.Width).Most, events.Seconds(unknownRunTime)).Duration()
}

// inTime leaves out the offers of hosts whose windows are too near for a start at some time.
func (ps *pass) inTime(q *index.Queue, offers []offer, start time.Time) []offer {
	if ps.slots.Closing == 0 {
		return offers
	}
	return slices.DeleteFunc(offers, func(o offer) bool { return !ps.endsInTime(q, o.slot.Host, start) })
}

// closingHost returns a host whose window keeps a job from starting now, or from
// ever fitting before it, or nil.
func (ps *pass) closingHost(q *index.Queue, feasible bool) *projection.Host {
	if ps.slots.Closing == 0 {
		return nil
	}
	ps.ignoreWindows = true
	var slots []*index.Slot
	places, _ := ps.place(q, ps.runOf(q))
	for _, p := range places {
		slots = append(slots, p.slot)
	}
	if places == nil && !feasible && ps.feasible(q) {
		slots = slices.DeleteFunc(slices.Clone(ps.slots.All()), func(sl *index.Slot) bool { return !ps.suits(q, sl) })
	}
	ps.ignoreWindows = false
	for _, sl := range slots {
		if !ps.endsInTime(q, sl.Host, ps.now) {
			return sl.Host
		}
	}
	return nil
}
