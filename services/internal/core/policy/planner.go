package policy

import (
	"time"

	"github.com/roost-sched/roost/services/internal/core/policy/index"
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

// Plan is the outcome of a pass.
type Plan struct {
	rules.Proposal
	// Wake, unless it is zero, is when to plan again though no event has come.
	Wake time.Time
	// More says that MaxStarts cut the pass short.
	More bool
}

// Planner follows one state. One goroutine may use it.
type Planner struct {
	state  *projection.State
	index  *index.Index
	passes uint64
	// bounded says that some user has a ceiling, or some group a quota.
	bounded bool
	// settled says that the last pass had nothing to propose, with these
	// options and until wake.
	settled bool
	options Options
	wake    time.Time
	// Each pass reuses the memory of these.
	accounts map[*projection.Account]*account
	offers   []offer
	releases []release
}

// NewPlanner returns a planner that has seen no state.
func NewPlanner() *Planner { return new(Planner) }

// Plan makes one pass. It does not change the state.
func (p *Planner) Plan(s *projection.State, now time.Time, opts Options) Plan {
	now = now.Round(0).UTC()
	p.follow(s)
	news := p.index.CatchUp(now)
	due := !p.wake.IsZero() && !now.Before(p.wake)
	if p.settled && !news && !due && opts.Gangs == p.options.Gangs {
		return Plan{Wake: p.wake}
	}
	plan := p.newPass(now, opts).run()
	p.settled, p.options, p.wake = plan.Empty(), opts, plan.Wake
	return plan
}

func (p *Planner) follow(s *projection.State) {
	if p.index == nil || !p.index.Follows(s) {
		*p = Planner{state: s, index: index.New(s), accounts: map[*projection.Account]*account{}}
		p.bounded = s.HasQuotas() || s.HasCeilings()
	}
}
