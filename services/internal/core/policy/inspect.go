package policy

import (
	"slices"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/policy/index"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// Finding is what a pass makes of one waiting job, with the log's reservations
// ahead of it.
type Finding struct {
	// Undecided says that the job's expressions cost too much to tell.
	Undecided bool
	// Feasible says that it would fit if nothing ran, and Fits that it fits on
	// what is free. Neither counts limits or reservations.
	Feasible, Fits bool
	// Limit is one that is too small for it, has too little left, or is reserved.
	Limit         events.LimitName
	LimitTooSmall bool
	// KeptBy is the reservation that is all that keeps it from starting, and Own its own.
	KeptBy, Own *Reservation
	// Earliest is when it should fit if it were next, or zero.
	Earliest time.Time
	// Length is how long it is expected to run.
	Length time.Duration
	// Behind, if set, is an account that wants the same slots and goes first,
	// since the job's own has all of its Share.
	Behind *projection.Account
	Share  Share
}

// Reservation is a reservation as it works out now.
type Reservation struct {
	Job              *projection.Job
	ID               events.JobID
	Start            time.Time
	Hosts            []events.HostName
	Strict, Preempts bool
	// Brief, unless it is zero, is the longest that a job may be to pass it.
	Brief time.Duration
}

// Inspector asks the planner's questions of single jobs, in a state that does
// not change meanwhile. One goroutine may use it.
type Inspector struct {
	planner *Planner
	now     time.Time
	// whole is nil until some job's answer needs it.
	whole *pass
}

// NewInspector returns an inspector of a state at a time.
func NewInspector(s *projection.State, now time.Time) *Inspector {
	p := NewPlanner()
	p.follow(s)
	return &Inspector{planner: p, now: now.Round(0).UTC()}
}

// Inspect looks at one of a queue's jobs.
func (in *Inspector) Inspect(q *projection.Queue, id events.JobID) Finding {
	p := in.planner
	p.index.CatchUpSlots(in.now)
	ps := p.newPass(in.now, Options{Gangs: true})
	f := ps.inspect(ps.backlog.Single(q, id))
	if f.Fits && f.Limit == "" {
		f.KeptBy, f.Limit = in.obstacle(ps, q, id)
	}
	f.Undecided = ps.matcher.OverBudget && !f.LimitTooSmall
	return f
}

func (ps *pass) inspect(q *index.Queue) (f Finding) {
	r := ps.runOf(q)
	f.Length = r.end.Sub(r.began)
	short, tooSmall := ps.shortLimit(q)
	if short != nil {
		f.Limit, f.LimitTooSmall = short.name, tooSmall
	}
	if q.Universe == events.Local {
		f.Feasible, f.Fits = ps.localRoom(q)
	} else {
		free, _ := ps.place(q, r)
		f.Feasible, f.Fits = free != nil || ps.feasible(q), free != nil
	}
	if tooSmall || !f.Feasible {
		return f
	}
	own := ps.recall(q)
	switch {
	case own != nil:
		f.Own = ps.describe(own)
	case short != nil || !f.Fits:
		f.Earliest = ps.soonest(q)
	}
	if short == nil && !f.Fits && own == nil && ps.policy == events.PolicyDefault {
		f.Behind, f.Share = ps.behind(q)
	}
	return f
}

func (ps *pass) localRoom(q *index.Queue) (feasible, fits bool) {
	for _, h := range ps.state.Hosts() {
		room, suits := LocalRoom(h, q.Queue)
		feasible, fits = feasible || suits, fits || room > 0
	}
	return feasible, fits
}

// recall works out the log's reservations, and returns that of the queue's next job.
func (ps *pass) recall(q *index.Queue) (own *reservation) {
	for _, strict := range []bool{true, false} {
		for _, r := range ps.state.Reservations() {
			j := ps.state.Job(r.Job)
			if r.Strict != strict || !ps.now.Before(r.Expires) || j == nil || j.Queue == nil {
				continue
			}
			res := ps.newReservation(ps.backlog.Single(j.Queue, r.Job), len(r.Slots) > 0)
			res.strict, res.preempts = r.Strict, r.Preempts
			for lim := range ps.limitsOf(res.queue) {
				if _, reserved := r.Limits[lim.name]; reserved && lim.reservation == nil {
					lim.reservation = res
				}
			}
			ps.workOut(res)
			if ps.made = append(ps.made, res); r.Job == q.Next {
				own = res
			}
		}
	}
	return own
}

func (ps *pass) describe(res *reservation) *Reservation {
	b := &Reservation{Job: ps.state.Job(res.job), ID: res.job, Start: res.start, Strict: res.strict, Preempts: res.preempts}
	if res.tight {
		b.Brief = ps.horizons(briefHorizons)
	}
	for _, rs := range res.slots {
		b.Hosts = append(b.Hosts, rs.slot.Host.Name)
	}
	slices.Sort(b.Hosts)
	b.Hosts = slices.Compact(b.Hosts)
	return b
}

// soonest returns when a job should fit on what nobody has reserved, or zero.
func (ps *pass) soonest(q *index.Queue) time.Time {
	if q.Universe == events.Local {
		return time.Time{}
	}
	res := ps.newReservation(q, true)
	res.start = ps.limitsReady(q)
	if start, places := ps.firstFit(res, ps.candidates(res)); places != nil {
		return start
	}
	return time.Time{}
}

// behind returns an account that gets the next slot that the job could use.
func (ps *pass) behind(q *index.Queue) (*projection.Account, Share) {
	const maxRivals = 8
	var accounts []*projection.Account
	for _, a := range ps.state.Accounts() {
		if a.Queued > 0 {
			accounts = append(accounts, a)
		}
	}
	due := shares(ps.state, accounts, ps.slots.CPUs, ps.now)
	own := due[slices.Index(accounts, q.Account)]
	for i, tries := 0, 0; own.yields(ps.contends(q)) && i < len(accounts) && tries < maxRivals; i++ {
		if accounts[i] == q.Account || due[i].Over() {
			continue
		}
		tries++
		first := slices.MinFunc(accounts[i].Queues, func(a, b *projection.Queue) int { return a.Jobs[0].ID.Compare(b.Jobs[0].ID) })
		if ps.competes(ps.backlog.Single(first, first.Jobs[0].ID), q) {
			return accounts[i], own
		}
	}
	return nil, own
}

func (ps *pass) competes(rival, q *index.Queue) bool {
	if short, _ := ps.shortLimit(rival); short != nil || rival.Universe == events.Local || !ps.feasible(rival) {
		return false
	}
	return slices.ContainsFunc(ps.slots.All(), func(sl *index.Slot) bool { return ps.suits(q, sl) && ps.suits(rival, sl) })
}
