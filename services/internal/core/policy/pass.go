package policy

import (
	"slices"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/rules"
)

// pass is one walk over the waiting jobs.
type pass struct {
	*Planner
	now     time.Time
	options Options
	horizon events.Seconds
	plan    Plan
	contest
	// undone says that some job was passed over for want of budget.
	undone bool

	limits  map[events.LimitName]*limit
	locals  map[*projection.Host]int
	topRank map[*lane]float64
	// given and reserved are what jobs that went before the walk got and had.
	given map[*user]int
	// reserved has the jobs whose start ends their reservation.
	reserved map[events.JobID]bool
	offers   []offer
	// searched counts the slots that the last search looked at.
	searched       int
	searchedInVain map[*user]int

	// holds is in order of turn, and pending has those not yet worked out.
	holds, pending []*hold
	territories    map[territory]bool
	preemption
}

// outcome is what became of a job's turn.
type outcome uint8

const (
	// dealtWith is a job that starts, or that is out of the way.
	dealtWith outcome = iota
	// waits leaves the job, and laneWaits all the others of its lane too.
	waits
	laneWaits
)

func (p *Planner) newPass(now time.Time, opts Options) *pass {
	p.passes++
	return &pass{
		Planner: p, now: now, options: opts,
		horizon: p.state.RunTimes.Horizon(),
		plan:    Plan{Serial: rules.Proposal{Basis: p.state.Seq}, Gangs: rules.Proposal{Basis: p.state.Seq}},
	}
}

func (ps *pass) run() Plan {
	mixed := ps.options.Gangs && ps.backlog.gangs > 0 && ps.backlog.gangs < ps.backlog.listed
	ps.keepPromises()
	whole := ps.walk()
	ps.record(whole && !ps.undone)

	for _, sl := range ps.pool.paused {
		ps.wakeBy(sl.RefusedUntil)
	}
	if ps.matcher.timed || ps.backlog.timed || len(ps.backlog.barred[barClock]) > 0 {
		ps.wakeBy(ps.now.Truncate(time.Second).Add(time.Second))
	}
	if ps.undone || ps.matcher.starved {
		ps.wakeBy(ps.now.Add(retryPause))
	}
	if mixed && ps.starts() > 0 {
		// The other planner may see it the other way round, and no event may come.
		ps.wakeBy(ps.now.Add(handoverPause))
	}
	return ps.plan
}

// keepPromises gives the jobs with strict reservations the first turns.
func (ps *pass) keepPromises() {
	for _, r := range ps.state.Reservations() {
		j := ps.state.Job(r.Job)
		if !r.Strict || !ps.now.Before(r.Expires) || j == nil {
			continue
		}
		e := ps.backlog.entries[j.Queue]
		if e != nil && e.listed && e.head == r.Job && e.tried != ps.passes && (ps.options.Gangs || !e.lane.gang()) {
			u := e.lane.user
			u.Held = 0
			e.lane.turn = turn{}
			ps.try(e)
			put(&ps.given, u, ps.given[u]+u.Held)
		}
	}
}

// walk gives each job its turn, and reports whether it reached the end.
func (ps *pass) walk() bool {
	if ps.exhausted() {
		return ps.backlog.listed == 0
	}
	for order := ps.fairOrder(); len(order.items) > 0; {
		if ps.options.MaxStarts > 0 && ps.starts() >= ps.options.MaxStarts {
			ps.plan.More = true
			return false
		}
		if ps.exhausted() {
			return ps.backlog.listed == 0
		}
		u := order.items[0]
		l := u.line.items[0]
		if u.standing == passing && !ps.fitsNow(l.next) {
			// It must not take the hold from a job that has waited longer.
			u.unfit = l.next
			ps.rate(u)
			order.update(true)
			continue
		}
		result := ps.try(l.next)
		if result != dealtWith && ps.policy == events.PolicyFCFS {
			return true
		}
		if result == laneWaits && l.wait != waitNothing {
			ps.retire(l)
		}
		if u.line.update(result != laneWaits && ps.pick(l)); len(u.line.items) > 0 {
			ps.rate(u)
		}
		order.update(len(u.line.items) > 0)
	}
	return true
}

// exhausted reports whether no job's turn could come to anything.
func (ps *pass) exhausted() bool {
	b := ps.backlog
	return ps.pool.roomy.Len() == 0 && ps.pool.ranking == 0 && b.locals == 0 && (b.gangs == 0 || !ps.options.Gangs)
}

// fitsNow reports whether the entry's job has its limits and room, as the holds so far leave it.
func (ps *pass) fitsNow(e *entry) bool {
	if short, _ := ps.shortLimit(e); short != nil || e.lane.wait == waitRoom || ps.searchedInVain[e.lane.user] > maxVainSearch {
		return false
	}
	lots, _ := ps.place(e, ps.termOf(e))
	return lots != nil
}

// try gives the entry's job its turn.
func (ps *pass) try(e *entry) outcome {
	ps.undone, ps.matcher.starved = ps.undone || ps.matcher.starved, false
	result := ps.tryLimits(e)
	if result != dealtWith {
		e.tried = ps.passes
	}
	return result
}

