package rules

import (
	"fmt"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// Review acts on the pool's periodic expressions, and then on the job's.
func (tx *Tx) Review(j *projection.Job) {
	if j.Returning() || !live(j) {
		return // It has exited or is removed, so no limit on its run applies any more.
	}
	measured := j.Measured(tx.Meter)
	ad := measured.Ad(tx.now, tx.State.Expressions)
	if tx.reviewForPool(j, ad) {
		tx.holdFaulty()
		return
	}
	spec := ad.Spec()
	switch evidence, remove := ad.Decides(spec.PeriodicRemove); {
	case remove:
		reason := clip("periodic_remove is true: " + string(spec.PeriodicRemove) + evidence.Text)
		tx.emit(events.ActorController, &events.JobRemoved{JobRange: j.Range(), Reason: reason, Usage: evidence.Usage})
		tx.follow(j)
	// To be held again at once would undo its backoff.
	case j.State == events.Idle && j.Setbacks().RetryAt.After(tx.now):
	case j.State != events.Held:
		if evidence, holds := ad.Decides(spec.PeriodicHold); holds {
			hold := policyHold(ad, "periodic_hold", spec.PeriodicHold+events.Expression(evidence.Text), "PeriodicHold")
			hold.Reason = clip(hold.Reason)
			tx.emit(events.ActorController, &events.JobHeld{JobRange: j.Range(), Hold: hold, Usage: evidence.Usage})
			tx.follow(j)
		} else if j.State != events.Idle {
			if evidence, vacates := ad.Decides(spec.PeriodicVacate); vacates {
				reason := clip("periodic_vacate is true: " + string(spec.PeriodicVacate) + evidence.Text)
				tx.stop(events.ActorController, j, projection.Stop{Cause: events.CauseEvicted, Reason: reason})
			}
		}
	// Only a user undoes a user's hold.
	case j.Hold.Code != events.HoldByUser && j.Attempt == nil && ad.Eval(spec.PeriodicRelease).IsTrue():
		reason := clip("periodic_release is true: " + string(spec.PeriodicRelease))
		released, _ := tx.released(j.Range(), reason, "")
		tx.emit(events.ActorController, released)
		tx.backOff(released.JobRange)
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
