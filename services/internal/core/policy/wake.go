package policy

import (
	"time"

	"github.com/roost-sched/roost/events"
)

// idling is what a pass knows of how long its plan stands. That matters only while
// a reservation keeps a job from free room: whatever moves the reservation, or
// gives it to another job, may then let that job start.
type idling struct {
	// keptIdle says that some job would fit but for reservations.
	keptIdle bool
	// reorders is when time alone next changes a job's place in the order, or zero.
	reorders time.Time
}

// reached reports whether a time has come at which the order changes, and else notes it.
func (ps *pass) reached(at time.Time) bool {
	if ps.now.Before(at) {
		ps.reorders = earliest(ps.reorders, at)
		return false
	}
	return true
}

// wakeForIdleRoom asks for a pass at the next moment that could end an idling.
func (ps *pass) wakeForIdleRoom() {
	if !ps.keptIdle {
		return
	}
	ps.wakeBy(ps.reorders)
	if step := ps.shareStep(); len(ps.backlog.Accounts()) > 1 && ps.policy == events.PolicyDefault {
		ps.wakeBy(ps.now.Truncate(step).Add(step))
	}
	for _, r := range ps.made {
		for _, rs := range r.slots {
			for _, back := range ps.outlook(rs.slot).releases {
				ps.wakeBy(back.overruns(r.start))
			}
		}
	}
}

// shareStep is how often past use is reckoned anew while no event comes.
func (ps *pass) shareStep() time.Duration { return max(ps.horizons(shareStepHorizons), time.Second) }

// overruns returns when a run that goes on is no longer expected to end by some
// time, or zero if it is not expected to now. See [pass.runSoFar].
func (r run) overruns(by time.Time) time.Time {
	length := r.end.Sub(r.began)
	if r.end.After(by) || length <= 0 {
		return time.Time{}
	}
	for length <= by.Sub(r.began)/2 {
		length *= 2
	}
	return r.began.Add(length)
}
