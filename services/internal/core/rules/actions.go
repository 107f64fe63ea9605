package rules

import (
	"cmp"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// JobAction holds, releases or removes a job or a cluster.
type JobAction struct {
	Target events.Target `json:"target"`
	Reason string        `json:"reason,omitempty"`
	// Subcode goes with a hold.
	Subcode int `json:"subcode,omitempty"`
	// Inputs goes with a release: the manifest of the jobs' input files, uploaded anew.
	Inputs events.Digest `json:"inputs,omitempty"`
	// Now has a hold or a removal kill the jobs at once, also those that an earlier one is stopping.
	Now bool `json:"now,omitempty"`
}

func live(j *projection.Job) bool { return !j.State.Finished() }

func (tx *Tx) hold(by Caller, a *JobAction) (Result, error) {
	hold := events.Hold{Code: events.HoldByUser, Subcode: a.Subcode, Reason: cmp.Or(a.Reason, "held by "+string(by.Name))}
	if cluster := tx.State.Cluster(a.Target.Cluster); cluster != nil {
		hold.ByAdmin = by.Role == events.RoleAdmin && by.Name != cluster.Owner
	}
	// An admin's hold takes the place of one that the owner could undo.
	weaker := func(j *projection.Job) bool { return j.State != events.Held || hold.ByAdmin && !j.Hold.ByAdmin }
	otherwise := "is held already"
	if j := tx.State.Job(a.Target.JobID()); j != nil && j.Returning() {
		otherwise = "has exited, and waits only for its outputs"
	}
	return tx.act(by, a, otherwise,
		func(j *projection.Job) bool { return live(j) && weaker(j) && tx.holdable(j) },
		func(jobs events.JobRange) events.Data { return &events.JobHeld{JobRange: jobs, Hold: hold} })
}

func (tx *Tx) release(by Caller, a *JobAction) (Result, error) {
	if a.Now {
		return Result{}, invalid("now", "is for a hold or a removal")
	}
	if err := cmp.Or(tx.mayWrite(by), checkLength("inputs", string(a.Inputs), maxReason)); err != nil {
		return Result{}, err
	}
	var stale bool
	var barred *events.Hold
	releasable := func(j *projection.Job) bool {
		if j.State == events.Held && j.Hold.ByAdmin && by.Role != events.RoleAdmin {
			barred = j.Hold
			return false
		}
		return j.State == events.Held
	}
	result, err := tx.act(by, a, "is not held", releasable,
		func(jobs events.JobRange) events.Data {
			released, keepsInputs := tx.released(jobs, a.Reason, a.Inputs)
			stale = stale || keepsInputs
			return released
		})
	switch {
	case barred == nil:
	case err != nil:
		err = refuse(Forbidden, "an admin held %s, so only an admin can release it: %s", describe(a.Target), barred.Reason)
	default:
		result.Warning = "the jobs that an admin held stay held: " + barred.Reason
	}
	result.StaleInputs = stale
	return result, err
}

func (tx *Tx) removeJobs(by Caller, a *JobAction) (Result, error) {
	reason := cmp.Or(a.Reason, "removed by "+string(by.Name))
	return tx.act(by, a, "has finished", live,
		func(jobs events.JobRange) events.Data { return &events.JobRemoved{JobRange: jobs, Reason: reason} })
}

func (tx *Tx) dismiss(by Caller, ranges []events.JobRange) (result Result) {
	for _, jobs := range ranges {
		tx.emit(by.actor(), &events.JobDismissed{JobRange: jobs})
		result.Count += jobs.Count
	}
	return result
}

// act emits an event for each run of the selected jobs that it applies to.
func (tx *Tx) act(by Caller, a *JobAction, otherwise string,
	applies func(*projection.Job) bool, event func(events.JobRange) events.Data,
) (Result, error) {
	if err := cmp.Or(tx.authorize(by, a.Target), checkLength("reason", a.Reason, maxReason)); err != nil {
		return Result{}, err
	}
	var matched []*projection.Job
	ranges := tx.ranges(a.Target, func(j *projection.Job) bool {
		if j.Attempt != nil && applies(j) {
			matched = append(matched, j)
		}
		return applies(j)
	})
	var result Result
	if a.Now {
		for j := range tx.State.Selected(a.Target) {
			if j.Attempt != nil && !applies(j) {
				matched = append(matched, j)
				result.Count++
			}
		}
	}
	if len(ranges)+result.Count == 0 {
		return Result{}, refuse(Conflict, "%s %s", describe(a.Target), otherwise)
	}
	for _, jobs := range ranges {
		tx.emit(by.actor(), event(jobs))
		result.Count += jobs.Count
	}
	for _, j := range matched {
		if tx.follow(j); a.Now && j.Attempt != nil && j.Attempt.Stop != nil && j.Attempt.Stop.Cause != events.CauseKilled {
			tx.emit(by.actor(), &events.JobVacating{Job: j.ID, Cause: events.CauseKilled})
		}
	}
	return result, nil
}

func (tx *Tx) authorize(by Caller, target events.Target) error {
	cluster := tx.State.Cluster(target.Cluster)
	switch {
	case target.Cluster > tx.State.LastCluster || cluster != nil && target.Proc >= cluster.Total:
		return refuse(NotFound, "there is no %s", describe(target))
	case cluster != nil && by.Role != events.RoleAdmin && (by.Role != events.RoleUser || by.Name != cluster.Owner):
		return refuse(Forbidden, "%s belongs to %s", describe(target), cluster.Owner)
	case cluster == nil || target.Single() && tx.State.Job(target.JobID()) == nil:
		return refuse(Conflict, "%s has finished", describe(target))
	}
	return nil
}

// ranges returns the selected jobs that pass a test, as few ranges as can be.
func (tx *Tx) ranges(target events.Target, test func(*projection.Job) bool) []events.JobRange {
	var ranges []events.JobRange
	for j := range tx.State.Selected(target) {
		if test(j) {
			ranges = events.AppendRange(ranges, j.Range().Within(target))
		}
	}
	return ranges
}
