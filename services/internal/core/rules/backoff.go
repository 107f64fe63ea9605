package rules

import (
	"time"

	"github.com/roost-sched/roost/events"
)

// The first quick failures in a row cost no time. Each further one doubles the wait.
const (
	freeFailures              = 2
	leastBackoff, mostBackoff = time.Second, 5 * time.Minute
)

// backOff delays those of some jobs, just queued again by a policy, that keep failing at once.
func (tx *Tx) backOff(jobs events.JobRange) {
	for id, end := jobs.Job, jobs.Job.Proc+jobs.Count; id.Proc < end; {
		j := tx.State.Job(id)
		like := events.JobRange{Job: id, Count: min(j.Last().Proc+1, end) - id.Proc}
		if past := j.Setbacks().QuickFailures - freeFailures; past > 0 {
			tx.emit(events.ActorController, &events.JobDelayed{JobRange: like, Until: tx.now.Add(min(leastBackoff<<min(past-1, 16), mostBackoff))})
		}
		id.Proc += like.Count
	}
}

// Advance does what the passing of time calls for in the queue: it ends waits,
// lets clusters back on hosts, gives due times, completes no-op jobs and takes one step of refiling.
// It returns when to call it again, or zero.
func (tx *Tx) Advance() time.Time {
	next := tx.readmit()
	if j, until := tx.State.NextDelayed(); j != nil && !until.After(tx.now) {
		tx.emit(events.ActorController, &events.JobDue{JobRange: j.Range()})
	}
	if tx.State.Refiling() {
		tx.emit(events.ActorController, &events.QueueRefiled{})
	}
	tx.scheduleSome()
	tx.completeNoops()
	tx.holdFaulty()
	if tx.State.Refiling() || tx.State.NextNoop() != nil || tx.State.NextUnscheduled() != nil {
		return tx.now
	}
	if j, until := tx.State.NextDelayed(); j != nil && (next.IsZero() || until.Before(next)) {
		return until
	}
	return next
}
