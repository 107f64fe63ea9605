package policy

import (
	"cmp"
	"iter"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// term is the time for which a job holds what it was given.
type term struct {
	account    *projection.Account
	began, end time.Time
	// brief is set for a waiting job that is brief even at its longest.
	brief bool
}

// release is resources that a job is expected to give back.
type release struct {
	term
	resources events.Resources
}

// outlook is what a slot's running jobs will give back.
type outlook struct {
	releases []release
	// until is when one of them will have been wrong.
	until time.Time
}

func (ps *pass) predict(a *projection.Account, width int) projection.Prediction {
	return cmp.Or(ps.state.Predict(a, width), projection.Prediction{Least: unknownRunTime, Most: unknownRunTime})
}

// termOf returns the term of the entry's job, if it were to start now.
//
// Doubt counts in favour of backfill: a waiting job is taken at the least of its
// prediction, and a running one at the most. A hold starts at the last of
// several ends, so it is later than their means say, and what it keeps idle
// until then is lost.
func (ps *pass) termOf(e *entry) term {
	length := projection.Prediction{Least: e.Estimate, Most: e.Estimate}
	if e.Estimate == 0 {
		length = ps.predict(e.Account, e.lane.width)
	}
	return term{account: e.Account, began: ps.now, end: ps.now.Add(length.Least.Duration()), brief: ps.isBrief(length.Most)}
}

// runningTerm doubles a job's expected length whenever the job outlives it.
func (ps *pass) runningTerm(a *projection.Attempt) term {
	t := term{account: a.Account, began: a.MatchedAt, end: ps.now}
	if a.Stop != nil {
		return t
	}
	length := max(cmp.Or(a.Estimate(), a.Predicted, ps.state.RunTimes.Typical(), unknownRunTime).Duration(), time.Millisecond)
	for ran := ps.now.Sub(a.MatchedAt); length <= ran; {
		length *= 2
	}
	if t.end = a.MatchedAt.Add(length); a.Deadline.After(ps.now) && a.Deadline.Before(t.end) {
		t.end = a.Deadline
	}
	return t
}

// releases yields what the slot will get back, of this pass's starts too.
func (ps *pass) releases(sl *slot) iter.Seq[release] {
	if !ps.now.Before(sl.outlook.until) {
		ps.foresee(sl)
	}
	return func(yield func(release) bool) {
		for _, list := range [...][]release{sl.outlook.releases, sl.planned} {
			for _, r := range list {
				if !yield(r) {
					return
				}
			}
		}
	}
}

func (ps *pass) foresee(sl *slot) {
	o := outlook{releases: sl.outlook.releases[:0], until: ps.now.Add(time.Hour)}
	var last *projection.Job
	for _, c := range sl.Claims {
		switch c.Job {
		case nil:
		case last:
			if last != nil {
				r := &o.releases[len(o.releases)-1]
				r.resources = r.resources.Plus(c.Resources)
			}
		default:
			last = c.Job
			t := ps.runningTerm(last.Attempt)
			o.releases = append(o.releases, release{t, c.Resources})
			if last.Attempt.Predicted == 0 && last.Attempt.Estimate() == 0 {
				// Its term follows the pool's run times.
				o.until = time.Time{}
			} else if t.end.Before(o.until) {
				o.until = t.end
			}
		}
	}
	sl.outlook = o
}

// roomOnce returns what the slot will have free once some of its jobs are gone.
func (ps *pass) roomOnce(sl *slot, gone func(term) bool) events.Resources {
	room := sl.Total
	for r := range ps.releases(sl) {
		if !gone(r.term) {
			room = room.Minus(r.resources)
		}
	}
	return room
}

func endsBy(at time.Time) func(term) bool {
	return func(t term) bool { return !t.end.After(at) }
}
