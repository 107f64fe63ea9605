package rules

import (
	"fmt"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// Review acts on a job's periodic expressions.
func (tx *Tx) Review(j *projection.Job) {
	spec, ad := j.Spec.Get(), j.Ad(tx.now, tx.State.Expressions)
	switch {
	case j.Returning(): // It has exited, so no limit on its run applies any more.
	case ad.Eval(spec.PeriodicRemove).IsTrue():
		reason := clip("periodic_remove is true: " + string(spec.PeriodicRemove))
		tx.emit(events.ActorController, &events.JobRemoved{JobRange: j.Range(), Reason: reason})
		tx.follow(j)
	case j.State != events.Held:
		if ad.Eval(spec.PeriodicHold).IsTrue() {
			tx.holdJob(j, policyHold(ad, "periodic_hold", spec.PeriodicHold, "PeriodicHold"))
		}
	// Only a user undoes a user's hold.
	case j.Hold.Code != events.HoldByUser && j.Attempt == nil && ad.Eval(spec.PeriodicRelease).IsTrue():
		reason := clip("periodic_release is true: " + string(spec.PeriodicRelease))
		released, _ := tx.released(j.Range(), reason, "")
		tx.emit(events.ActorController, released)
	}
	tx.holdFaulty()
}

// HoldOverdue holds the jobs that have outrun their allowed duration. It
// returns when the next one will have, or zero.
func (tx *Tx) HoldOverdue() time.Time {
	for j := tx.State.NextDeadline(); j != nil; j = tx.State.NextDeadline() {
		if j.Attempt.Deadline.After(tx.now) {
			return j.Attempt.Deadline
		}
		allowed := j.Attempt.Spec.Get().AllowedExecuteDuration.Duration()
		tx.holdJob(j, events.Hold{
			Code: events.HoldOverDuration, Reason: fmt.Sprintf("it ran longer than its allowed_execute_duration of %s", allowed),
		})
	}
	return time.Time{}
}
