package index

import (
	"time"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/match"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// The work that expressions may cost one pass, in classad's steps: some
// milliseconds for each account. What is left undone is taken up by the next
// pass, where the answers so far are remembered.
const (
	accountSteps = 500_000
	passSteps    = 8 * accountSteps
	// matchSteps is the price of setting up a match and remembering it.
	matchSteps  = 20
	maxVerdicts = 1 << 20
)

// Verdict is what a job and a slot make of each other.
type Verdict struct {
	Matches bool
	// Rank is the job's of the slot, and HostRank the slot's of the job.
	Rank, HostRank float64
	// terms is nil for most jobs.
	terms *terms
}

type terms struct {
	gpus   projection.GPUSet
	limits []projection.LimitUse
}

// GPUs returns those of the slot that the job may be given.
func (v Verdict) GPUs() projection.GPUSet {
	switch {
	case !v.Matches:
		return 0
	case v.terms == nil:
		return projection.AnyGPU
	}
	return v.terms.gpus
}

// Limits returns what concurrency_limits_expr has the job take there.
func (v Verdict) Limits() []projection.LimitUse {
	if !v.Matches || v.terms == nil {
		return nil
	}
	return v.terms.limits
}

// Reads is what expressions have read that slots of one class need not share.
type Reads uint8

// The things that can be read.
const (
	// ReadsSlot is a name, a number or a total, and ReadsRoom what the slot has free.
	ReadsSlot Reads = 1 << iota
	ReadsRoom
	ReadsClock
)

// profile remembers the verdicts on like jobs, each for as many slots as the
// attributes that it read allow.
type profile struct {
	*projection.Profile
	sets    int
	byClass map[*projection.Class]Verdict
	byRoom  map[classRoom]Verdict
	bySlot  map[*Slot]slotVerdicts
	// reads is of all evaluations so far, and second when the last was.
	reads  Reads
	second int64
}

type classRoom struct {
	class *projection.Class
	room  events.Resources
}

// slotVerdicts has the latest verdicts on one slot: when empty, and when not.
type slotVerdicts [2]struct {
	Verdict
	advertised events.Seq
	room       events.Resources
	readRoom   bool
}

// Matcher evaluates matches within a budget.
type Matcher struct {
	// OverBudget is set when a verdict was not reached for want of budget. The caller may reset it.
	OverBudget bool
	// Timed is set when a verdict that read the clock was used in this pass.
	Timed bool

	state    *projection.State
	profiles map[*projection.Profile]*profile
	pair     match.Pair
	verdicts int
	second   int64
	spent    map[*projection.Account]int
	standIns map[events.HostName]*Slot
}

func newMatcher(s *projection.State) *Matcher {
	return &Matcher{state: s, profiles: map[*projection.Profile]*profile{}, spent: map[*projection.Account]int{}}
}

func (m *Matcher) begin(now time.Time) {
	m.pair.Env = classad.Env{Now: now}
	m.second, m.OverBudget, m.Timed = now.Unix(), false, false
	clear(m.spent)
	if m.verdicts > maxVerdicts {
		for _, p := range m.profiles {
			m.forget(p)
		}
		m.verdicts = 0
	}
}

func (m *Matcher) take(of *projection.Profile) *profile {
	p := m.profiles[of]
	if p == nil {
		p = &profile{Profile: of}
		m.profiles[of] = p
	}
	p.sets++
	return p
}

func (m *Matcher) drop(p *profile) {
	if p.sets--; p.sets == 0 {
		m.forget(p)
		delete(m.profiles, p.Profile)
	}
}

func (m *Matcher) forget(p *profile) {
	m.verdicts -= len(p.byClass) + len(p.byRoom) + len(p.bySlot)
	p.byClass, p.byRoom, p.bySlot = nil, nil, nil
}

// Judge gives the verdict on one part of a set's jobs, and a slot with some room.
func (m *Matcher) Judge(set *Set, part int, sl *Slot, room events.Resources) Verdict {
	if !sl.Class.Suits(set.Needs) {
		return Verdict{}
	}
	p := set.profiles[part]
	if p.reads&ReadsClock != 0 && p.second != m.second {
		m.forget(p)
	}
	v, ok := p.recall(sl, room)
	if !ok {
		v = m.evaluate(set.Account.Account, p, sl, room)
	}
	m.Timed = m.Timed || p.reads&ReadsClock != 0
	return v
}

// StandIn returns a slot of no size, as which a host without slots is judged for a local job.
func (m *Matcher) StandIn(h *projection.Host) *Slot {
	sl := m.standIns[h.Name]
	if sl == nil || sl.advertised != h.Advertised {
		sl = &Slot{Slot: &projection.Slot{Host: h, Name: events.SlotName(h.Name), Class: h.Class}, advertised: h.Advertised}
		put(&m.standIns, h.Name, sl)
	}
	return sl
}

func (p *profile) recall(sl *Slot, room events.Resources) (Verdict, bool) {
	if v, ok := p.byClass[sl.Class]; ok {
		return v, true
	}
	if v, ok := p.byRoom[classRoom{sl.Class, room}]; ok {
		return v, true
	}
	for _, v := range p.bySlot[sl] {
		if v.advertised == sl.advertised && (!v.readRoom || v.room == room) {
			return v.Verdict, true
		}
	}
	return Verdict{}, false
}

func (m *Matcher) evaluate(account *projection.Account, p *profile, sl *Slot, room events.Resources) (v Verdict) {
	if m.Spent() || m.spent[account] > accountSteps {
		m.OverBudget = true
		return v
	}
	pair := &m.pair
	before := pair.Env.Steps
	pair.Slot, pair.Job, pair.Env.ClockRead = projection.SlotAd{Slot: sl.Slot, Free: room}, p.Ad, false
	if v.Matches = pair.Wants(p.Requirements) && pair.Starts(); v.Matches && (p.RequireGPUs != nil || p.Limits != nil) {
		gpus, enough := pair.GPUs(p.Profile)
		limits, valid := pair.Limits(p.Profile)
		v.Matches, v.terms = enough && valid, &terms{gpus, limits}
	}
	if v.Matches {
		if p.Rank != nil {
			v.Rank = match.Number(pair.OfJob(p.Rank))
		}
		if sl.Class.Rank != nil {
			v.HostRank = match.Number(pair.OfSlot(sl.Class.Rank))
		}
	}
	pair.Env.Steps += matchSteps
	m.spent[account] += pair.Env.Steps - before
	m.verdicts++
	p.second = m.second
	p.remember(pair, sl, v)
	return v
}

func (p *profile) remember(pair *match.Pair, sl *Slot, v Verdict) {
	read := pair.Slot
	if pair.Env.ClockRead {
		p.reads |= ReadsClock
	}
	if read.ReadFree {
		p.reads |= ReadsRoom
	}
	switch {
	case read.ReadSlot:
		p.reads |= ReadsSlot
		both := p.bySlot[sl]
		one := &both[0]
		if read.Free != sl.Total {
			one = &both[1]
		}
		one.Verdict, one.advertised, one.room, one.readRoom = v, sl.advertised, read.Free, read.ReadFree
		put(&p.bySlot, sl, both)
	case read.ReadFree:
		put(&p.byRoom, classRoom{sl.Class, read.Free}, v)
	default:
		put(&p.byClass, sl.Class, v)
	}
}
