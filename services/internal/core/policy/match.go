package policy

import (
	"math"
	"time"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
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

// Match is a job and a slot as each other's expressions see them.
type Match struct {
	// Slot says afterwards what was read of it.
	Slot projection.SlotAd
	Job  classad.Scope
	Env  classad.Env
}

// OfJob evaluates one of the job's expressions.
func (m *Match) OfJob(expr *classad.Expr) classad.Value {
	m.Env.My, m.Env.Target = m.Job, &m.Slot
	return expr.Eval(&m.Env)
}

// OfSlot evaluates one of the slot's expressions.
func (m *Match) OfSlot(expr *classad.Expr) classad.Value {
	m.Env.My, m.Env.Target = &m.Slot, m.Job
	return expr.Eval(&m.Env)
}

// Wants reports whether requirements of the job's, if any, hold.
func (m *Match) Wants(requirements *classad.Expr) bool {
	return requirements == nil || m.OfJob(requirements).IsTrue()
}

// Starts reports whether the slot's START takes the job.
func (m *Match) Starts() bool {
	start := m.Slot.Slot.Class.Start
	return start == nil || m.OfSlot(start).IsTrue()
}

// TakesUniverse reports whether slots of a class take the queue's sort of job.
func TakesUniverse(class *projection.Class, q *projection.Queue) bool {
	return q.Universe != events.Parallel || class.Dedicated
}

// InDomain reports whether slots of a class can reach the queue's files.
func InDomain(class *projection.Class, q *projection.Queue) bool {
	return q.Domain == "" || q.Domain == class.Domain
}

func rankOf(value classad.Value) float64 {
	if rank, ok := value.Number(); ok && !math.IsNaN(rank) {
		return rank
	}
	return 0
}

// verdict is what a job and a slot make of each other.
type verdict struct {
	matches bool
	// rank is the job's of the slot, and hostRank the slot's of the job.
	rank, hostRank float64
}

// profile remembers the verdicts on like jobs, each for as many slots as the
// attributes that it read allow.
type profile struct {
	*projection.Profile
	lanes     int
	byClass   map[*projection.Class]verdict
	bySize    map[sized]verdict
	bySlot    map[*slot]slotVerdict
	lastClass *projection.Class
	last      verdict
	// These say what any evaluation so far has read.
	readsSlot, readsFree, readsClock bool
	era                              era
}

type sized struct {
	class *projection.Class
	free  events.Resources
}

// slotVerdict has the latest verdicts on one slot: when empty, and when not.
type slotVerdict [2]struct {
	verdict
	advertised events.Seq
	free       events.Resources
	readFree   bool
}

// era is how long a profile's verdicts hold.
type era struct {
	flushes uint64
	second  int64
}

// matcher evaluates matches within a budget.
type matcher struct {
	profiles map[*projection.Profile]*profile
	match    Match
	verdicts int
	era      era
	spent    map[*projection.Account]int
	// starved is set when a verdict was not reached for want of budget, and
	// timed when one that read the clock was used. The caller resets them.
	starved, timed bool
}

func newMatcher() *matcher {
	return &matcher{profiles: map[*projection.Profile]*profile{}, spent: map[*projection.Account]int{}}
}

func (m *matcher) begin(now time.Time) {
	m.match.Env = classad.Env{Now: now}
	m.era.second, m.starved, m.timed = now.Unix(), false, false
	clear(m.spent)
	if m.verdicts > maxVerdicts {
		m.verdicts = 0
		m.era.flushes++
		for _, p := range m.profiles {
			p.forget(m.era)
		}
	}
}

func (m *matcher) take(of *projection.Profile) *profile {
	p := m.profiles[of]
	if p == nil {
		p = &profile{Profile: of}
		m.profiles[of] = p
	}
	p.lanes++
	return p
}

func (m *matcher) drop(p *profile) {
	if p.lanes--; p.lanes == 0 {
		m.verdicts -= len(p.byClass) + len(p.bySize) + len(p.bySlot)
		delete(m.profiles, p.Profile)
	}
}

func (p *profile) forget(now era) {
	p.byClass, p.bySize, p.bySlot, p.lastClass, p.era = nil, nil, nil, nil, now
}

// judge gives the verdict on one part of a lane's jobs and a slot with some
// resources free.
func (m *matcher) judge(l *lane, part int, sl *slot, free events.Resources) verdict {
	p := l.profiles[part]
	if !TakesUniverse(sl.Class, l.shape) || !InDomain(sl.Class, l.shape) {
		return verdict{}
	}
	if p.readsClock && p.era != m.era {
		m.verdicts -= len(p.byClass) + len(p.bySize) + len(p.bySlot)
		p.forget(m.era)
	}
	v, ok := p.recall(sl, free)
	if !ok {
		v = m.evaluate(l.shape.Account, p, sl, free)
	}
	m.timed = m.timed || p.readsClock
	return v
}

func (p *profile) recall(sl *slot, free events.Resources) (verdict, bool) {
	if sl.Class == p.lastClass {
		return p.last, true
	}
	if v, ok := p.byClass[sl.Class]; ok {
		p.lastClass, p.last = sl.Class, v
		return v, true
	}
	if v, ok := p.bySize[sized{sl.Class, free}]; ok {
		return v, true
	}
	for _, v := range p.bySlot[sl] {
		if v.advertised == sl.advertised && (!v.readFree || v.free == free) {
			return v.verdict, true
		}
	}
	return verdict{}, false
}

func (m *matcher) evaluate(account *projection.Account, p *profile, sl *slot, free events.Resources) (v verdict) {
	match := &m.match
	before := match.Env.Steps
	if before > passSteps || m.spent[account] > accountSteps {
		m.starved = true
		return v
	}
	match.Slot, match.Job, match.Env.ClockRead = projection.SlotAd{Slot: sl.Slot, Free: free}, p.Ad, false
	if v.matches = match.Wants(p.Requirements) && match.Starts(); v.matches {
		if p.Rank != nil {
			v.rank = rankOf(match.OfJob(p.Rank))
		}
		if sl.Class.Rank != nil {
			v.hostRank = rankOf(match.OfSlot(sl.Class.Rank))
		}
	}
	match.Env.Steps += matchSteps
	m.spent[account] += match.Env.Steps - before
	m.verdicts++
	p.era = m.era
	p.remember(match, sl, v)
	return v
}

func (p *profile) remember(match *Match, sl *slot, v verdict) {
	read := match.Slot
	p.readsSlot, p.readsFree = p.readsSlot || read.ReadSlot, p.readsFree || read.ReadFree
	p.readsClock = p.readsClock || match.Env.ClockRead
	switch {
	case read.ReadSlot:
		both := p.bySlot[sl]
		one := &both[0]
		if read.Free != sl.Total {
			one = &both[1]
		}
		one.verdict, one.advertised, one.free, one.readFree = v, sl.advertised, read.Free, read.ReadFree
		put(&p.bySlot, sl, both)
	case read.ReadFree:
		put(&p.bySize, sized{sl.Class, read.Free}, v)
	default:
		put(&p.byClass, sl.Class, v)
	}
}

// put makes the map if need be: most are never used.
func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}
