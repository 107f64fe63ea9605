// Package policy says what is best: which jobs start where, which get a
// reservation, and which must make room.
//
// It is pure. A plan depends on the state and the time alone, and any part of
// it may be dropped: a [Planner] keeps only indexes, which it brings up to date
// from the state at the cost of what changed.
//
// A pass walks the waiting jobs in fair order. A job that fits starts. One that
// does not gets a hold on what it needs, and the jobs behind it may use that
// only if they are expected to end in time. A hold that has mattered is
// recorded as a reservation.
package policy

import (
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/rules"
)

// Options bound a pass.
type Options struct {
	// Gangs is false to plan as if no parallel job were queued.
	Gangs bool
	// MaxStarts bounds the jobs that one pass starts. Zero is no bound.
	MaxStarts int
}

// Plan is the outcome of a pass. Each half is valid without the other.
type Plan struct {
	Serial, Gangs rules.Proposal
	// Wake, unless it is zero, is when to plan again though no event has come.
	Wake time.Time
	// More says that MaxStarts cut the pass short.
	More bool
}

// Planner follows one state. One goroutine may use it.
type Planner struct {
	state   *projection.State
	seq     events.Seq
	policy  events.Policy
	pool    *pool
	matcher *matcher
	backlog *backlog
	passes  uint64
	// settled says that the last pass had nothing to propose, with these
	// options and until wake.
	settled bool
	options Options
	wake    time.Time
}

// NewPlanner returns a planner that has seen no state.
func NewPlanner() *Planner { return new(Planner) }

// Plan makes one pass. It does not change the state.
func (p *Planner) Plan(s *projection.State, now time.Time, opts Options) Plan {
	now = now.Round(0).UTC()
	news := p.catchUp(s, now)
	due := !p.wake.IsZero() && !now.Before(p.wake)
	if p.settled && !news && !due && opts.Gangs == p.options.Gangs {
		return Plan{Wake: p.wake}
	}
	plan := p.newPass(now, opts).run()
	p.settled = plan.Serial.Empty() && plan.Gangs.Empty()
	p.options, p.wake = opts, plan.Wake
	return plan
}

// catchUp brings the indexes up to date, and undoes what the last pass assumed.
// It reports whether a pass could find anything new.
func (p *Planner) catchUp(s *projection.State, now time.Time) (news bool) {
	if p.state != s || p.pool.layout != s.Layout || p.policy != s.Config.Policy {
		p.follow(s)
	}
	p.matcher.begin(now)
	change := p.pool.catchUp(p.seq, now)
	news = p.backlog.catchUp(p.seq, change, now)
	p.seq = s.Seq
	return news || p.pool.ranking > 0 || len(change.all) > 0 && len(s.Reservations()) > 0
}

func (p *Planner) follow(s *projection.State) {
	m := newMatcher()
	*p = Planner{state: s, policy: s.Config.Policy, matcher: m, pool: newPool(s), backlog: newBacklog(s, m)}
}
