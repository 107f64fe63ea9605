package policy

import (
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/policy/index"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// pass is one walk over the waiting jobs.
type pass struct {
	*Planner
	slots   *index.Slots
	backlog *index.Backlog
	matcher *index.Matcher

	now time.Time
	// reckoned is the time at which past use counts: that of the last event, or of the last step since.
	reckoned time.Time
	options  Options
	policy   events.Policy
	// horizon and typical are those of the pool's run times.
	horizon, typical events.Seconds
	plan             Plan
	// undone says that some job was passed over for want of budget.
	undone bool
	// ignoreWindows is set while why asks what a job could do without them.
	ignoreWindows bool

	bounds   map[boundsKey][]*limit
	limits   map[events.LimitName]*limit
	locals   map[*projection.Host][]events.UserName
	forecast map[*index.Slot]*outlook
	// mixedDomains says of filesystem domains whether their agents run as several accounts.
	mixedDomains map[string]bool
	groups
	search

	reservations
	preemption
	idling
}

func (p *Planner) newPass(now time.Time, opts Options) *pass {
	p.passes++
	p.releases = p.releases[:0]
	ps := &pass{
		Planner: p, slots: p.index.Slots, backlog: p.index.Backlog, matcher: p.index.Matcher,
		now: now, options: opts, policy: p.state.Config.Policy,
		horizon: p.state.RunTimes.Horizon(), typical: p.state.RunTimes.Typical(),
	}
	ps.reckoned = latest(earliest(p.state.Time, now), now.Truncate(ps.shareStep()))
	ps.plantGroups()
	ps.foreseeTurns()
	return ps
}

func (ps *pass) run() Plan {
	ps.tryStrict()
	whole := ps.walk()
	ps.record(whole && !ps.undone)
	ps.wakeForIdleRoom()

	for _, sl := range ps.slots.Paused {
		ps.wakeBy(sl.RefusedUntil)
	}
	if ps.matcher.Timed || ps.backlog.Timed() {
		ps.wakeBy(ps.now.Truncate(time.Second).Add(time.Second))
	}
	if ps.undone || ps.matcher.OverBudget {
		ps.wakeBy(ps.now.Add(retryPause))
	}
	return ps.plan
}

// tryStrict gives the jobs with strict reservations the first turns.
func (ps *pass) tryStrict() {
	for _, r := range ps.state.Reservations() {
		j := ps.state.Job(r.Job)
		if !r.Strict || !ps.now.Before(r.Expires) || j == nil {
			continue
		}
		if q := ps.backlog.Headed(j, r.Job); q != nil && q.TriedIn != ps.passes && ps.takesPart(q.Set) {
			ps.try(q)
		}
	}
}

func (ps *pass) takesPart(s *index.Set) bool { return ps.options.Gangs || !s.Gangs() }

// walk gives each job its turn, and reports whether it reached the end.
func (ps *pass) walk() bool {
	if ps.exhausted() {
		return ps.backlog.Sets == 0
	}
	for ps.lineUpAccounts(); ps.root.waiting > 0; {
		if ps.options.MaxStarts > 0 && len(ps.plan.Starts) >= ps.options.MaxStarts {
			ps.plan.More = true
			return false
		}
		if ps.exhausted() {
			return ps.backlog.Sets == 0
		}
		g := ps.root.next()
		a := g.accounts.first()
		if q := a.next().queue; a.standing == passing && !ps.fitsNow(q) {
			// It must not take the reservation from a job that has waited longer.
			a.unfit = q
		} else {
			result := ps.try(q)
			if result != dealtWith && ps.policy == events.PolicyFCFS {
				return true
			}
			ps.moveOn(a, result)
		}
		if a.line.Len() > 0 {
			ps.rate(a)
		} else {
			g.countWaiting(-1)
		}
		g.accounts.update(a.line.Len() > 0)
	}
	return true
}

// exhausted reports whether no job's turn could come to anything.
func (ps *pass) exhausted() bool {
	b := ps.backlog
	return ps.slots.Full() && !ps.preempts() && b.Locals == 0 && (b.Gangs == 0 || !ps.options.Gangs)
}

// wakeBy asks for another pass no later than a time, if that is still to come.
func (ps *pass) wakeBy(at time.Time) {
	if at.After(ps.now) {
		ps.plan.Wake = earliest(ps.plan.Wake, at)
	}
}

// put makes the map if need be: most are never used.
func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}
