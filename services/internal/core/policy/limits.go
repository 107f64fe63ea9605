package policy

import (
	"slices"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// limit is a concurrency limit as the pass has left it so far.
type limit struct {
	name       events.LimitName
	size, left projection.Millionths
	planned    []loan
	// hold, if set, has some of it. Once that is worked out, spare is for jobs
	// that will still run when it starts, and passable for any that pass it.
	hold            *hold
	spare, passable projection.Millionths
}

// loan is an amount of a limit that a job is expected to give back.
type loan struct {
	term
	amount projection.Millionths
}

// limit returns nil for a limit that has no size.
func (ps *pass) limit(name events.LimitName) *limit {
	lim, ok := ps.limits[name]
	if !ok {
		if size, limited := ps.state.LimitSize(name); limited {
			lim = &limit{name: name, size: size, left: size - ps.state.LimitInUse(name)}
		}
		put(&ps.limits, name, lim)
	}
	return lim
}

// limitsOf yields the limits that a job takes, of those that have a size.
func (ps *pass) limitsOf(e *entry) func(func(*limit, projection.Millionths) bool) {
	return func(yield func(*limit, projection.Millionths) bool) {
		for _, use := range e.Limits {
			if lim := ps.limit(use.Name); lim != nil && !yield(lim, use.Amount) {
				return
			}
		}
	}
}

// shortLimit returns a limit of which too little is left for the job, or nil.
// It returns one that is too small in the first place before any other.
func (ps *pass) shortLimit(e *entry) (short *limit, tooSmall bool) {
	for lim, amount := range ps.limitsOf(e) {
		if amount > lim.size {
			return lim, true
		}
		if amount > lim.left && short == nil {
			short = lim
		}
	}
	return short, false
}

// heldLimit returns a limit whose hold keeps the job from starting, or nil.
func (ps *pass) heldLimit(e *entry, t term) *limit {
	for lim, amount := range ps.limitsOf(e) {
		if lim.hold == nil {
			continue
		}
		ps.workOut(lim.hold)
		lim.hold.contested = true
		if lim.denies(amount, t) {
			return lim
		}
	}
	return nil
}

// denies reports whether the limit's hold, once worked out, keeps an amount from a job with a term.
func (lim *limit) denies(amount projection.Millionths, t term) bool {
	return lim.hold.outlastedBy(t) && amount > lim.spare || lim.hold.strict && amount > lim.passable
}

func (ps *pass) takeLimits(e *entry, t term) {
	for lim, amount := range ps.limitsOf(e) {
		lim.left -= amount
		lim.planned = append(lim.planned, loan{t, amount})
		if lim.hold != nil {
			lim.passable -= amount
			if lim.hold.outlastedBy(t) {
				lim.spare -= amount
			}
		}
		if _, watched := ps.backlog.limits[lim.name]; watched {
			ps.backlog.watchLimit(lim.name, lim.left)
		}
	}
}

// loans returns what is out of a limit, soonest back first.
func (ps *pass) loans(lim *limit) []loan {
	loans := slices.Clone(lim.planned)
	for _, j := range ps.state.LimitHolders(lim.name) {
		loans = append(loans, loan{ps.runningTerm(j.Attempt), j.Attempt.Holds(lim.name)})
	}
	slices.SortStableFunc(loans, func(a, b loan) int { return a.end.Compare(b.end) })
	return loans
}

// limitsReady returns when enough of all the job's limits should be left.
func (ps *pass) limitsReady(e *entry) time.Time {
	ready := ps.now
	for lim, amount := range ps.limitsOf(e) {
		if amount <= lim.left {
			continue
		}
		left := lim.left
		for _, l := range ps.loans(lim) {
			if left += l.amount; left >= amount {
				ready = latest(ready, l.end)
				break
			}
		}
	}
	return ready
}

// holdLimits works out what a hold leaves of its limits.
func (ps *pass) holdLimits(h *hold) {
	for lim, amount := range ps.limitsOf(h.entry) {
		if lim.hold != h {
			continue
		}
		lim.spare, lim.passable = lim.size-amount, lim.size-amount
		for _, l := range ps.loans(lim) {
			if l.end.After(h.start) {
				lim.spare -= l.amount
			}
			if h.passedBy(l.term) {
				lim.passable -= l.amount
			}
		}
	}
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
