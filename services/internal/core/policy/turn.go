package policy

import (
	"slices"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/policy/index"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/rules"
)

// outcome is what became of a job's turn.
type outcome uint8

const (
	// dealtWith is a job that starts, or that is out of the way.
	dealtWith outcome = iota
	// tooLarge leaves the job waiting, and with it those of its set that ask for as much.
	tooLarge
	// tooLong leaves those that ask for as much, and for as long.
	tooLong
	// setWaits leaves all of its set.
	setWaits
)

// try gives the queue's next job its turn.
func (ps *pass) try(q *index.Queue) outcome {
	ps.undone, ps.matcher.OverBudget = ps.undone || ps.matcher.OverBudget, false
	result := ps.tryLimits(q)
	if result != dealtWith {
		q.TriedIn = ps.passes
	}
	return result
}

func (ps *pass) tryLimits(q *index.Queue) outcome {
	if q.LimitsByHost {
		ps.presumeLimits(q)
	}
	lim, tooSmall := ps.shortLimit(q)
	if lim == nil {
		if q.Set.Wait == index.ForLimit {
			ps.backlog.SetWait(q.Set, index.Nothing)
		}
		return ps.trySlots(q)
	}
	if lim.bound != nil {
		return ps.waitForBound(q, tooSmall)
	}
	if q.LimitsByHost {
		return ps.waitForHostLimit(q, tooSmall)
	}
	ps.backlog.WatchLimit(lim.name, lim.left)
	if tooSmall {
		ps.backlog.Exclude(q, index.UntilLimitGrows)
		return dealtWith
	}
	if q.Universe != events.Local && !ps.feasible(q) {
		return ps.infeasible(q)
	}
	ps.backlog.SetWait(q.Set, index.ForLimit)
	ps.reserve(q, false)
	return setWaits
}

func (ps *pass) trySlots(q *index.Queue) outcome {
	s, r := q.Set, ps.runOf(q)
	if q.Universe == events.Local {
		if ps.reservedLimit(q, r) == nil && ps.startLocal(q, r) {
			return dealtWith
		}
		return tooLong
	}
	if s.Wait != index.ForRoom && ps.searchedEnough(q) {
		ps.undone = true
		return setWaits
	}
	// Asking first whether it could ever fit spares most such jobs a search.
	if !ps.feasible(q) && !s.Reads(index.ReadsRoom) {
		return ps.infeasible(q)
	}
	var places []placement
	var reserved bool
	for again := s.Wait != index.ForRoom; again; again = ps.workOutRivals(places) {
		places, reserved = ps.place(q, r)
	}
	switch {
	case ps.matcher.OverBudget:
		return setWaits
	case places == nil:
		return ps.noRoom(q, r, reserved)
	case ps.reservedLimit(q, r) != nil:
		ps.wakeBy(ps.overdueAt(q))
		return tooLong
	case (len(q.Limits()) > 0 || ps.bounded) && slices.ContainsFunc(places, func(p placement) bool { return ps.reserved[p.slot] != nil }):
		// Working out the reservation of a limit may have reserved these slots too.
		if places, reserved = ps.place(q, r); places == nil {
			return ps.noRoom(q, r, reserved)
		}
	}
	if ps.overdrawn(q, places) != nil {
		return tooLarge
	}
	ps.start(q, r, places)
	return dealtWith
}

// fitsNow reports whether the next job has its limits and room, as the reservations so far leave it.
func (ps *pass) fitsNow(q *index.Queue) bool {
	q.ResetLimits()
	if short, _ := ps.shortLimit(q); short != nil || q.Set.Wait == index.ForRoom || ps.searchedEnough(q) {
		return false
	}
	places, _ := ps.place(q, ps.runOf(q))
	return places != nil
}

// noRoom deals with a job that does not fit now. reserved says that reservations had a part in that.
func (ps *pass) noRoom(q *index.Queue, r run, reserved bool) outcome {
	q.ResetLimits()
	if !ps.feasible(q) {
		return ps.infeasible(q)
	}
	if ps.preempts() && ps.reservedLimit(q, r) == nil && ps.preempt(q) {
		return dealtWith
	}
	ps.reserve(q, true)
	if reserved {
		ps.wakeBy(ps.overdueAt(q))
		return tooLong
	}
	return ps.waitForRoom(q)
}

// infeasible deals with a job that would not fit the empty pool: it reserves nothing.
func (ps *pass) infeasible(q *index.Queue) outcome {
	switch {
	case ps.matcher.OverBudget:
		return setWaits
	case ps.exclude(q):
		return dealtWith
	default:
		ps.waitForRoom(q)
		return tooLarge
	}
}

// waitForRoom leaves the job waiting, and all of its set if none would fit.
func (ps *pass) waitForRoom(q *index.Queue) outcome {
	known := q.Set.Wait == index.ForRoom
	if !known && q.PartCount() == 1 && ps.roomForLeast(q) || ps.matcher.OverBudget {
		return tooLarge
	}
	if !known {
		// A search that ends so is not repeated, so charging for it delays no job for good.
		ps.account(q.Account).searchedInVain += ps.searched
	}
	ps.backlog.SetWait(q.Set, index.ForRoom)
	return setWaits
}

func (ps *pass) searchedEnough(q *index.Queue) bool {
	return ps.account(q.Account).searchedInVain > maxVainSearch
}

func (ps *pass) start(q *index.Queue, r run, places []placement) {
	// The bounds start from what was held before.
	ps.takeLimits(q, r, places)
	nodes := make([]rules.Placement, 0, q.Nodes())
	for _, p := range places {
		sl, amount := p.slot, p.takes(q)
		ps.slots.Take(sl, amount, p.gpus)
		ps.foresee(sl, release{r, amount, p.gpus})
		if reserved := ps.reserved[sl]; reserved != nil {
			reserved.take(amount, r)
		}
		for range p.nodes {
			nodes = append(nodes, rules.Placement{Host: sl.Host.Name, Slot: sl.Number})
		}
		ps.charge(q.Account, ps.state.Weigh(sl.Takes(q.Part(p.part).Request))*projection.Millionths(p.nodes))
	}
	if slices.ContainsFunc(places, func(p placement) bool { return p.slot.Host != places[0].slot.Host }) {
		// The dedicated scheduler may move it, and keeps off only what the log says is reserved.
		ps.mustRecord = len(ps.made)
	}
	ps.propose(q, nodes, gpusOfNodes(q, places))
}

func (ps *pass) propose(q *index.Queue, nodes []rules.Placement, gpus []projection.GPUSet) {
	ps.plan.Starts = append(ps.plan.Starts, rules.Start{Job: q.Next, Nodes: nodes, GPUs: gpus, Limits: q.Limits()})
	if ps.state.Reservation(q.Next) != nil {
		put(&ps.fulfilled, q.Next, true)
	}
	ps.backlog.Advance(q, ps.now)
}
