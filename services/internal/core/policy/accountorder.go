package policy

import (
	"container/heap"
	"maps"
	"math"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/policy/index"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// account is where an account stands in one pass.
type account struct {
	*projection.Account
	pass  uint64
	group *group
	// Share has only this pass's starts, until shared is set.
	Share
	shared bool
	// line has the cursors of its sets, in the order of their next jobs.
	line    line[*cursor]
	cursors []cursor
	// standing and then score order accounts by their next jobs.
	standing standing
	score    float64
	// contender says that it has a job which had long waited when the pass began.
	contender bool
	// unfit is a job of its own that was to pass others, and did not fit.
	unfit *index.Queue
	// searchedInVain counts the slots looked at for its jobs that found no room.
	searchedInVain int
}

func (a *account) next() *cursor { return a.line.first() }

// standing is the first thing that orders accounts.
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
	// nice has asked to go last.
	nice
)

// contest is what a pass knows of a group's contenders: the accounts that compete for long.
type contest struct {
	contenders int
	// contendersHad is the cores that they have lately had in all.
	contendersHad float64
	// mostDebt is the least debt of one who has not had little. Nobody above
	// that is owed, so that in the long run past use alone decides.
	mostDebt float64
}

func accountFirst(a, b *account) bool {
	switch {
	case a.standing != b.standing:
		return a.standing < b.standing
	case a.score != b.score:
		return a.score < b.score
	default:
		return a.next().queue.Next.Compare(b.next().queue.Next) < 0
	}
}

// rate places an account by its next job.
//
// Whole cores cannot follow a share exactly, so past use decides among accounts
// below theirs, which evens out the rounding over time. The job's area is added
// to it, and decides among accounts that have used little.
func (ps *pass) rate(a *account) {
	if ps.policy != events.PolicyDefault {
		a.standing, a.score = belowShare, 0
		return
	}
	c := a.next()
	q := c.queue
	contender := ps.contends(q)
	passes := q != a.unfit && (q.Estimate > 0 && ps.isBrief(q.Estimate) || ps.isNewcomer(a))
	owed := (c.overdue || passes) && a.debt <= a.group.mostDebt && ps.hadLittle(a)
	switch {
	case a.Group == events.NiceGroup:
		a.standing, a.score = nice, 0
	case c.overdue && ps.isShutOut(a):
		a.standing, a.score = shutOut, 0
	case owed && contender:
		a.standing, a.score = owedLong, a.debt
	case owed && passes:
		a.standing, a.score = passing, c.area
	case owed:
		a.standing, a.score = owedOverdue, 0
	case a.yields(contender):
		a.standing, a.score = overShare, a.Held/a.Due
	case c.overdue:
		a.standing, a.score = belowShare, debtWeight*a.debt+float64(ps.typical)
	default:
		a.standing, a.score = belowShare, debtWeight*a.debt+c.area
	}
}

// isNewcomer reports whether an account that has had less than one job finds
// contenders using most of the pool. Where they take turns on a small one, each
// is owed when its turn comes, and the next slot would go to one of them.
func (ps *pass) isNewcomer(a *account) bool {
	return a.group.contenders > 1 && 2*a.group.contendersHad > a.group.size() &&
		a.Held == 0 && ps.state.Work(a.Account, ps.reckoned) < ps.state.RunTimes.Mean
}

// contends reports whether a job has waited so long that shares decide its turn.
func (ps *pass) contends(q *index.Queue) bool {
	return ps.reached(q.Since().Add(ps.horizons(contenderHorizons)))
}

// hadLittle reports whether an account has lately had less than an even share.
// Unless others contend, one with wide jobs may have more: each of them would
// otherwise need the pool drained again.
func (ps *pass) hadLittle(a *account) bool {
	c, little := a.next(), a.even
	if a.group.contenders < 2 {
		little = max(little, drainReuse*c.queue.Weight.Float())
	}
	// A job of its own that passes its reservation must not cost it that.
	reserved := c.overdue && ps.logged(c.queue.Next) != nil
	return (reserved || !a.ample()) && ps.state.Lately(a.Account, ps.reckoned) < little
}

// isShutOut reports whether a job has long waited with nothing half as wide of
// its account's running. Neither a tiny share nor the account's own small jobs
// may keep it waiting for good.
func (ps *pass) isShutOut(a *account) bool {
	c := a.next()
	width := c.set.Width
	if a.Held >= c.queue.Weight.Float() || ps.horizon == 0 {
		return false
	}
	area := float64(width) * likely(c.queue.Estimate, c.predicted)
	length := max(events.Seconds(area/float64(max(ps.slots.CPUs, 1))), ps.horizon)
	return ps.reached(latest(c.queue.Since(), a.LastEnd((width+1)/2)).Add((shutOutLengths * length).Duration()))
}

// lineUpAccounts puts each account that has a job to try in its group's line.
func (ps *pass) lineUpAccounts() {
	// In order of name, so that sums round alike whatever the index's past.
	waiting := ps.backlog.Accounts()
	var leaves []*group
	for _, indexed := range waiting {
		a := ps.account(indexed.Account)
		if !ps.lineUp(a, indexed.Sets(ps.now)) {
			continue
		}
		g := a.group
		if g.waiting == 0 {
			leaves, g.accounts = append(leaves, g), line[*account]{before: accountFirst, items: make([]*account, 0, len(waiting))}
		}
		g.accounts.items = append(g.accounts.items, a)
		g.countWaiting(1)
		if a.contender = ps.contends(a.next().queue); a.contender {
			g.contenders++
			g.contendersHad += ps.state.Lately(a.Account, ps.reckoned)
		}
	}
	ps.root.divide()
	for _, g := range leaves {
		ps.rateGroup(g)
	}
	for _, g := range ps.root.children {
		g.noteNextJobs()
	}
	ps.forgetAccounts(len(waiting))
}

// rateGroup divides what is due to a group among its waiting accounts, and orders them.
func (ps *pass) rateGroup(g *group) {
	sharing := make([]*projection.Account, g.accounts.Len())
	for i, a := range g.accounts.items {
		sharing[i] = a.Account
	}
	g.mostDebt = math.Inf(1)
	for i, share := range shares(ps.state, sharing, g.size(), ps.reckoned) {
		a := g.accounts.items[i]
		// Jobs with strict reservations have had their turns already.
		share.Held += a.Held
		if a.Share, a.shared = share, true; a.contender && a.debt < g.mostDebt && !ps.hadLittle(a) {
			g.mostDebt = a.debt
		}
	}
	for _, a := range g.accounts.items {
		ps.rate(a)
	}
	heap.Init(&g.accounts)
}

// account returns what this pass knows of an account.
func (ps *pass) account(of *projection.Account) *account {
	a := ps.accounts[of]
	if a == nil {
		a = new(account)
		ps.accounts[of] = a
	}
	if a.pass != ps.passes {
		*a = account{Account: of, pass: ps.passes, group: ps.leafOf(of), line: line[*cursor]{items: a.line.items[:0]}, cursors: a.cursors}
	}
	return a
}

// forgetAccounts lets go of those that no longer wait, once they are most of all.
func (ps *pass) forgetAccounts(waiting int) {
	const slack = 256
	if len(ps.accounts) > 2*waiting+slack {
		maps.DeleteFunc(ps.accounts, func(_ *projection.Account, a *account) bool { return a.pass != ps.passes })
	}
}