func (ps *pass) tryLimits(e *entry) outcome {
	lim, tooSmall := ps.shortLimit(e)
	if lim == nil {
		if e.lane.wait == waitLimit {
			ps.backlog.setWait(e.lane, waitNothing)
		}
		return ps.trySlots(e)
	}
	ps.backlog.watchLimit(lim.name, lim.left)
	if tooSmall {
		ps.backlog.bar(e, barLimit)
		return dealtWith
	}
	if e.Universe != events.Local && !ps.feasible(e) {
		return ps.infeasible(e)
	}
	ps.backlog.setWait(e.lane, waitLimit)
	ps.wait(e, false)
	return laneWaits
}

func (ps *pass) trySlots(e *entry) outcome {
	l, t := e.lane, ps.termOf(e)
	if e.Universe == events.Local {
		if ps.heldLimit(e, t) == nil && ps.startLocal(e, t) {
			return dealtWith
		}
		return l.leave(e, true)
	}
	if l.wait != waitRoom && ps.searchedInVain[l.user] > maxVainSearch {
		ps.undone = true
		return laneWaits
	}
	// Asking first whether it could ever fit spares most such jobs a search.
	if !ps.feasible(e) && !l.reads(readsFree) {
		return ps.infeasible(e)
	}
	var lots []lot
	var kept bool
	for again := l.wait != waitRoom; again; again = ps.workOutRivals(lots) {
		lots, kept = ps.place(e, t)
	}
	switch {
	case ps.matcher.starved:
		return laneWaits
	case lots == nil:
		return ps.noRoom(e, t, kept)
	case ps.heldLimit(e, t) != nil:
		ps.wakeBy(ps.overdueAt(e))
		return l.leave(e, true)
	case len(e.Limits) > 0 && slices.ContainsFunc(lots, func(l lot) bool { return l.slot.held != nil }):
		// Working out a hold on a limit may have held these slots too.
		if lots, kept = ps.place(e, t); lots == nil {
			return ps.noRoom(e, t, kept)
		}
	}
	ps.start(e, t, lots)
	return dealtWith
}

// noRoom deals with a job that does not fit now. kept says that holds had a part in that.
func (ps *pass) noRoom(e *entry, t term, kept bool) outcome {
	l := e.lane
	if !ps.feasible(e) {
		return ps.infeasible(e)
	}
	if ps.pool.ranking > 0 && ps.heldLimit(e, t) == nil && ps.preempt(e) {
		return dealtWith
	}
	ps.wait(e, true)
	if kept {
		ps.wakeBy(ps.overdueAt(e))
		return l.leave(e, true)
	}
	return ps.leaveForRoom(e)
}

// infeasible deals with a job that would not fit the empty pool: it holds nothing.
func (ps *pass) infeasible(e *entry) outcome {
	switch {
	case ps.matcher.starved:
		return laneWaits
	case ps.setAside(e):
		return dealtWith
	default:
		ps.leaveForRoom(e)
		return e.lane.leave(e, false)
	}
}

func (ps *pass) leaveForRoom(e *entry) outcome {
	l := e.lane
	if l.wait != waitRoom && l.key.alone == nil && ps.roomForLeast(l) || ps.matcher.starved {
		return l.leave(e, false)
	}
	if l.wait != waitRoom {
		// A search that ends so is not repeated, so charging for it holds up no job for good.
		put(&ps.searchedInVain, l.user, ps.searchedInVain[l.user]+ps.searched)
	}
	ps.backlog.setWait(l, waitRoom)
	return laneWaits
}

// leave notes that a job waits, for its size alone or also for its length.
func (l *lane) leave(e *entry, long bool) outcome {
	l.failed, l.failedLong = e, long
	return waits
}

func (ps *pass) wait(e *entry, forSlots bool) {
	if ps.policy != events.PolicyFCFS {
		ps.hold(e, forSlots)
	}
}

func (ps *pass) start(e *entry, t term, lots []lot) {
	nodes := make([]rules.Placement, 0, e.Nodes())
	for _, l := range lots {
		sl, amount := l.slot, l.takes(e)
		ps.pool.touch(sl)
		ps.pool.setFree(sl, sl.free.Minus(amount))
		sl.planned = append(sl.planned, release{t, amount})
		if sl.held != nil {
			sl.held.take(amount, t)
		}
		for range l.nodes {
			nodes = append(nodes, rules.Placement{Host: sl.Host.Name, Slot: sl.Number})
		}
		e.lane.user.Held += amount.CPUs
	}
	ps.begin(e, t, nodes)
}

func (ps *pass) begin(e *entry, t term, nodes []rules.Placement) {
	half := ps.half(e.lane.gang())
	half.Starts = append(half.Starts, rules.Start{Job: e.head, Nodes: nodes})
	if ps.state.Reservation(e.head) != nil {
		put(&ps.reserved, e.head, true)
	}
	ps.takeLimits(e, t)
	ps.backlog.advance(e, ps.now)
}

func (ps *pass) half(gang bool) *rules.Proposal {
	if gang {
		return &ps.plan.Gangs
	}
	return &ps.plan.Serial
}

func (ps *pass) starts() int { return len(ps.plan.Serial.Starts) + len(ps.plan.Gangs.Starts) }

// wakeBy asks for another pass no later than a time, if that is still to come.
func (ps *pass) wakeBy(at time.Time) {
	if at.After(ps.now) && (ps.plan.Wake.IsZero() || at.Before(ps.plan.Wake)) {
		ps.plan.Wake = at
	}
}
