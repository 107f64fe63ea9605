// Package policy says what is best: which waiting jobs should start, and where.
package policy

import (
	"slices"
	"time"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/projection"
	"github.com/roost-sched/roost/services/internal/rules"
)

// Planner plans for one state, which it never changes.
type Planner struct{}

// NewPlanner returns a planner.
func NewPlanner() *Planner { return new(Planner) }

// Options bound a plan.
type Options struct {
	Gangs     bool
	MaxStarts int
}

// Plan is what should be done now.
type Plan struct {
	Serial, Gangs rules.Proposal
	Wake          time.Time
	More          bool
}

// Plan starts jobs in order of submission, on the first slots that fit.
func (*Planner) Plan(s *projection.State, now time.Time, opts Options) (plan Plan) {
	var queues []*projection.Queue
	for _, a := range s.Accounts() {
		queues = append(queues, a.Queues...)
	}
	slices.SortFunc(queues, func(a, b *projection.Queue) int { return a.Jobs[0].ID.Compare(b.Jobs[0].ID) })
	p := pass{s, now, map[*projection.Slot]events.Resources{}, map[events.LimitName]projection.Millionths{}}
	for _, q := range queues {
		if q.Universe != events.Parallel {
			p.drain(q, &plan.Serial)
		} else if opts.Gangs {
			p.drain(q, &plan.Gangs)
		}
	}
	return plan
}

type pass struct {
	state  *projection.State
	now    time.Time
	taken  map[*projection.Slot]events.Resources
	limits map[events.LimitName]projection.Millionths
}

func (p *pass) drain(q *projection.Queue, into *rules.Proposal) {
	for _, j := range q.Jobs {
		for i := range j.Count {
			nodes := p.place(q)
			if nodes == nil {
				return
			}
			into.Starts = append(into.Starts, rules.Start{Job: j.One(j.ID.Proc + i).ID, Nodes: nodes})
		}
	}
}

func (p *pass) place(q *projection.Queue) (nodes []rules.Placement) {
	for _, use := range q.Limits {
		if size, ok := p.state.LimitSize(use.Name); ok && p.state.LimitInUse(use.Name)+p.limits[use.Name]+use.Amount > size {
			return nil
		}
	}
	mine := map[*projection.Slot]events.Resources{}
	for _, part := range q.Parts {
		for range part.Nodes {
			place, ok := p.find(q, part, mine)
			if !ok {
				return nil
			}
			nodes = append(nodes, place)
		}
	}
	for slot, taken := range mine {
		p.taken[slot] = p.taken[slot].Plus(taken)
	}
	for _, use := range q.Limits {
		p.limits[use.Name] += use.Amount
	}
	return nodes
}

func (p *pass) find(q *projection.Queue, part projection.Part, mine map[*projection.Slot]events.Resources) (rules.Placement, bool) {
	for _, h := range p.state.Hosts() {
		if !h.Open() || q.Domain != "" && q.Domain != h.Class.Domain {
			continue
		}
		if q.Universe == events.Local {
			return rules.Placement{Host: h.Name}, true
		}
		for _, slot := range h.Slots {
			ad := &projection.SlotAd{Slot: slot, Free: slot.Free().Minus(p.taken[slot]).Minus(mine[slot])}
			if ad.Free.Covers(part.Request) && (q.Universe != events.Parallel || slot.Class.Dedicated) &&
				p.holds(part.Profile.Requirements, part.Profile.Ad, ad) && p.holds(slot.Class.Start, ad, part.Profile.Ad) {
				mine[slot] = mine[slot].Plus(slot.Takes(part.Request))
				return rules.Placement{Host: h.Name, Slot: slot.Number}, true
			}
		}
	}
	return rules.Placement{}, false
}

func (p *pass) holds(expr *classad.Expr, my, target classad.Scope) bool {
	return expr == nil || expr.Eval(&classad.Env{My: my, Target: target, Now: p.now}).IsTrue()
}
