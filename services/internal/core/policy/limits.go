package policy

import (
	"iter"
	"slices"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/policy/index"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// limit is a concurrency limit, a ceiling or a quota as the pass has left it so far.
type limit struct {
	name events.LimitName
	// bound is nil for a concurrency limit.
	bound      *Bound
	size, left projection.Millionths
	// starting has the jobs that are about to start with some of it.
	starting []limitUse
	// reservation, if set, has some of it. Once that is worked out, spare is for jobs
	// that will still run when it starts, and passable for any that pass it.
	reservation     *reservation
	spare, passable projection.Millionths
}

// limitUse is an amount of a limit that a job is expected to give back.
type limitUse struct {
	run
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
func (ps *pass) limitsOf(q *index.Queue) iter.Seq2[*limit, projection.Millionths] {
	return func(yield func(*limit, projection.Millionths) bool) {
		for _, use := range q.Limits() {
			if lim := ps.limit(use.Name); lim != nil && !yield(lim, use.Amount) {
				return
			}
		}
		for _, lim := range ps.boundsOf(q.Queue) {
			if amount := ps.asks(q.Queue, lim.bound); amount > 0 && !yield(lim, amount) {
				return
			}
		}
	}
}

// shortLimit returns a limit of which too little is left for the job, or nil.
// It returns one that is too small in the first place before any other.
func (ps *pass) shortLimit(q *index.Queue) (short *limit, tooSmall bool) {
	for lim, amount := range ps.limitsOf(q) {
		if amount > lim.size {
			return lim, true
		}
		if amount > lim.left && short == nil {
			short = lim
		}
	}
	return short, false
}

// reservedLimit returns a limit whose reservation keeps the job from starting, or nil.
func (ps *pass) reservedLimit(q *index.Queue, r run) *limit {
	for lim, amount := range ps.limitsOf(q) {
		if lim.reservation == nil {
			continue
		}
		ps.workOut(lim.reservation)
		lim.reservation.contested = true
		if lim.denies(amount, r) {
			return lim
		}
	}
	return nil
}

// denies reports whether the limit's reservation, once worked out, keeps an amount from a job's run.
func (lim *limit) denies(amount projection.Millionths, r run) bool {
	return lim.reservation.outlastedBy(r) && amount > lim.spare || lim.reservation.strict && amount > lim.passable
}

func (ps *pass) takeLimits(q *index.Queue, r run, places []placement) {
	for _, use := range q.Limits() {
		if lim := ps.limit(use.Name); lim != nil {
			lim.take(use.Amount, r)
			ps.backlog.TakeLimit(lim.name, lim.left)
		}
	}
	for _, lim := range ps.boundsOf(q.Queue) {
		lim.take(ps.takes(q, places, lim.bound), r)
	}
}

func (lim *limit) take(amount projection.Millionths, r run) {
	lim.left -= amount
	lim.starting = append(lim.starting, limitUse{r, amount})
	if lim.reservation != nil {
		lim.passable -= amount
		if lim.reservation.outlastedBy(r) {
			lim.spare -= amount
		}
	}
}

// usesOf returns what jobs have of a limit, soonest back first.
func (ps *pass) usesOf(lim *limit) []limitUse {
	uses := slices.Clone(lim.starting)
	for _, j := range ps.state.LimitHolders(lim.name) {
		uses = append(uses, limitUse{ps.runSoFar(j.Attempt), j.Attempt.Holds(lim.name)})
	}
	if lim.bound != nil {
		for j, amount := range lim.bound.Holders(ps.state) {
			uses = append(uses, limitUse{ps.runSoFar(j.Attempt), amount})
		}
	}
	slices.SortStableFunc(uses, func(a, b limitUse) int { return a.end.Compare(b.end) })
	return uses
}

// limitsReady returns when enough of all the job's limits should be left.
func (ps *pass) limitsReady(q *index.Queue) time.Time {
	ready := ps.now
	for lim, amount := range ps.limitsOf(q) {
		if amount <= lim.left {
			continue
		}
		left := lim.left
		for _, l := range ps.usesOf(lim) {
			if left += l.amount; left >= amount {
				ready = latest(ready, l.end)
				break
			}
		}
	}
	return ready
}

// reserveLimits works out what a reservation leaves of its limits.
func (ps *pass) reserveLimits(res *reservation) {
	for lim, amount := range ps.limitsOf(res.queue) {
		if lim.reservation != res {
			continue
		}
		lim.spare, lim.passable = lim.size-amount, lim.size-amount
		for _, l := range ps.usesOf(lim) {
			if l.end.After(res.start) {
				lim.spare -= l.amount
			}
			if res.passedBy(l.run) {
				lim.passable -= l.amount
			}
		}
	}
}
