package policy

import (
	"slices"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/policy/index"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/rules"
)

// obstacle returns the reservation that keeps a job from what is free for it, and
// the limit if that is what it reserves. recalled has the log's reservations.
//
// Reservations divide the pool in the order of their turns, and the log has
// neither that order nor those that are in nobody's way. Unless it shows the answer
// all the same, this takes a whole pass, which costs as much as there are queues.
func (in *Inspector) obstacle(recalled *pass, q *projection.Queue, id events.JobID) (*Reservation, events.LimitName) {
	if len(recalled.made) == 0 {
		return nil, ""
	}
	if b, limit := recalled.firstInTheWay(q, id, (*reservation).asLogged); b != nil {
		return b, limit
	}
	ps := in.wholePass()
	if slices.ContainsFunc(ps.plan.Starts, func(s rules.Start) bool { return s.Job == id }) {
		return nil, ""
	}
	return ps.firstInTheWay(q, id, func(res *reservation) bool { return res.contested })
}

// asLogged reports whether the reservation is on no slot but those that the log names.
func (res *reservation) asLogged() bool {
	logged := slotsOf(res.logged)
	return !slices.ContainsFunc(res.slots, func(rs *reservedSlot) bool {
		return !logged[rules.Placement{Host: rs.slot.Host.Name, Slot: rs.slot.Number}]
	})
}

// firstInTheWay looks among the other jobs' reservations that pass a test.
func (ps *pass) firstInTheWay(of *projection.Queue, id events.JobID, test func(*reservation) bool) (*Reservation, events.LimitName) {
	q := ps.backlog.Single(of, id)
	r := ps.runOf(q)
	if q.LimitsByHost {
		ps.place(q, r)
	}
	for _, res := range ps.made {
		if res.job == id || !test(res) {
			continue
		}
		for lim, amount := range ps.limitsOf(q) {
			if lim.reservation == res && lim.denies(amount, r) {
				return ps.describe(res), lim.name
			}
		}
		if slices.ContainsFunc(res.slots, func(rs *reservedSlot) bool { return ps.denies(rs, q, r) }) {
			return ps.describe(res), ""
		}
	}
	return nil, ""
}

// wholePass returns a finished pass of a planner of its own, whose reservations stay in place.
func (in *Inspector) wholePass() *pass {
	const maxStarts = 256
	if in.whole != nil {
		return in.whole
	}
	// The first learns which jobs can never run, and so claim no share.
	p := NewPlanner()
	for range 2 {
		p.follow(in.planner.state)
		p.index.CatchUp(in.now)
		in.whole = p.newPass(in.now, Options{Gangs: true, MaxStarts: maxStarts})
		in.whole.run()
	}
	return in.whole
}

// denies reports whether a reserved slot has room for nodes of a job that may not use it.
func (ps *pass) denies(rs *reservedSlot, q *index.Queue, r run) bool {
	sl := rs.slot
	for i, part := range q.Parts() {
		v := ps.matcher.Judge(q.Set, i, sl, sl.Room)
		left := fitsWith(sl, rs.leaves(sl.Room, r), rs.leavesGPUs(r)&v.GPUs(), part.Request)
		if v.Matches && left < fitsWith(sl, sl.Room, sl.RoomGPUs&v.GPUs(), part.Request) {
			return true
		}
	}
	return false
}
