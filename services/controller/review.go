package controller

import (
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/rules"
)

const (
	reviewEvery = time.Second
	// firstReview is how old an attempt is at its first. HTCondor too counts from the
	// start, and scripts that poll for it expect to see a job run before its hold.
	firstReview = 2 * time.Second
	// However many periodic expressions there are, and however costly, they get
	// no more than a slice of time between rests.
	reviewSlice, reviewRest = 2 * time.Millisecond, 20 * time.Millisecond
)

// reviews goes round the jobs that have periodic expressions.
type reviews struct {
	cursor events.JobID
	next   time.Time
	// access is when it next looks for jobs whose owners have lost access, however long a round takes.
	access time.Time
}

// run goes on with the round if it is time, and returns when to call it again.
func (r *reviews) run(tx *rules.Tx, now time.Time) time.Time {
	if now.Before(r.next) {
		return r.next
	}
	if !now.Before(r.access) {
		tx.HoldWithoutAccess()
		r.access = now.Add(reviewEvery)
	}
	for began := time.Now(); time.Since(began) < reviewSlice; {
		j := nextWatched(tx.State, r.cursor)
		if j == nil {
			r.cursor, r.next = events.JobID{}, now.Add(reviewEvery)
			return r.next
		}
		r.cursor = j.Last()
		r.cursor.Proc++
		if j.Attempt == nil || now.Sub(j.Attempt.MatchedAt) >= firstReview {
			tx.Review(j)
		}
	}
	r.next = time.Now().Add(reviewRest)
	return r.next
}

func nextWatched(state *projection.State, from events.JobID) *projection.Job {
	jobs := state.Watched
	// The pool's own expressions are every job's.
	if len(state.Config.Periodic) > 0 {
		jobs = state.Jobs
	}
	for j := range jobs(from) {
		return j
	}
	return nil
}
