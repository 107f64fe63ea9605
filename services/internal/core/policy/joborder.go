package policy

import (
	"container/heap"
	"math"
	"slices"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/policy/index"
)

// cursor is a pass's way through one set of an account's queues: first its
// overdue jobs, oldest first, and then the others, shortest first.
type cursor struct {
	set *index.Set
	// queue has the job to try next, and area is that job's unless it is overdue.
	queue   *index.Queue
	overdue bool
	area    float64

	predicted events.Seconds
	// pastOverdue says that no more overdue jobs are to be tried first, and place
	// how many queues of the present order it has passed.
	pastOverdue bool
	place       int
	// left, if set, is the last queue that was left waiting, and leftAs how.
	left   *index.Queue
	leftAs outcome
}

// jobFirst orders one account's jobs.
func jobFirst(a, b *cursor) bool {
	switch {
	case a.queue.Priority != b.queue.Priority:
		return a.queue.Priority > b.queue.Priority
	case a.overdue != b.overdue:
		return a.overdue
	case a.overdue:
		return index.ByAge(a.queue, b.queue) < 0
	case a.area != b.area:
		return a.area < b.area
	default:
		return a.queue.Next.Compare(b.queue.Next) < 0
	}
}

// overdueAt returns when the next job stops giving way to smaller ones. The more
// of the pool it needs, the longer it must then wait for room, and so the more
// its own length counts in place of the horizon, if that is less.
func (ps *pass) overdueAt(q *index.Queue) time.Time {
	return ps.overdueGiven(q, ps.predict(q.Account, q.Set.Width).Middle())
}

func (ps *pass) overdueGiven(q *index.Queue, predicted events.Seconds) time.Time {
	width := events.Seconds(min(float64(q.Set.Width)/float64(max(ps.slots.CPUs, 1)), 1))
	length := min(events.Seconds(likely(q.Estimate, predicted)), ps.horizon)
	at := q.Since().Add((patienceHorizons * ((1-width)*ps.horizon + width*length)).Duration())
	// Giving way after the pool has drained for it would waste the drain.
	if r := ps.logged(q.Next); r != nil && r.Since.Add(ps.horizons(1)).Before(at) {
		return r.Since.Add(ps.horizons(1))
	}
	return at
}

func (ps *pass) isOverdue(q *index.Queue) bool { return ps.reached(ps.overdueAt(q)) }

// isBrief reports whether a job of some length would hardly delay another.
func (ps *pass) isBrief(length events.Seconds) bool { return length <= briefHorizons*ps.horizon }

func (ps *pass) horizons(n float64) time.Duration { return (events.Seconds(n) * ps.horizon).Duration() }

// likely returns the run time by which a job is ordered. Users' estimates are
// mostly far too long, so it is their geometric mean with the account's past.
func likely(estimate, predicted events.Seconds) float64 {
	if estimate == 0 {
		return float64(predicted)
	}
	return math.Sqrt(float64(estimate * min(predicted, estimate)))
}

// lineUp orders an account's sets for the pass, and reports whether any has a job.
func (ps *pass) lineUp(a *account, sets []*index.Set) bool {
	a.line = line[*cursor]{items: a.line.items[:0], before: jobFirst}
	a.cursors = slices.Grow(a.cursors[:0], len(sets))[:len(sets)]
	for i, s := range slices.Backward(sets) {
		c := &a.cursors[i]
		*c = cursor{set: s, predicted: ps.predict(a.Account, s.Width).Middle()}
		if ps.takesPart(s) && ps.pick(c) {
			a.line.items = append(a.line.items, c)
		}
	}
	heap.Init(&a.line)
	return a.line.Len() > 0
}

// moveOn finds the account's next job, after the last has had its turn.
func (ps *pass) moveOn(a *account, result outcome) {
	c := a.next()
	switch result {
	case dealtWith:
	case tooLarge, tooLong:
		c.left, c.leftAs = c.queue, result
	case setWaits:
		if c.set.Wait != index.Nothing {
			c.set.Waited(ps.now.Add(max(leastParked, ps.horizons(1))))
		}
	}
	a.line.update(result != setWaits && ps.pick(c))
}

// pick finds the set's next job, and reports whether there is one.
func (ps *pass) pick(c *cursor) bool {
	if ps.policy != events.PolicyDefault {
		c.queue = ps.untried(c, &c.set.Oldest)
		return c.queue != nil
	}
	if !c.pastOverdue {
		if q := ps.backlog.At(&c.set.Oldest, 0); q != nil && ps.worthTrying(c, q) && ps.reached(ps.overdueGiven(q, c.predicted)) {
			c.queue, c.overdue, c.area = q, true, 0
			return true
		}
		c.pastOverdue, c.overdue = true, false
	}
	if c.queue = ps.untried(c, &c.set.Shortest); c.queue != nil {
		c.area = float64(c.set.Width) * likely(c.queue.Estimate, c.predicted)
	}
	return c.queue != nil
}

// untried moves the cursor to the first queue of an order that is worth a try.
func (ps *pass) untried(c *cursor, order *[]*index.Queue) *index.Queue {
	for ; ; c.place++ {
		if q := ps.backlog.At(order, c.place); q == nil || ps.worthTrying(c, q) {
			return q
		}
	}
}

func (ps *pass) worthTrying(c *cursor, q *index.Queue) bool {
	hopeless := c.left != nil && q.Request().Covers(c.left.Request()) && (c.leftAs == tooLarge || q.Estimate >= c.left.Estimate)
	return q.TriedIn != ps.passes && !hopeless
}
