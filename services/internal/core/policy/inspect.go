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
	// Limits is what it takes, on the slots that it waits for.
	Limits []projection.LimitUse
	// KeptBy is the reservation that is all that keeps it from starting, and Own its own.
	KeptBy, Own *Reservation
	// Earliest is when it should fit if it were next, or zero.
	Earliest time.Time
	// Length is how long it is expected to run, and Longest what counts before a window.
	Length, Longest time.Duration
	// Closing, if set, is a host that it could use but for a maintenance window.
	Closing *projection.Host
	// For a local job without a host, Places is the best of those that would take
	// it, and NotStarted counts those that its requirements or their START rule out.
	Places     Places
	NotStarted int
	// OtherAccounts counts those whose agents run as another user.
	OtherAccounts int
	// Behind, if set, is an account that wants the same slots and goes first,
	// since the job's own has all of its Share.
	Behind *projection.Account
	Share  Share
	// Quota, if set, is a ceiling or a quota that takes the place of Limit, or the
	// quota that its group has filled, so that BehindGroup goes first.
	Quota       *Quota
	BehindGroup events.UserName
}

// Quota is where a job stands against a ceiling or a quota.
type Quota struct {
	Bound
	Needed, Size, InUse float64
	// Surplus says that it only orders the groups, and the job may exceed it.
	Surplus bool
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
	if f.Fits && f.Limit == "" && f.Quota == nil {
		f.KeptBy, f.Limit = in.obstacle(ps, q, id)
	}
	if lim := ps.limits[f.Limit]; lim != nil && lim.bound != nil {
		ps.findBound(&f, lim, ps.asks(q, lim.bound))
	}
	f.Undecided = ps.matcher.OverBudget && !f.LimitTooSmall
	return f
}

func (ps *pass) inspect(q *index.Queue) (f Finding) {
	r := ps.runOf(q)
	f.Length, f.Longest = r.end.Sub(r.began), ps.longestRun(q)
	if q.LimitsByHost {
		ps.presumeLimits(q)
	}
	short, tooSmall := ps.shortLimit(q)
	if short != nil {
		f.Limit, f.LimitTooSmall = short.name, tooSmall
	}
	if q.Universe == events.Local {
		ps.inspectLocal(&f, q)
	} else {
		free, _ := ps.place(q, r)
		f.Feasible, f.Fits = free != nil || ps.feasible(q), free != nil
		if !f.Fits {
			f.Closing = ps.closingHost(q, f.Feasible)
		}
		if lim := ps.overdrawn(q, free); lim != nil && short == nil {
			ps.findBound(&f, lim, ps.takes(q, free, lim.bound))
		}
	}
	if f.Limits = q.Limits(); tooSmall || !f.Feasible {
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
		ps.findRival(&f, q)
	}
	return f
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
			if res.queue.LimitsByHost {
				ps.presumeLimits(res.queue)
			}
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

// findBound turns a limit that is a ceiling or a quota into the finding's Quota.
func (ps *pass) findBound(f *Finding, lim *limit, needed projection.Millionths) {
	f.Limit, f.LimitTooSmall = "", false
	f.Quota = &Quota{Bound: *lim.bound, Needed: needed.Float(), Size: lim.size.Float(), InUse: (lim.size - lim.left).Float()}
}

// findRival looks for an account that gets the next slot that the job could use:
// first in a group that goes before its own, and then in its own.
func (ps *pass) findRival(f *Finding, q *index.Queue) {
	const maxRivals = 8
	mine := ps.leafOf(q.Account)
	var peers, others []*projection.Account
	for _, a := range ps.state.Accounts() {
		if a.Queued == 0 {
			continue
		}
		g := ps.leafOf(a)
		if g.countWaiting(1); g == mine {
			peers = append(peers, a)
		} else {
			others = append(others, a)
		}
	}
	ps.root.divide()
	tries := 0
	competes := func(a *projection.Account) bool {
		first := slices.MinFunc(slices.Collect(ps.state.QueuesOf(a)), func(a, b *projection.Queue) int { return a.Jobs[0].ID.Compare(b.Jobs[0].ID) })
		tries++
		return ps.competes(ps.backlog.Single(first, first.Jobs[0].ID), q)
	}
	for _, a := range others {
		if own, theirs := siblings(mine, ps.leafOf(a)); tries < maxRivals && own.used >= own.Share && groupFirst(theirs, own) && competes(a) {
			f.Quota = &Quota{Bound: Bound{Group: own.Group}, Needed: q.Weight.Float(), Size: own.Size, InUse: own.used, Surplus: true}
			f.BehindGroup = theirs.Group
			return
		}
	}
	due := shares(ps.state, peers, mine.size(), ps.reckoned)
	f.Share, tries = due[slices.Index(peers, q.Account)], 0
	for i, a := range peers {
		if tries < maxRivals && f.Share.yields(ps.contends(q)) && a != q.Account && !due[i].Over() && competes(a) {
			f.Behind = a
			return
		}
	}
}

func (ps *pass) competes(rival, q *index.Queue) bool {
	if short, _ := ps.shortLimit(rival); short != nil || rival.Universe == events.Local || !ps.feasible(rival) {
		return false
	}
	return slices.ContainsFunc(ps.slots.All(), func(sl *index.Slot) bool { return ps.suits(q, sl) && ps.suits(rival, sl) })
}
