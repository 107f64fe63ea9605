package policy

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/match"
	"github.com/roost-sched/roost/services/internal/core/policy/index"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/rules"
)

// preemption is a pass's progress in finding jobs to evict.
type preemption struct {
	// floors has the lowest rank of a job on each kind of slot that has a RANK.
	floors             map[*index.Kind]float64
	evicted            map[*projection.Job]bool
	preemptors, misses int
}

func (ps *pass) rankedClaims(sl *index.Slot) []index.RankedClaim {
	claims, known := ps.matcher.RankedClaims(sl)
	ps.undone = ps.undone || !known
	return claims
}

// mayOutrank is a quick test that is false for most jobs.
func (ps *pass) mayOutrank(q *index.Queue) bool {
	if ps.floors == nil {
		ps.findFloors()
	}
	for _, k := range ps.slots.Kinds {
		floor, busy := ps.floors[k]
		if !busy {
			continue
		}
		for part := range q.Parts {
			if v := ps.matcher.Judge(q.Set, part, k.Slots[0], k.Total); q.Set.Reads(index.ReadsSlot) || v.Matches && v.HostRank > floor {
				return true
			}
		}
	}
	return false
}

func (ps *pass) findFloors() {
	ps.floors = map[*index.Kind]float64{}
	for _, k := range ps.slots.Kinds {
		if !index.Ranks(k.Class) {
			continue
		}
		floor := math.Inf(1)
		for _, sl := range k.Slots {
			if claims := ps.rankedClaims(sl); len(claims) > 0 {
				floor = min(floor, claims[0].Rank)
			}
		}
		if !math.IsInf(floor, 1) {
			ps.floors[k] = floor
		}
	}
}

// preempt makes room for a job by stopping jobs that their slots rank lower, if
// that lets all of it start. It reports whether room is on its way.
func (ps *pass) preempt(q *index.Queue) bool {
	if ps.preemptors >= maxPreemptors || ps.misses >= maxReservations || !ps.mayOutrank(q) {
		return false
	}
	places := ps.assign(q, ps.evictionOffers(q), false)
	victims := ps.victims(q, places)
	logged := ps.logged(q.Next)
	if places == nil || len(victims) == 0 && (logged == nil || !logged.Preempts) {
		ps.misses++
		return false
	}
	for _, c := range victims {
		put(&ps.evicted, c.Job, true)
		reason := fmt.Sprintf("the RANK of %s prefers job %s", c.Slot.Name, q.Next)
		ps.plan.Preempt = append(ps.plan.Preempt, rules.Preemption{Job: c.JobID, For: q.Next, Reason: reason})
	}
	res := ps.newReservation(q, true)
	res.workedOut, res.start, res.strict, res.preempts, res.contested = true, ps.now, true, true, true
	ps.reserveSlots(res, places)
	for lim, amount := range ps.limitsOf(q) {
		lim.left -= amount
	}
	ps.made = append(ps.made, res)
	ps.preemptors++
	ps.backlog.Advance(q, ps.now)
	return true
}

// roomSoon returns what a slot will have free once the jobs that are being stopped are gone.
func (ps *pass) roomSoon(sl *index.Slot) events.Resources {
	return ps.outlook(sl).roomOnce(endsBy(ps.now))
}

// evictionOffers returns the room that eviction could make, that which needs
// the least of it first.
func (ps *pass) evictionOffers(q *index.Queue) []offer {
	var free, taken []offer
	for _, sl := range ps.slots.All() {
		if ps.reserved[sl] != nil || ps.now.Before(sl.RefusedUntil) || !ps.suits(q, sl) {
			continue
		}
		o := offer{slot: sl, room: ps.roomSoon(sl)}
		spared := sl.Fits(o.room, q.Request())
		for _, c := range ps.evictable(q, sl) {
			o.room = o.room.Plus(c.Resources)
		}
		o.seen = o.room
		if spared > 0 && (spared >= q.Nodes() || spared == sl.Fits(o.room, q.Request())) {
			free = append(free, o)
		} else {
			taken = append(taken, o)
		}
	}
	slices.SortStableFunc(taken, func(a, b offer) int { return b.slot.Room.CompareRoom(&a.slot.Room) })
	return append(free, taken...)
}

// evictable returns the claims that the job may take a slot from, in order.
func (ps *pass) evictable(q *index.Queue, sl *index.Slot) (claims []*projection.Claim) {
	if !index.Ranks(sl.Class) {
		return nil
	}
	rank := math.Inf(1)
	for part := range q.Parts {
		if v := ps.matcher.Judge(q.Set, part, sl, sl.Total); v.Matches {
			rank = min(rank, v.HostRank)
		}
	}
	for _, c := range ps.rankedClaims(sl) {
		if c.Rank >= rank {
			break
		}
		if c.Job.Attempt.Stop != nil {
			continue
		}
		if retired := ps.retiredAt(c.Job); retired.After(ps.now) {
			ps.wakeBy(retired)
		} else {
			claims = append(claims, c.Claim)
		}
	}
	return claims
}

// retiredAt returns when a job has had the MaxJobRetirementTime of all its slots.
// The job's own attribute of that name can shorten it.
func (ps *pass) retiredAt(j *projection.Job) time.Time {
	var longest float64
	for _, node := range j.Attempt.Nodes {
		c := node.Claim
		if c == nil || c.Slot.Class.Retirement == nil {
			continue
		}
		m := ps.matcher.Running(c)
		allowed := match.Number(m.OfSlot(c.Slot.Class.Retirement))
		if value, expr, ok := m.Job.Lookup(classad.Fold("MaxJobRetirementTime")); ok {
			if expr != nil {
				value = m.OfJob(expr)
			}
			if own, ok := value.Number(); ok && own < allowed {
				allowed = own
			}
		}
		longest = max(longest, allowed)
	}
	if longest == 0 {
		return time.Time{}
	}
	return latest(j.Attempt.MatchedAt, j.Attempt.StartedAt).Add(events.Seconds(longest).Duration())
}

// victims returns a claim of each job that must go for the places to be free.
func (ps *pass) victims(q *index.Queue, places []placement) (victims []*projection.Claim) {
	needs := map[*index.Slot]events.Resources{}
	for _, p := range places {
		needs[p.slot] = needs[p.slot].Plus(p.takes(q))
	}
	chosen := map[*projection.Job]bool{}
	for _, p := range places {
		claims := ps.evictable(q, p.slot)
		for _, next := range claims {
			room := ps.roomSoon(p.slot)
			for _, c := range claims {
				if chosen[c.Job] || ps.evicted[c.Job] {
					room = room.Plus(c.Resources)
				}
			}
			if room.Covers(needs[p.slot]) && ps.matcher.Judge(q.Set, p.part, p.slot, room).Matches {
				break
			}
			if !chosen[next.Job] && !ps.evicted[next.Job] {
				chosen[next.Job], victims = true, append(victims, next)
			}
		}
	}
	return victims
}
