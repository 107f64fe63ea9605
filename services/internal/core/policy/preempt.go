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
	// losing has the weight of each account's jobs that are being stopped, once a job may reclaim.
	losing map[*projection.Account]float64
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
		for part := range q.PartCount() {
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

// preempts reports whether any job might be stopped for another.
func (ps *pass) preempts() bool { return ps.slots.Ranking > 0 || ps.reclaims() }

// preempt makes room for a job by stopping jobs that their slots rank lower, or
// that have the lesser right, if that lets all of it start. It reports whether
// room is on its way.
func (ps *pass) preempt(q *index.Queue) bool {
	if ps.preemptors >= maxPreemptors || ps.misses >= maxReservations {
		return false
	}
	logged := ps.logged(q.Next)
	underWay := logged != nil && logged.Preempts
	ev := eviction{pass: ps, queue: q, reclaims: ps.mayReclaim(q)}
	if !ev.reclaims && !underWay && !ps.mayOutrank(q) {
		return false
	}
	places := ps.assign(q, ev.offers(), false)
	victims := ev.victims(places)
	if places == nil || len(victims) == 0 && !underWay || ps.overdrawn(q, places) != nil {
		ps.misses++
		return false
	}
	for _, v := range victims {
		put(&ps.evicted, v.Job, true)
		ps.lose(v.Job, 1)
		ps.plan.Preempt = append(ps.plan.Preempt, rules.Preemption{Job: v.JobID, For: q.Next, Reason: ev.reason(v)})
	}
	res := ps.newReservation(q, true)
	res.workedOut, res.start, res.strict, res.preempts, res.contested = true, ps.now, true, true, true
	ps.reserveSlots(res, places)
	for lim, amount := range ps.limitsOf(q) {
		lim.left -= amount
	}
	ps.charge(q.Account, q.Weight)
	ps.made = append(ps.made, res)
	ps.preemptors++
	ps.backlog.Advance(q, ps.now)
	return true
}

// roomSoon returns what a slot will have free once the jobs that are being stopped are gone.
func (ps *pass) roomSoon(sl *index.Slot) events.Resources {
	return ps.outlook(sl).roomOnce(endsBy(ps.now))
}

// eviction is the search for jobs that could make room for one that waits.
type eviction struct {
	*pass
	queue *index.Queue
	// reclaims says that it may have a better right than some.
	reclaims bool
	// evictable has each slot's claims that it may take, in order.
	evictable map[*index.Slot][]victim
	// counted has the jobs that count as lost, so that no more are offered than their accounts must give.
	counted map[*projection.Job]bool
}

// victim is a claim that may be taken, by its slot's RANK or else by a better right.
type victim struct {
	*projection.Claim
	byRank bool
}

func (ev *eviction) reason(v victim) string {
	if v.byRank {
		return fmt.Sprintf("the RANK of %s prefers job %s", v.Slot.Name, ev.queue.Next)
	}
	return fmt.Sprintf("PREEMPTION_REQUIREMENTS gives %s to job %s, of %s", v.Slot.Name, ev.queue.Next, ev.state.ShortName(ev.queue.Account))
}

// offers returns the room that eviction could make, that which needs the least of it first.
func (ev *eviction) offers() []offer {
	// A job of one node needs no more slots than this to choose from.
	const choice = 16
	q, enough := ev.queue, 0
	var free, taken []offer
	for _, sl := range ev.slots.All() {
		if ev.reserved[sl] != nil || ev.now.Before(sl.RefusedUntil) || !ev.suits(q, sl) {
			continue
		}
		o := offer{slot: sl, room: ev.roomSoon(sl), gpus: ev.outlook(sl).gpusOnce(endsBy(ev.now))}
		suitable := ev.matcher.Judge(q.Set, 0, sl, sl.Total).GPUs()
		spared := fitsWith(sl, o.room, o.gpus&suitable, q.Request())
		if enough < choice {
			o.room = o.room.Plus(ev.findEvictable(sl))
			for _, c := range ev.evictable[sl] {
				o.gpus |= sl.GPUSetOf(c.GPUIDs)
			}
		}
		fits := fitsWith(sl, o.room, o.gpus&suitable, q.Request())
		if o.seen = o.room; q.Nodes() == 1 {
			// It takes from one slot only.
			ev.uncount()
			enough += min(fits, 1)
		}
		if spared > 0 && (spared >= q.Nodes() || spared == fits) {
			free = append(free, o)
		} else {
			taken = append(taken, o)
		}
	}
	ev.uncount()
	slices.SortStableFunc(taken, func(a, b offer) int { return b.slot.Room.CompareRoom(&a.slot.Room) })
	return append(free, taken...)
}

func (ev *eviction) uncount() {
	for j := range ev.counted {
		ev.lose(j, -1)
	}
	clear(ev.counted)
}

// findEvictable notes the claims on a slot that the job may take, and adds them up.
func (ev *eviction) findEvictable(sl *index.Slot) (room events.Resources) {
	if !ev.reclaims && !index.Ranks(sl.Class) {
		return room
	}
	q, rank := ev.queue, math.Inf(1)
	for part := range q.PartCount() {
		if v := ev.matcher.Judge(q.Set, part, sl, sl.Total); v.Matches {
			rank = min(rank, v.HostRank)
		}
	}
	for _, c := range ev.rankedClaims(sl) {
		byRank := c.Rank < rank
		if c.Job.Attempt.Stop != nil || c.Rank > rank || !byRank && !ev.yields(c.Claim) {
			continue
		}
		if retired := ev.retiredAt(c.Job); retired.After(ev.now) {
			ev.wakeBy(retired)
			continue
		}
		if !byRank && !ev.counted[c.Job] && !ev.evicted[c.Job] {
			put(&ev.counted, c.Job, true)
			ev.lose(c.Job, 1)
		}
		put(&ev.evictable, sl, append(ev.evictable[sl], victim{c.Claim, byRank}))
		room = room.Plus(c.Resources)
	}
	return room
}

// yields reports whether a claim's job must give way to the better right.
func (ev *eviction) yields(c *projection.Claim) bool {
	if ev.counted[c.Job] || ev.evicted[c.Job] {
		return true
	}
	return ev.reclaims && ev.hasBetterRight(ev.queue, c.Job.Attempt.Account) && ev.mayTake(ev.queue, c)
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
func (ev *eviction) victims(places []placement) (victims []victim) {
	ps, q := ev.pass, ev.queue
	needs := map[*index.Slot]events.Resources{}
	for _, p := range places {
		needs[p.slot] = needs[p.slot].Plus(p.takes(q))
	}
	chosen, gpus := map[*projection.Job]bool{}, map[*index.Slot]projection.GPUSet{}
	for _, p := range places {
		victims = append(victims, ev.gpuVictims(p, chosen, gpus)...)
		claims := ev.evictable[p.slot]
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
