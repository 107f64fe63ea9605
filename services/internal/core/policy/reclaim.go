package policy

import (
	"cmp"
	"time"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/policy/index"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// reclaims reports whether the pool stops jobs for the sake of quotas and shares.
func (ps *pass) reclaims() bool { return ps.state.Config.PreemptionRequirements != "" }

// mayReclaim is a quick test: whether the job has a better right than any account that holds something.
func (ps *pass) mayReclaim(q *index.Queue) bool {
	if !ps.reclaims() {
		return false
	}
	// Priorities drift, and the expression may read the clock.
	ps.wakeBy(ps.now.Add(min(max(ps.horizons(briefHorizons), time.Second), time.Minute)))
	if ps.losing == nil {
		ps.countStopping()
	}
	for _, a := range ps.state.Accounts() {
		if a.InUse() > 0 && ps.hasBetterRight(q, a) {
			return true
		}
	}
	return false
}

// countStopping counts what is on its way back already.
func (ps *pass) countStopping() {
	ps.losing = map[*projection.Account]float64{}
	for _, a := range ps.state.Accounts() {
		for _, j := range a.Jobs {
			if j.Attempt.Stop != nil || ps.evicted[j] {
				ps.lose(j, 1)
			}
		}
	}
}

// lose counts a job as being stopped, or with a sign of -1 no longer.
func (ps *pass) lose(j *projection.Job, sign float64) {
	if ps.losing == nil {
		return
	}
	a, weight := j.Attempt.Account, sign*j.Attempt.Weight().Float()
	ps.losing[a] += weight
	for g := range ps.leafOf(a).upward {
		g.losing += weight
	}
}

// hasBetterRight reports whether a waiting job may have some of what an account
// holds. Once it has, the account has no such right in turn, so jobs do not evict
// each other by turns.
//
// Between groups, the job must stay within its quotas, and the account be over its
// own. Within one, the job's account must have the better priority, and with the
// job hold no more for that priority than the other does now.
func (ps *pass) hasBetterRight(q *index.Queue, other *projection.Account) bool {
	weight, mine, theirs := q.Weight.Float(), ps.leafOf(q.Account), ps.leafOf(other)
	if mine == theirs {
		own, their := ps.priority(q.Account), ps.priority(other)
		return own < their && (ps.holds(q.Account)+weight)*own <= ps.holds(other)*their
	}
	top, _ := siblings(mine, theirs)
	for g := mine; g != top.parent; g = g.parent {
		if g.used-g.losing+weight > g.Size {
			return false
		}
	}
	for g := theirs; g != top.parent; g = g.parent {
		if g.used-g.losing <= g.Size {
			return false
		}
	}
	return true
}

func (ps *pass) priority(a *projection.Account) float64 {
	return ps.state.Usage(a, ps.now) * ps.state.Factor(a)
}

// holds returns an account's weight once this pass's starts and stops are done.
func (ps *pass) holds(of *projection.Account) float64 {
	a := ps.account(of)
	if a.shared {
		return a.Held - ps.losing[of]
	}
	return of.InUse().Float() + a.Held - ps.losing[of]
}

// mayTake reports whether PREEMPTION_REQUIREMENTS lets the waiting job have a claim.
func (ps *pass) mayTake(q *index.Queue, c *projection.Claim) bool {
	if ps.matcher.Spent() {
		ps.undone = true
		return false
	}
	pair := ps.matcher.Running(c)
	pair.Env.My, pair.Env.Target = &contested{ps, q.Account, c, &pair.Slot}, q.Part(0).Profile.Ad
	return ps.state.Expressions.Parse(ps.state.Config.PreemptionRequirements).Eval(&pair.Env).IsTrue()
}

// contested is a claimed slot as PREEMPTION_REQUIREMENTS sees it.
type contested struct {
	ps        *pass
	submitter *projection.Account
	claim     *projection.Claim
	slot      *projection.SlotAd
}

// Lookup implements [classad.Scope].
func (c *contested) Lookup(name classad.Name) (classad.Value, *classad.Expr, bool) {
	attempt := c.claim.Job.Attempt
	started := latest(attempt.MatchedAt, attempt.StartedAt)
	switch name {
	case "state":
		return classad.String("Claimed"), nil, true
	case "activity":
		return classad.String("Busy"), nil, true
	case "remoteowner", "remoteuser":
		return classad.String(string(c.claim.Owner)), nil, true
	case "enteredcurrentstate", "enteredcurrentactivity", "jobstart":
		return classad.Int(started.Unix()), nil, true
	case "totaljobruntime":
		return classad.Int(int64(c.ps.now.Sub(started).Seconds())), nil, true
	}
	for prefix, a := range map[classad.Name]*projection.Account{"remote": attempt.Account, "submitter": c.submitter} {
		if len(name) > len(prefix) && name[:len(prefix)] == prefix {
			if value, ok := c.ofAccount(a, name[len(prefix):]); ok {
				return value, nil, true
			}
		}
	}
	return c.slot.Lookup(name)
}

func (c *contested) ofAccount(a *projection.Account, name classad.Name) (classad.Value, bool) {
	g := c.ps.leafOf(a)
	if g.Group != "" {
		g = g.parent
	}
	switch name {
	case "userprio":
		return classad.Real(c.ps.priority(a)), true
	case "userresourcesinuse":
		return classad.Real(c.ps.holds(a)), true
	case "group", "negotiatinggroup":
		return classad.String(string(cmp.Or(a.Group, events.UserName("<none>")))), true
	case "groupquota":
		return classad.Real(g.Size), true
	case "groupresourcesinuse":
		return classad.Real(g.used - g.losing), true
	}
	return classad.Value{}, false
}
