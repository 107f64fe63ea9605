package policy

import (
	"cmp"
	"math"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// group is a node in a pass's tree of quotas, whose root is the pool. Accounts
// are in the leaves: each group has one for its own users, with the part of its
// quota that no subgroup has. A pool without quotas has only that of the root.
type group struct {
	projection.Quota
	parent   *group
	children []*group
	// used is the weight that its jobs hold, losing the part of that which is being
	// stopped, and work its past use.
	used, losing, work float64
	// waiting counts its accounts that have a job to try, and due is its share
	// among the groups that have any.
	waiting int
	due     float64
	// nextArea is that of the job whose turn it was when the pass began.
	nextArea float64

	accounts line[*account]
	contest
}

// groups is the tree, and leaves has each group's leaf by name.
type groups struct {
	root   *group
	leaves map[events.UserName]*group
}

func (ps *pass) plantGroups() {
	pool := ps.slots.Weight.Float()
	ps.root = &group{Quota: projection.Quota{Share: pool, Size: pool, AcceptSurplus: true}, due: pool}
	if !ps.state.HasQuotas() {
		return
	}
	all, named := []*group{ps.root}, map[events.UserName]*group{"": ps.root}
	for _, quota := range ps.state.Quotas(pool) {
		g := &group{Quota: quota, parent: named[quota.Parent]}
		g.parent.children = append(g.parent.children, g)
		all, named[g.Group] = append(all, g), g
	}
	for _, g := range all {
		leaf := &group{Quota: g.Quota, parent: g}
		for _, child := range g.children {
			leaf.Share, leaf.Size = max(leaf.Share-child.Share, 0), max(leaf.Size-child.Size, 0)
		}
		leaf.AcceptSurplus, g.children = true, append(g.children, leaf)
		put(&ps.leaves, g.Group, leaf)
	}
	for _, a := range ps.state.Accounts() {
		held, work := a.InUse().Float(), ps.state.Work(a, ps.reckoned)
		for g := range ps.leafOf(a).upward {
			g.used, g.work = g.used+held, g.work+work
		}
	}
}

// leafOf returns the group among whose users an account competes.
func (ps *pass) leafOf(a *projection.Account) *group {
	if ps.leaves == nil {
		return ps.root
	}
	return ps.leaves[ps.state.QuotaGroup(a.Group)]
}

// upward yields the group and its ancestors.
func (g *group) upward(yield func(*group) bool) {
	for g != nil && yield(g) {
		g = g.parent
	}
}

// divide shares what is due to a group among its waiting children, in proportion
// to their quotas. So what one does not use goes first to its siblings.
func (g *group) divide() {
	left, quotas := g.due, 0.0
	for _, child := range g.children {
		if child.waiting > 0 {
			quotas += child.Share
		} else {
			left -= child.used
		}
	}
	if left > quotas {
		for _, child := range g.children {
			if child.waiting > 0 && !child.AcceptSurplus {
				left, quotas = left-child.Share, quotas-child.Share
			}
		}
	}
	for _, child := range g.children {
		if child.due = child.Share; quotas > 0 && (child.AcceptSurplus || left < quotas) {
			child.due *= max(left, 0) / quotas
		}
		child.divide()
	}
}

// groupFirst orders siblings: those with a job that is shut out, those within
// their quotas, those within their due, the rest, and last those with no quota at
// all. Whole cores and gangs cannot follow a share exactly, so past use decides
// within the first three.
func groupFirst(a, b *group) bool {
	rate := func(g *group) (int, float64) {
		switch a := g.nextAccount(); {
		case g.Share == 0:
			return 4, g.used
		case a != nil && a.standing == shutOut:
			return 0, g.debt()
		case g.used < min(g.Share, g.due):
			return 1, g.debt()
		case g.used < g.due:
			return 2, g.debt()
		default:
			return 3, g.used / g.Share
		}
	}
	rankA, scoreA := rate(a)
	rankB, scoreB := rate(b)
	return cmp.Or(cmp.Compare(rankA, rankB), cmp.Compare(scoreA, scoreB)) < 0
}

// size is what a group's accounts share.
func (g *group) size() float64 { return max(g.due, 1) }

// debt is the group's past use for each unit of its quota. Half of its next job
// counts too, or large jobs would keep it ahead of its share by that much.
func (g *group) debt() float64 {
	if g.Share == 0 {
		return math.Inf(1)
	}
	return (g.work + g.nextArea/2) / g.Share
}

// noteNextJobs sets nextArea throughout the tree, once its accounts are lined up.
func (g *group) noteNextJobs() {
	for _, child := range g.children {
		child.noteNextJobs()
	}
	if a := g.nextAccount(); a != nil {
		c := a.next()
		g.nextArea = c.queue.Weight.Float() * likely(c.queue.Estimate, c.predicted)
	}
}

// nextAccount returns the account whose turn it is within the group, or nil.
func (g *group) nextAccount() *account {
	if accounts := &g.next().accounts; accounts.Len() > 0 {
		return accounts.first()
	}
	return nil
}

// next returns the leaf whose turn it is, or the group itself if none is waiting.
func (g *group) next() *group {
	var best *group
	for _, child := range g.children {
		if child.waiting > 0 && (best == nil || groupFirst(child, best)) {
			best = child
		}
	}
	if best == nil {
		return g
	}
	return best.next()
}

func (g *group) countWaiting(n int) {
	for g := range g.upward {
		g.waiting += n
	}
}

// siblings returns the ancestors of two different leaves that have one parent.
func siblings(a, b *group) (*group, *group) {
	for x := range a.upward {
		for y := range b.upward {
			if x.parent == y.parent {
				return x, y
			}
		}
	}
	return a, b
}

// charge counts weight that a job is about to get.
func (ps *pass) charge(of *projection.Account, weight projection.Millionths) {
	a := ps.account(of)
	a.Held += weight.Float()
	for g := range a.group.upward {
		g.used += weight.Float()
	}
}
