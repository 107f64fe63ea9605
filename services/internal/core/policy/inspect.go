package policy

import (
	"slices"
	"time"

	"github.com/roost-sched/roost/events"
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
	KeptBy, Own *Booking
	// Earliest is when it should fit if it were next, or zero.
	Earliest time.Time
	// Length is how long it is expected to run.
	Length time.Duration
	// Behind, if set, is an account that wants the same slots and goes first,
	// since the job's own has all of its Share.
	Behind *projection.Account
	Share  Share
}

// Booking is a reservation as it works out now.
type Booking struct {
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

// NewInspector indexes the state's slots.
func NewInspector(s *projection.State, now time.Time) *Inspector {
	p := NewPlanner()
	p.follow(s)
	p.pool.catchUp(0, now)
	return &Inspector{planner: p, now: now.Round(0).UTC()}
}

// Inspect looks at one of a queue's jobs.
func (in *Inspector) Inspect(q *projection.Queue, id events.JobID) Finding {
	p := in.planner
	p.matcher.begin(in.now)
	p.pool.catchUp(p.state.Seq, in.now)
	ps := p.newPass(in.now, Options{Gangs: true})
	f := ps.inspect(ps.entryOf(q, id))
	if f.Fits && f.Limit == "" {
		f.KeptBy, f.Limit = in.keeper(ps, q, id)
	}
	f.Undecided = p.matcher.starved && !f.LimitTooSmall
	return f
}

func (ps *pass) entryOf(q *projection.Queue, id events.JobID) *entry {
	known := ps.backlog.entries[q]
	if known == nil {
		known = ps.backlog.add(q)
	}
	return &entry{Queue: q, lane: known.lane, head: id, since: ps.state.Job(id).Since}
}

func (ps *pass) inspect(e *entry) (f Finding) {
	t := ps.termOf(e)
	f.Length = t.end.Sub(t.began)
	short, tooSmall := ps.shortLimit(e)
	if short != nil {
		f.Limit, f.LimitTooSmall = short.name, tooSmall
	}
	if e.Universe == events.Local {
		f.Feasible, f.Fits = ps.localRoom(e)
	} else {
		free, _ := ps.place(e, t)
		f.Feasible, f.Fits = free != nil || ps.feasible(e), free != nil
	}
	if tooSmall || !f.Feasible {
		return f
	}
	own := ps.recallHolds(e)
	switch {
	case own != nil:
		f.Own = ps.booking(own)
	case short != nil || !f.Fits:
		f.Earliest = ps.soonest(e)
	}
	if short == nil && !f.Fits && own == nil && ps.policy == events.PolicyDefault {
		f.Behind, f.Share = ps.behind(e)
	}
	return f
}

func (ps *pass) localRoom(e *entry) (feasible, fits bool) {
	for _, h := range ps.state.Hosts() {
		room, suits := LocalRoom(h, e.Queue)
		feasible, fits = feasible || suits, fits || room > 0
	}
	return feasible, fits
}

// recallHolds works out the holds of the log's reservations, and returns that of
// the entry's job.
func (ps *pass) recallHolds(e *entry) (own *hold) {
	for _, strict := range []bool{true, false} {
		for _, r := range ps.state.Reservations() {
			j := ps.state.Job(r.Job)
			if r.Strict != strict || !ps.now.Before(r.Expires) || j == nil || j.Queue == nil {
				continue
			}
			h := ps.newHold(ps.entryOf(j.Queue, r.Job), len(r.Slots) > 0)
			h.strict, h.preempts = r.Strict, r.Preempts
			for lim := range ps.limitsOf(h.entry) {
				if _, reserved := r.Limits[lim.name]; reserved && lim.hold == nil {
					lim.hold = h
				}
			}
			ps.workOut(h)
			if ps.holds = append(ps.holds, h); r.Job == e.head {
				own = h
			}
		}
	}
	return own
}

func (ps *pass) booking(h *hold) *Booking {
	b := &Booking{Job: ps.state.Job(h.job), ID: h.job, Start: h.start, Strict: h.strict, Preempts: h.preempts}
	if h.tight {
		b.Brief = ps.horizons(briefHorizons)
	}
	for _, hs := range h.slots {
		b.Hosts = append(b.Hosts, hs.slot.Host.Name)
	}
	slices.Sort(b.Hosts)
	b.Hosts = slices.Compact(b.Hosts)
	return b
}

// soonest returns when a job should fit on what nobody has reserved, or zero.
func (ps *pass) soonest(e *entry) time.Time {
	if e.Universe == events.Local {
		return time.Time{}
	}
	h := ps.newHold(e, true)
	h.start = ps.limitsReady(e)
	if start, lots := ps.earliest(h, ps.candidates(h)); lots != nil {
		return start
	}
	return time.Time{}
}

// behind returns an account that gets the next slot that the job could use.
func (ps *pass) behind(e *entry) (*projection.Account, Share) {
	const maxRivals = 8
	var accounts []*projection.Account
	for _, a := range ps.state.Accounts() {
		if a.Queued > 0 {
			accounts = append(accounts, a)
		}
	}
	shares := Shares(ps.state, accounts, ps.pool.cpus, ps.now)
	own := shares[slices.Index(accounts, e.Account)]
	for i, tries := 0, 0; own.yields(ps.contends(e)) && i < len(accounts) && tries < maxRivals; i++ {
		if accounts[i] == e.Account || shares[i].Over() {
			continue
		}
		tries++
		q := slices.MinFunc(accounts[i].Queues, func(a, b *projection.Queue) int { return a.Jobs[0].ID.Compare(b.Jobs[0].ID) })
		if ps.competes(ps.entryOf(q, q.Jobs[0].ID), e) {
			return accounts[i], own
		}
	}
	return nil, own
}

func (ps *pass) competes(rival, e *entry) bool {
	if short, _ := ps.shortLimit(rival); short != nil || rival.Universe == events.Local || !ps.feasible(rival) {
		return false
	}
	return slices.ContainsFunc(ps.pool.named, func(sl *slot) bool { return ps.suits(e, sl) && ps.suits(rival, sl) })
}
