package rules

import (
	"cmp"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// running returns the selected jobs that have processes and pass a test, or else a refusal.
func (tx *Tx) running(by Caller, a *JobAction, otherwise string, test func(*projection.Attempt) bool) (jobs []*projection.Job, _ error) {
	if err := cmp.Or(tx.authorize(by, a.Target), checkLength("reason", a.Reason, maxReason)); err != nil {
		return nil, err
	}
	refusal := "is not running"
	for j := range tx.State.Selected(a.Target) {
		if j.State != events.Running && j.State != events.Suspended || j.Returning() {
			continue
		}
		if test(j.Attempt) {
			jobs = append(jobs, j)
		} else if refusal = otherwise; j.Attempt.Stop != nil {
			refusal = "is being stopped"
		}
	}
	if len(jobs) == 0 {
		return nil, refuse(Conflict, "%s %s", describe(a.Target), refusal)
	}
	return jobs, nil
}

// vacate evicts jobs, which are queued again.
func (tx *Tx) vacate(by Caller, a *JobAction) (Result, error) {
	jobs, err := tx.running(by, a, "", func(attempt *projection.Attempt) bool {
		stop := attempt.Stop
		return stop == nil || a.Now && stop.Cause != events.CauseKilled && stop.Cause != events.CauseDone
	})
	for _, j := range jobs {
		tx.stop(by.actor(), j, projection.Stop{Cause: events.CauseEvicted, Reason: cmp.Or(a.Reason, "vacated by "+string(by.Name))})
		if a.Now {
			tx.emit(by.actor(), &events.JobVacating{Job: j.ID, Cause: events.CauseKilled})
		}
	}
	return Result{Count: len(jobs)}, err
}

func (tx *Tx) suspend(by Caller, a *JobAction) (Result, error) {
	cluster := tx.State.Cluster(a.Target.Cluster)
	byAdmin := cluster != nil && by.Role == events.RoleAdmin && by.Name != cluster.Owner
	// An admin's takes the place of one that the owner could undo.
	jobs, err := tx.running(by, a, "is suspended already", func(attempt *projection.Attempt) bool {
		return attempt.Stop == nil && (attempt.Pause == nil || byAdmin && !attempt.Pause.ByAdmin)
	})
	for _, j := range jobs {
		for _, node := range j.Attempt.Nodes {
			if node.Claim != nil && node.Claim.Host.Ad.Attributes[hostapi.SuspensionAttribute] != "true" {
				return Result{}, refuse(Invalid, "job %s runs on %s, whose agent must be upgraded before it can suspend a job on request", j.ID, node.Host)
			}
		}
	}
	for _, j := range jobs {
		tx.emit(by.actor(), &events.JobSuspending{Job: j.ID, Reason: cmp.Or(a.Reason, "suspended by "+string(by.Name)), ByAdmin: byAdmin})
	}
	return Result{Count: len(jobs)}, err
}

func (tx *Tx) resume(by Caller, a *JobAction) (result Result, _ error) {
	var barred *projection.Pause
	jobs, err := tx.running(by, a, "was not suspended by a user", func(attempt *projection.Attempt) bool {
		if attempt.Pause != nil && attempt.Pause.ByAdmin && by.Role != events.RoleAdmin {
			barred = attempt.Pause
			return false
		}
		return attempt.Pause != nil && attempt.Stop == nil
	})
	switch {
	case barred == nil:
	case err != nil:
		err = refuse(Forbidden, "an admin suspended %s, so only an admin can continue it: %s", describe(a.Target), barred.Reason)
	default:
		result.Warning = "the jobs that an admin suspended stay suspended: " + barred.Reason
	}
	for _, j := range jobs {
		tx.emit(by.actor(), &events.JobContinuing{Job: j.ID, Reason: a.Reason})
	}
	result.Count = len(jobs)
	return result, err
}
