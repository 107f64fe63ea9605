package policy

import (
	"cmp"
	"slices"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// backlog indexes the queues, so that a pass can leave out those that nothing
// has changed for.
type backlog struct {
	state   *projection.State
	matcher *matcher
	entries map[*projection.Queue]*entry
	lanes   map[laneKey]*lane
	users   map[*projection.Account]*user
	// waiting has the users with a listed entry, in an order that decides nothing.
	waiting []*user
	// These count the lanes with a listed entry: all, the parallel and local
	// ones, and those that are not known to wait for anything.
	listed, gangs, locals, hopeful int
	// advanced entries have a head that rests on the last plan.
	advanced []*entry
	barred   [barKinds][]*entry
	// limits has what was last seen of each limit that jobs wait for.
	limits map[events.LimitName]limitSeen
	// timed says that a waiting lane's match read the clock at this second.
	timed  bool
	second int64
	// sized says that some lane's match read what a slot has free.
	sized bool
}

// bar is the change to the pool that could let a barred job run.
type bar uint8

const (
	barNewKind bar = iota
	barNewSlot
	barClock
	barLimit
	barKinds
)

type limitSeen struct{ size, left projection.Millionths }

func newBacklog(s *projection.State, m *matcher) *backlog {
	return &backlog{
		state: s, matcher: m,
		entries: map[*projection.Queue]*entry{}, lanes: map[laneKey]*lane{},
		users: map[*projection.Account]*user{}, limits: map[events.LimitName]limitSeen{},
	}
}

// catchUp reports whether some job might now start, or a gang reserve.
func (b *backlog) catchUp(after events.Seq, change *poolChange, now time.Time) (news bool) {
	for _, e := range b.advanced {
		b.refresh(e)
	}
	clear(b.advanced)
	b.advanced = b.advanced[:0]
	changed := slices.Collect(b.state.ChangedQueues(after))
	for _, q := range slices.Backward(changed) {
		e := b.entries[q]
		if e == nil {
			e = b.add(q)
		}
		b.refresh(e)
		news = news || q.Universe == events.Parallel && e.listed
	}
	b.sweep()
	b.poolChanged(change)
	b.limitsChanged()
	if second := now.Unix(); second != b.second {
		b.second = second
		b.clockTicked()
	}
	return news || b.hopeful > 0
}

func (b *backlog) add(q *projection.Queue) *entry {
	key := laneKeyOf(q)
	l := b.lanes[key]
	if l == nil {
		l = b.newLane(q)
		b.lanes[key] = l
	}
	l.entries++
	e := &entry{Queue: q, lane: l}
	if b.state.Config.Policy == events.PolicyDefault {
		e.priority = q.Priority
	}
	b.entries[q] = e
	return e
}

func (b *backlog) newLane(q *projection.Queue) *lane {
	u := b.users[q.Account]
	if u == nil {
		u = &user{Account: q.Account}
		b.users[q.Account] = u
	}
	l := &lane{key: laneKeyOf(q), user: u, shape: q, width: q.Width()}
	for _, part := range q.Parts {
		l.profiles = append(l.profiles, b.matcher.take(part.Profile))
	}
	return l
}

// refresh makes an entry agree with its queue.
func (b *backlog) refresh(e *entry) {
	switch {
	case e.Len == 0:
		b.drop(e)
	case !e.barred:
		b.moveHead(e, 0, e.Jobs[0].ID, e.Jobs[0].Promoted)
	}
}

// advance moves on to the entry's next job, until the next catchUp.
func (b *backlog) advance(e *entry, now time.Time) {
	if e.record == 0 && e.head == e.Jobs[0].ID {
		b.advanced = append(b.advanced, e)
	}
	switch {
	case e.head != e.Jobs[e.record].Last():
		b.moveHead(e, e.record, events.JobID{Cluster: e.head.Cluster, Proc: e.head.Proc + 1}, now.UnixNano())
	case e.record+1 < len(e.Jobs):
		b.moveHead(e, e.record+1, e.Jobs[e.record+1].ID, now.UnixNano())
	default:
		b.unlist(e)
	}
}

func (b *backlog) moveHead(e *entry, record int, head events.JobID, promoted int64) {
	e.record, e.since = record, e.Jobs[record].Since
	var passedOver int64
	if b.state.Config.Policy == events.PolicyDefault {
		if passedOver = e.since.UnixNano(); e.Len > longQueue {
			passedOver = max(passedOver, promoted)
		}
	}
	l := e.lane
	switch {
	case !e.listed:
		e.head, e.passedOver = head, passedOver
		b.list(e)
	case head == e.head && passedOver == e.passedOver || len(l.oldest) == 1:
		e.head, e.passedOver = head, passedOver
	default:
		l.remove(e)
		e.head, e.passedOver = head, passedOver
		l.insert(e)
	}
}

func (b *backlog) list(e *entry) {
	l, u := e.lane, e.lane.user
	if len(l.oldest) == 0 {
		if len(u.lanes) == 0 {
			u.place, b.waiting = len(b.waiting), append(b.waiting, u)
		}
		joinLanes(&u.lanes, l)
		l.wait = waitNothing
		b.count(l, 1)
	} else if l.wait == waitRoom && !e.request().Covers(l.least) {
		b.setWait(l, waitNothing)
	}
	e.listed = true
	l.awaken()
	l.insert(e)
}

func (b *backlog) unlist(e *entry) {
	if !e.listed {
		return
	}
	l, u := e.lane, e.lane.user
	e.listed = false
	if l.remove(e); len(l.oldest) > 0 {
		return
	}
	b.count(l, -1)
	l.awaken()
	if leaveLanes(&u.lanes, l); len(u.lanes) == 0 {
		u.dormitory.awakenAll()
	}
	if len(u.lanes) == 0 {
		last := len(b.waiting) - 1
		b.waiting[u.place], b.waiting[last].place = b.waiting[last], u.place
		b.waiting = b.waiting[:last]
	}
}

func (b *backlog) count(l *lane, n int) {
	b.listed += n
	if l.wait == waitNothing {
		b.hopeful += n
	}
	switch l.shape.Universe {
	case events.Parallel:
		b.gangs += n
	case events.Local:
		b.locals += n
	case events.Vanilla:
	}
}

func (b *backlog) drop(e *entry) {
	if b.entries[e.Queue] != e {
		return
	}
	b.unlist(e)
	delete(b.entries, e.Queue)
	l := e.lane
	if l.entries--; l.entries == 0 {
		delete(b.lanes, l.key)
		for _, p := range l.profiles {
			b.matcher.drop(p)
		}
	}
}

// sweep lets go of dropped queues, of which the state tells nothing, once they
// are most of the entries.
func (b *backlog) sweep() {
	const slack = 64
	if len(b.entries) <= 2*b.state.QueueCount()+slack {
		return
	}
	for _, e := range b.entries {
		if e.Len == 0 {
			b.drop(e)
		}
	}
	for i := range b.barred {
		b.barred[i] = slices.DeleteFunc(b.barred[i], func(e *entry) bool { return e.Len == 0 })
	}
}

// byName returns a copy of waiting, in order of name.
func (b *backlog) byName() []*user {
	// Sorting in place leaves little to do the next time.
	slices.SortFunc(b.waiting, func(x, y *user) int { return cmp.Compare(x.Name, y.Name) })
	for i, u := range b.waiting {
		u.place = i
	}
	return slices.Clone(b.waiting)
}
