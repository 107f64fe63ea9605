package policy

import (
	"math"
	"time"

	"github.com/roost-sched/roost/events"
)

// turn is a lane's progress through one pass.
type turn struct {
	// next is the entry to try. An overdue one goes by age, and the rest by area.
	next    *entry
	overdue bool
	area    float64

	predicted events.Seconds
	// pastOverdue says that the lane has no more overdue jobs to try first, and
	// cursor how many of the others it has tried.
	pastOverdue bool
	cursor      int
	// failed, if set, has been left waiting, and so will any that asks for as
	// much, and for as long if a hold was the cause.
	failed     *entry
	failedLong bool
}

// jobFirst orders one account's jobs.
func jobFirst(a, b *lane) bool {
	switch {
	case a.next.priority != b.next.priority:
		return a.next.priority > b.next.priority
	case a.overdue != b.overdue:
		return a.overdue
	case a.overdue:
		return byAge(a.next, b.next) < 0
	case a.area != b.area:
		return a.area < b.area
	default:
		return a.next.head.Compare(b.next.head) < 0
	}
}

// line orders a user's lanes for the pass, and reports whether any has a job.
func (ps *pass) line(u *user) bool {
	u.line = heap[*lane]{items: u.line.items[:0], first: jobFirst}
	if u.waited = 0; !ps.now.Before(u.dormitory.until) {
		u.dormitory.awakenAll()
	}
	// Backwards, since a lane may turn out to be empty and leave.
	for i := len(u.lanes) - 1; i >= 0; i-- {
		l := u.lanes[i]
		if l.gang() && !ps.options.Gangs {
			continue
		}
		l.turn = turn{predicted: ps.predict(u.Account, l.width).Middle()}
		if ps.pick(l) {
			u.line.items = append(u.line.items, l)
		}
	}
	u.line.order()
	return len(u.line.items) > 0
}

// pick finds the lane's next entry, and reports whether there is one.
func (ps *pass) pick(l *lane) bool {
	fair := ps.policy == events.PolicyDefault
	if fair && !l.pastOverdue {
		if e := ps.untried(l, &l.oldest); e != nil && l.cursor == 0 && ps.isOverdue(e) {
			l.next, l.overdue, l.area = e, true, 0
			return true
		}
		l.pastOverdue, l.cursor = true, 0
	}
	order := &l.oldest
	if fair {
		order = &l.shortest
	}
	if l.next, l.overdue = ps.untried(l, order), false; l.next != nil && fair {
		l.area = float64(l.width) * likely(l.next.Estimate, l.predicted)
	}
	return l.next != nil
}

// untried moves the cursor to the first entry that is worth a try.
func (ps *pass) untried(l *lane, order *[]*entry) *entry {
	for l.cursor < len(*order) {
		switch e := (*order)[l.cursor]; {
		case e.Len == 0:
			ps.backlog.drop(e)
		case e.tried != ps.passes && !l.hopeless(e):
			return e
		case !l.pastOverdue && ps.policy == events.PolicyDefault:
			return nil
		default:
			l.cursor++
		}
	}
	return nil
}

func (l *lane) hopeless(e *entry) bool {
	return l.failed != nil && e.request().Covers(l.failed.request()) && (!l.failedLong || e.Estimate >= l.failed.Estimate)
}

// likely returns the run time by which a job is ordered. Users' estimates are
// mostly far too long, so it is their geometric mean with the account's past.
func likely(estimate, predicted events.Seconds) float64 {
	if estimate == 0 {
		return float64(predicted)
	}
	return math.Sqrt(float64(estimate * min(predicted, estimate)))
}

// overdueAt returns when the entry's job stops giving way to smaller ones. The
// more of the pool it needs, the longer it must then wait for room, and so the
// more its own length counts in place of the horizon, if that is less.
func (ps *pass) overdueAt(e *entry) time.Time {
	width := events.Seconds(min(float64(e.lane.width)/float64(max(ps.pool.cpus, 1)), 1))
	length := min(events.Seconds(likely(e.Estimate, ps.predict(e.Account, e.lane.width).Middle())), ps.horizon)
	at := e.since.Add((patienceHorizons * ((1-width)*ps.horizon + width*length)).Duration())
	// Giving way after the pool has drained for it would waste the drain.
	if r := ps.reservation(e.head); r != nil && r.Since.Add(ps.horizons(1)).Before(at) {
		return r.Since.Add(ps.horizons(1))
	}
	return at
}

// isBrief reports whether a job of some length would hardly delay another.
func (ps *pass) isBrief(length events.Seconds) bool { return length <= briefHorizons*ps.horizon }

func (ps *pass) horizons(n float64) time.Duration { return (events.Seconds(n) * ps.horizon).Duration() }

func (ps *pass) isOverdue(e *entry) bool { return !ps.now.Before(ps.overdueAt(e)) }
