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

// backoff returns the time before which a job may not start after some quick failures in a row, or zero.
func (tx *Tx) backoff(failures int) time.Time {
	if failures <= freeFailures {
		return time.Time{}
	}
	return tx.now.Add(min(leastBackoff<<min(failures-freeFailures-1, 16), mostBackoff))
}

// Advance does what the passing of time calls for in the queue: it ends waits,
// lets clusters back on hosts and takes one step of refiling. It returns when
// to call it again, or zero.
func (tx *Tx) Advance() time.Time {
	next := tx.readmit()
	if j, until := tx.State.NextDelayed(); j != nil && !until.After(tx.now) {
		tx.emit(events.ActorController, &events.JobDue{JobRange: j.Range()})
	}
	if tx.State.Refiling() {
		tx.emit(events.ActorController, &events.QueueRefiled{})
	}
	tx.holdFaulty()
	if tx.State.Refiling() {
		return tx.now
	}
	if j, until := tx.State.NextDelayed(); j != nil && (next.IsZero() || until.Before(next)) {
		return until
	}
	return next
}
