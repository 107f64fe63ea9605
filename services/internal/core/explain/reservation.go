package explain

import (
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/services/internal/core/policy"
)

func (a *answer) describeReservation(b *policy.Reservation) {
	a.Reservation = &api.WhyReservation{Job: b.ID, Owner: b.Job.Origin.Owner, Start: b.Start, Hosts: b.Hosts, Strict: b.Strict}
}

// reserved explains a job that fits on what is free, but for another's reservation.
func (a *answer) reserved() {
	b := a.found.KeptBy
	a.describeReservation(b)
	what := "the room on " + list(b.Hosts)
	if a.found.Limit != "" {
		a.describeLimit()
		what = "what is left of " + string(a.found.Limit)
	} else if a.found.Quota != nil {
		name, _ := a.describeQuota()
		what = "what is left of " + name
	}
	a.say(api.Reserved, "is waiting behind %s: %s is reserved for that job (%s's)", b.ID, what, b.Job.Origin.Owner)
	wait := b.Start.Sub(a.now)
	switch {
	case b.Preempts:
		a.detail("Jobs are being stopped there, to make room for %s.", b.ID)
	case b.Strict:
		a.detail("Jobs that passed %s have delayed it, so no more may use what it needs.", b.ID)
	case b.Brief > 0 && b.Brief < wait:
		a.detail("Jobs that passed %s have delayed it, so only those that run for at most %s may use what it needs.", b.ID, span(b.Brief))
		a.suggestEstimate(b.Brief)
	default:
		a.detail("%s should start in about %s, and %s is expected to run for %s.", b.ID, span(wait), a.Job, span(a.found.Length))
		a.suggestEstimate(wait)
	}
}

func (a *answer) suggestEstimate(most time.Duration) {
	if most >= 2*time.Second {
		// A little less, since time passes while the user edits the job.
		a.suggest("If it needs no more than %[1]d s, estimated_runtime_s = %[1]d lets it go first.", int(most.Seconds()*0.9))
	}
}

// outlook adds when a job that waits for resources or a limit might start.
func (a *answer) outlook() {
	own := a.found.Own
	if own == nil {
		if at := a.found.Earliest; at.After(a.now) && a.guessable() {
			a.detail("Enough should be free in about %s, for whichever job is next.", span(at.Sub(a.now)))
			if a.first() {
				a.ExpectedStart = at
			}
		}
		return
	}
	a.describeReservation(own)
	where := ""
	if len(own.Hosts) > 0 {
		where = ", on " + list(own.Hosts)
	}
	if own.Preempts {
		a.detail("Jobs are being stopped to make room for %s%s.", a.Job, where)
		return
	}
	if !a.guessable() {
		a.detail("%s has the next reservation%s.", a.Job, where)
		return
	}
	a.ExpectedStart = own.Start
	a.detail("%s has the next reservation%s, in about %s.", a.Job, where, span(own.Start.Sub(a.now)))
}

// guessable reports whether anything is known of how long jobs run: some have
// ended, or the first that runs has an estimate.
func (a *answer) guessable() bool {
	if a.state.RunTimes.Count > 0 {
		return true
	}
	for _, h := range a.state.Hosts() {
		for _, c := range h.Claims {
			if c.Job != nil {
				return c.Job.Attempt.Estimate() > 0
			}
		}
	}
	return false
}

// first reports whether no job but its own later likes is waiting.
func (a *answer) first() bool {
	return a.state.QueueCount() == 1 && a.job.Queue.Jobs[0].ID == a.Job
}
