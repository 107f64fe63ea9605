package policy

import (
	"math"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// standing is the first thing that orders users.
type standing uint8

const (
	// shutOut has been kept waiting for far longer than its job would run.
	shutOut standing = iota
	// passing is owed, and has a job that fits now and is brief or its first.
	passing
	// owedLong is owed and a contender, and owedOverdue is owed and has an overdue job.
	owedLong
	owedOverdue
	belowShare
	overShare
)

// contest is what a pass knows of the contenders: the users who compete for long.
type contest struct {
	contenders map[*projection.Account]*user
	// contendersHad is the cores that they have lately held in all.
	contendersHad float64
	// debtCeiling is the least debt of one who has not had little. Nobody above
	// that is owed, so that in the long run past use alone decides.
	debtCeiling float64
}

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
	if ps.policy != events.PolicyDefault {
		u.standing, u.score = belowShare, 0
		return
	}
	contender := ps.contends(l.next)
	passes := l.next != u.unfit && (l.next.Estimate > 0 && ps.isBrief(l.next.Estimate) || ps.isNewcomer(u))
	owed := (l.overdue || passes) && u.debt <= ps.debtCeiling && ps.hadLittle(u)
	switch {
	case l.overdue && ps.isShutOut(u, l):
		u.standing, u.score = shutOut, 0
	case owed && contender:
		u.standing, u.score = owedLong, u.debt
	case owed && passes:
		u.standing, u.score = passing, l.area
	case owed:
		u.standing, u.score = owedOverdue, 0
	case u.yields(contender):
		u.standing, u.score = overShare, float64(u.Held)/u.Due
	case l.overdue:
		u.standing, u.score = belowShare, debtWeight*u.debt+float64(ps.state.RunTimes.Typical())
	default:
		u.standing, u.score = belowShare, debtWeight*u.debt+l.area
	}
}

// isNewcomer reports whether a user who has had less than one job finds
// contenders holding most of the pool. Where they take turns on a small one, each
// is owed when its turn comes, and the next slot would go to one of them.
func (ps *pass) isNewcomer(u *user) bool {
	return len(ps.contenders) > 1 && 2*ps.contendersHad > float64(ps.pool.cpus) &&
		u.Held == 0 && ps.state.Work(u.Account, ps.now) < ps.state.RunTimes.Mean
}

// contends reports whether a job has waited so long that shares decide its turn.
func (ps *pass) contends(e *entry) bool {
	return !ps.now.Before(e.since.Add(ps.horizons(contenderHorizons)))
}

// hadLittle reports whether a user has lately had less than an even share. Unless
// others contend, one with wide jobs may have more: each of them would otherwise
// need the pool drained again.
func (ps *pass) hadLittle(u *user) bool {
	l, little := u.line.items[0], u.even
	if len(ps.contenders) < 2 {
		little = max(little, drainReuse*float64(l.width))
	}
	// A job of its own that passes its reservation must not cost it that.
	reserved := l.overdue && ps.reservation(l.next.head) != nil
	return (reserved || !u.ample()) && ps.state.Lately(u.Account, ps.now) < little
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
	ps.contest = contest{debtCeiling: math.Inf(1)}
	// In order of name, so that sums round alike in every planner.
	for _, u := range ps.backlog.byName() {
		if ps.line(u) {
			order.items, accounts = append(order.items, u), append(accounts, u.Account)
			if ps.contends(u.line.items[0].next) {
				put(&ps.contenders, u.Account, u)
				ps.contendersHad += ps.state.Lately(u.Account, ps.now)
			}
		}
	}
	for i, share := range Shares(ps.state, accounts, ps.pool.cpus, ps.now) {
		u := order.items[i]
		u.Share, u.unfit = share, nil
		u.Held += ps.given[u]
		if u.debt < ps.debtCeiling && ps.contenders[u.Account] != nil && !ps.hadLittle(u) {
			ps.debtCeiling = u.debt
		}
	}
	for _, u := range order.items {
		ps.rate(u)
	}
	order.order()
	return order
}
