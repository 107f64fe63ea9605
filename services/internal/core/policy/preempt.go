package policy

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/rules"
)

// lowestRank is how a slot ranks the jobs that run on it.
type lowestRank struct {
	known bool
	// claims is lowest rank first, and then newest first: the order of eviction.
	claims []rankedClaim
}

type rankedClaim struct {
	*projection.Claim
	rank float64
}

// preemption is a pass's progress in finding jobs to evict.
type preemption struct {
	// floors has the lowest rank of a job on each kind of slot that has a RANK.
	floors             map[*kind]float64
	outranks           map[*profile]bool
	evicted            map[*projection.Job]bool
	preemptors, misses int
}

// ranks reports whether slots of a class prefer some jobs to others.
func ranks(class *projection.Class) bool {
	if class.Rank == nil {
		return false
	}
	_, constant := class.Rank.Constant()
	return !constant
}

// runningMatch returns a claim's job and slot. Its work counts towards the pass's.
func (ps *pass) runningMatch(c *projection.Claim) *Match {
	m := &ps.matcher.match
	m.Slot, m.Job = projection.SlotAd{Slot: c.Slot, Free: c.Resources}, c.Job.Ad(ps.now, ps.state.Expressions)
	return m
}

func (ps *pass) rankedClaims(sl *slot) []rankedClaim {
	if sl.lowest.known {
		return sl.lowest.claims
	}
	if ps.matcher.match.Env.Steps > passSteps {
		ps.undone = true
		return nil
	}
	claims := sl.lowest.claims[:0]
	for _, c := range sl.Claims {
		if c.Job != nil {
			claims = append(claims, rankedClaim{c, rankOf(ps.runningMatch(c).OfSlot(sl.Class.Rank))})
		}
	}
	slices.SortFunc(claims, func(a, b rankedClaim) int { return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(b.Run, a.Run)) })
	sl.lowest = lowestRank{known: true, claims: claims}
	return claims
}

// mayOutrank is a quick test that is false for most jobs.
func (ps *pass) mayOutrank(l *lane) bool {
	if ps.floors == nil {
		ps.findFloors()
	}
	for part, p := range l.profiles {
		may, known := ps.outranks[p]
		if !known || l.shape.Domain != "" || l.gang() {
			may = slices.ContainsFunc(ps.pool.kindList, func(k *kind) bool {
				floor, busy := ps.floors[k]
				if !busy {
					return false
				}
				v := ps.matcher.judge(l, part, k.slots[0], k.total)
				return p.readsSlot || v.matches && v.hostRank > floor
			})
			if l.shape.Domain == "" && !l.gang() {
				put(&ps.outranks, p, may)
			}
		}
		if may {
			return true
		}
	}
	return false
}

func (ps *pass) findFloors() {
	ps.floors = map[*kind]float64{}
	for _, k := range ps.pool.kindList {
		if !ranks(k.class) {
			continue
		}
		floor := math.Inf(1)
		for _, sl := range k.slots {
			if claims := ps.rankedClaims(sl); len(claims) > 0 {
				floor = min(floor, claims[0].rank)
			}
		}
		if !math.IsInf(floor, 1) {
			ps.floors[k] = floor
		}
	}
}

// preempt makes room for a job by stopping jobs that their slots rank lower, if
// that lets all of it start. It reports whether room is on its way.
func (ps *pass) preempt(e *entry) bool {
	if ps.pool.ranking == 0 || ps.preemptors >= maxPreemptors || ps.misses >= maxHolds || !ps.mayOutrank(e.lane) {
		return false
	}
	lots := ps.assign(e, ps.evictionOffers(e), false)
	victims := ps.victims(e, lots)
	stored := ps.reservation(e.head)
	if lots == nil || len(victims) == 0 && (stored == nil || !stored.Preempts) {
		ps.misses++
		return false
	}
	half := ps.half(e.lane.gang())
	for _, c := range victims {
		put(&ps.evicted, c.Job, true)
		reason := fmt.Sprintf("the RANK of %s prefers job %s", c.Slot.Name, e.head)
		half.Preempt = append(half.Preempt, rules.Preemption{Job: c.JobID, For: e.head, Reason: reason})
	}
	h := ps.newHold(e, true)
	h.workedOut, h.start, h.strict, h.preempts, h.contested = true, ps.now, true, true, true
	ps.holdSlots(h, lots)
	for lim, amount := range ps.limitsOf(e) {
		lim.left -= amount
	}
	ps.holds = append(ps.holds, h)
	ps.preemptors++
	ps.backlog.advance(e, ps.now)
	return true
}

func (ps *pass) leaving(t term) bool { return !t.end.After(ps.now) }

// evictionOffers returns the room that eviction could make, that which needs
// the least of it first.
func (ps *pass) evictionOffers(e *entry) []offer {
	var free, taken []offer
	for _, sl := range ps.pool.byName() {
		if sl.held != nil || ps.now.Before(sl.RefusedUntil) || !ps.suits(e, sl) {
			continue
		}
		o := offer{slot: sl, room: ps.roomOnce(sl, ps.leaving)}
		spared := sl.fits(o.room, e.request())
		for _, c := range ps.evictable(e, sl) {
			o.room = o.room.Plus(c.Resources)
		}
		o.seen = o.room
		if spared > 0 && (spared >= e.Nodes() || spared == sl.fits(o.room, e.request())) {
			free = append(free, o)
		} else {
			taken = append(taken, o)
		}
	}
	slices.SortStableFunc(taken, func(a, b offer) int { return byFit(b.slot.free, a.slot.free) })
	return append(free, taken...)
}

// evictable returns the claims that the job may take a slot from, in order.
func (ps *pass) evictable(e *entry, sl *slot) (claims []*projection.Claim) {
	if !ranks(sl.Class) {
		return nil
	}
	rank := math.Inf(1)
	for part := range e.Parts {
		if v := ps.matcher.judge(e.lane, part, sl, sl.Total); v.matches {
			rank = min(rank, v.hostRank)
		}
	}
	for _, c := range ps.rankedClaims(sl) {
		if c.rank >= rank {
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
		m := ps.runningMatch(c)
		allowed := rankOf(m.OfSlot(c.Slot.Class.Retirement))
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

// victims returns a claim of each job that must go for the lots to be free.
func (ps *pass) victims(e *entry, lots []lot) (victims []*projection.Claim) {
	needs := map[*slot]events.Resources{}
	for _, l := range lots {
		needs[l.slot] = needs[l.slot].Plus(l.takes(e))
	}
	chosen := map[*projection.Job]bool{}
	for _, l := range lots {
		claims := ps.evictable(e, l.slot)
		for _, next := range claims {
			room := ps.roomOnce(l.slot, ps.leaving)
			for _, c := range claims {
				if chosen[c.Job] || ps.evicted[c.Job] {
					room = room.Plus(c.Resources)
				}
			}
			if room.Covers(needs[l.slot]) && ps.matcher.judge(e.lane, l.part, l.slot, room).matches {
				break
			}
			if !chosen[next.Job] && !ps.evicted[next.Job] {
				chosen[next.Job], victims = true, append(victims, next)
			}
		}
	}
	return victims
}
