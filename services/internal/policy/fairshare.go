package policy

import (
	"math"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/projection"
)

// user is an account with its lanes.
type user struct {
	*projection.Account
	// lanes is never empty while the dormitory is not.
	lanes     []*lane
	dormitory dormitory
	// place is its index among the waiting users.
	place int

	// The rest lasts for one pass.
	Share
	line heap[*lane]
	// waited counts the lanes that were found to wait.
	waited int
	// standing and then score order users by their next jobs.
	standing standing
	score    float64
}

// Share is where an account stands among those that have jobs waiting.
type Share struct {
	// Due is its share of the pool's cores, and Held what it has.
	Due  float64
	Held int
	// debt is its past use of cores times its factor, in units of the lowest factor.
	debt float64
}

// Over reports whether the account has all that is due to it.
func (s Share) Over() bool { return s.Held > 0 && float64(s.Held) >= s.Due }

// Shares divides cores among accounts, in proportion to 1 / (usage × factor²).
// Accounts that always have work then settle at shares of 1 / factor.
func Shares(s *projection.State, accounts []*projection.Account, cpus int, now time.Time) []Share {
	shares := make([]Share, len(accounts))
	lowest := math.Inf(1)
	for _, a := range accounts {
		lowest = min(lowest, s.Factor(a))
	}
	// Nobody counts as having run less than one job, so no weight is infinite.
	leastWork := max(s.RunTimes.Mean, time.Millisecond.Seconds())
	var sum float64
	for i, a := range accounts {
		work, factor := s.Work(a, now), s.Factor(a)/lowest
		shares[i] = Share{Due: 1 / (max(work, leastWork) * factor * factor), Held: a.CPUs, debt: work * factor}
		sum += shares[i].Due
	}
	for i := range shares {
		shares[i].Due *= float64(cpus) / sum
	}
	return shares
}

// standing is the first thing that orders users.
type standing uint8

const (
	// shutOut has been kept waiting for far longer than its job would run.
	shutOut standing = iota
	// owed has a job that is overdue, and has had little of late.
	owed
	belowShare
	overShare
)

func userFirst(a, b *user) bool {
	switch {
	case a.standing != b.standing:
		return a.standing < b.standing
	case a.score != b.score:
		return a.score < b.score
	default:
		return a.line.items[0].next.head.Compare(b.line.items[0].next.head) < 0
	}
}

// rate places a user by its next job.
//
// Whole cores cannot follow a share exactly, so past use decides among users
// below theirs, which evens out the rounding over time. The job's area is added
// to it, and decides among users who have used little.
func (ps *pass) rate(u *user) {
	l := u.line.items[0]
	switch {
	case ps.policy != events.PolicyDefault:
		u.standing, u.score = belowShare, 0
	case l.overdue && ps.isShutOut(u, l):
		u.standing, u.score = shutOut, 0
	case l.overdue && u.debt <= ps.debtCeiling && ps.hadLittle(u):
		u.standing, u.score = owed, u.debt
	case u.Over():
		u.standing, u.score = overShare, float64(u.Held)/u.Due
	case l.overdue:
		u.standing, u.score = belowShare, debtWeight*u.debt+float64(ps.state.RunTimes.Typical())
	default:
		u.standing, u.score = belowShare, debtWeight*u.debt+l.area
	}
}

// hadLittle reports whether a user has lately had less than their share, or than
// their next job needs.
func (ps *pass) hadLittle(u *user) bool {
	return !u.Over() && ps.state.Lately(u.Account, ps.now) < max(u.Due, float64(u.line.items[0].width))
}

// isShutOut reports whether a job has long waited with nothing half as wide of
// its user's running. Neither a tiny share nor the user's own small jobs may
// keep it waiting for good.
func (ps *pass) isShutOut(u *user, l *lane) bool {
	if u.Held >= l.width || ps.horizon == 0 {
		return false
	}
	area := float64(l.width) * likely(l.next.Estimate, l.predicted)
	length := max(events.Seconds(area/float64(max(ps.pool.cpus, 1))), ps.horizon)
	return ps.now.Sub(latest(l.next.since, u.LastEnd((l.width+1)/2))) > (shutOutLengths * length).Duration()
}

// fairOrder returns the users that have a job to try.
func (ps *pass) fairOrder() heap[*user] {
	order := heap[*user]{first: userFirst}
	var accounts []*projection.Account
	// In order of name, so that sums round alike in every planner.
	for _, u := range ps.backlog.byName() {
		if ps.line(u) {
			order.items, accounts = append(order.items, u), append(accounts, u.Account)
		}
	}
	ps.debtCeiling = math.Inf(1)
	for i, share := range Shares(ps.state, accounts, ps.pool.cpus, ps.now) {
		u := order.items[i]
		u.Share = share
		u.Held += ps.given[u]
		if u.line.items[0].overdue && u.debt < ps.debtCeiling && !ps.hadLittle(u) {
			ps.debtCeiling = u.debt
		}
	}
	for _, u := range order.items {
		ps.rate(u)
	}
	order.order()
	return order
}
