package index

import (
	"cmp"
	"slices"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// longQueue is how many like jobs count as waiting since they came. A longer
// queue counts from its last start, so that one large job does not wait for a
// million small ones that came before it.
const longQueue = 16

// Account is an account with its sets of queues.
type Account struct {
	*projection.Account
	// sets has those with a job to try, and is never empty while parked is not.
	sets   []*Set
	parked parked
	// all counts its sets, and place is its index among the waiting accounts.
	all, place int
}

// Backlog indexes the queues, so that a pass can leave out those that nothing
// has changed for.
type Backlog struct {
	// These count the sets with a job to try: all, the parallel and the local ones.
	Sets, Gangs, Locals int

	state    *projection.State
	matcher  *Matcher
	queues   map[*projection.Queue]*Queue
	sets     map[setKey]*Set
	accounts map[*projection.Account]*Account
	// waiting has the accounts with a job to try.
	waiting []*Account
	// advanced queues have a next job that rests on the last plan.
	advanced []*Queue
	waits
}

func newBacklog(s *projection.State, m *Matcher) *Backlog {
	return &Backlog{
		state: s, matcher: m,
		queues: map[*projection.Queue]*Queue{}, sets: map[setKey]*Set{}, accounts: map[*projection.Account]*Account{},
	}
}

// Accounts returns those with a job to try, in order of name, until the backlog changes.
func (b *Backlog) Accounts() []*Account {
	// Sorting in place leaves little to do the next time.
	slices.SortFunc(b.waiting, func(x, y *Account) int { return cmp.Compare(x.Name, y.Name) })
	for i, a := range b.waiting {
		a.place = i
	}
	return slices.Clone(b.waiting)
}

// Headed returns a job's queue if the job is its next to try, or nil.
func (b *Backlog) Headed(j *projection.Job, id events.JobID) *Queue {
	if q := b.queues[j.Queue]; q != nil && q.listed && q.Next == id {
		return q
	}
	return nil
}

// Single returns a queue of its own for one waiting job, which is in no order.
func (b *Backlog) Single(of *projection.Queue, id events.JobID) *Queue {
	q := b.queue(of)
	return &Queue{Queue: of, Set: q.Set, Weight: q.Weight, Next: id, since: b.state.Job(id).Since.UnixNano()}
}

// Advance moves on to the queue's job after Next, for the rest of the pass.
func (b *Backlog) Advance(q *Queue, now time.Time) {
	if q.record == 0 && q.Next == q.Jobs[0].ID {
		b.advanced = append(b.advanced, q)
	}
	switch {
	case q.Next != q.Jobs[q.record].Last():
		b.setNext(q, q.record, events.JobID{Cluster: q.Next.Cluster, Proc: q.Next.Proc + 1}, now.UnixNano())
	case int(q.record)+1 < len(q.Jobs):
		b.setNext(q, q.record+1, q.Jobs[q.record+1].ID, now.UnixNano())
	default:
		b.unlist(q)
	}
}

// At returns the queue at some place in one of a set's orders, or nil past its end.
func (b *Backlog) At(order *[]*Queue, place int) *Queue {
	for place < len(*order) {
		q := (*order)[place]
		if q.Len > 0 {
			return q
		}
		// The state tells nothing of a queue that it drops.
		b.drop(q)
	}
	return nil
}

// catchUp reports whether some job might now start, or a gang reserve.
func (b *Backlog) catchUp(after events.Seq, change *slotsChange, now time.Time) (news bool) {
	for _, q := range b.advanced {
		b.refresh(q)
	}
	clear(b.advanced)
	b.advanced = b.advanced[:0]
	for _, changed := range slices.Backward(slices.Collect(b.state.ChangedQueues(after))) {
		q := b.queue(changed)
		b.refresh(q)
		news = news || q.Set.Gangs() && q.listed
	}
	b.sweep()
	b.wake(change, now)
	return news || b.hopeful > 0
}

func (b *Backlog) queue(of *projection.Queue) *Queue {
	q := b.queues[of]
	if q == nil {
		q = &Queue{Queue: of, Set: b.set(of)}
		if b.state.Config.Policy == events.PolicyDefault {
			q.Priority = of.Priority
		}
		for i := range of.PartCount() {
			q.Weight += b.state.Weigh(of.Part(i).Request) * projection.Millionths(of.Part(i).Nodes)
		}
		q.Set.queues++
		b.queues[of] = q
	}
	return q
}

func (b *Backlog) set(q *projection.Queue) *Set {
	key := setKeyOf(q)
	if s := b.sets[key]; s != nil {
		return s
	}
	a := b.accounts[q.Account]
	if a == nil {
		a = &Account{Account: q.Account}
		b.accounts[q.Account] = a
	}
	s := &Set{key: key, Needs: q.Needs, Account: a, Width: q.Width()}
	for _, part := range q.Parts() {
		s.profiles = append(s.profiles, b.matcher.take(part.Profile))
	}
	a.all++
	b.sets[key] = s
	return s
}

// refresh makes a queue agree with the state's.
func (b *Backlog) refresh(q *Queue) {
	switch {
	case q.Len == 0:
		b.drop(q)
	case !q.excluded:
		b.setNext(q, 0, q.Jobs[0].ID, q.Jobs[0].Promoted())
	}
}

func (b *Backlog) setNext(q *Queue, record int32, next events.JobID, promoted int64) {
	q.record, q.since = record, q.Jobs[record].Since.UnixNano()
	var age int64
	if b.state.Config.Policy == events.PolicyDefault {
		if age = q.since; q.Len > longQueue {
			age = max(age, promoted)
		}
	}
	switch {
	case !q.listed:
		q.Next, q.age = next, age
		b.list(q)
	case next == q.Next && age == q.age || len(q.Set.Oldest) == 1:
		q.Next, q.age = next, age
	default:
		q.Set.remove(q)
		q.Next, q.age = next, age
		q.Set.insert(q)
	}
}

func (b *Backlog) list(q *Queue) {
	s, a := q.Set, q.Set.Account
	if len(s.Oldest) == 0 {
		if len(a.sets) == 0 {
			a.place, b.waiting = len(b.waiting), append(b.waiting, a)
		}
		join(&a.sets, s)
		s.Wait = Nothing
		b.count(s, 1)
	} else if s.Wait == ForRoom && !q.Request().Covers(s.Least) {
		b.SetWait(s, Nothing)
	}
	q.listed = true
	s.unpark()
	s.insert(q)
}

func (b *Backlog) unlist(q *Queue) {
	if !q.listed {
		return
	}
	s, a := q.Set, q.Set.Account
	q.listed = false
	if s.remove(q); len(s.Oldest) > 0 {
		return
	}
	b.count(s, -1)
	s.unpark()
	if leave(&a.sets, s); len(a.sets) == 0 {
		a.parked.unparkAll()
	}
	if len(a.sets) == 0 {
		last := len(b.waiting) - 1
		b.waiting[a.place], b.waiting[last].place = b.waiting[last], a.place
		b.waiting = b.waiting[:last]
	}
}

func (b *Backlog) count(s *Set, n int) {
	b.Sets += n
	if s.Wait == Nothing {
		b.hopeful += n
	}
	switch s.Universe {
	case events.Parallel:
		b.Gangs += n
	case events.Local:
		b.Locals += n
	case events.Vanilla:
	}
}

func (b *Backlog) drop(q *Queue) {
	if b.queues[q.Queue] != q {
		return
	}
	b.unlist(q)
	delete(b.queues, q.Queue)
	s := q.Set
	if s.queues--; s.queues > 0 {
		return
	}
	delete(b.sets, s.key)
	for _, p := range s.profiles {
		b.matcher.drop(p)
	}
	if s.Account.all--; s.Account.all == 0 {
		delete(b.accounts, s.Account.Account)
	}
}

// sweep lets go of the queues that the state has dropped, once they are most of all.
func (b *Backlog) sweep() {
	const slack = 64
	if len(b.queues) <= 2*b.state.QueueCount()+slack {
		return
	}
	for _, q := range b.queues {
		if q.Len == 0 {
			b.drop(q)
		}
	}
	for i := range b.excluded {
		b.excluded[i] = slices.DeleteFunc(b.excluded[i], func(q *Queue) bool { return q.Len == 0 })
	}
}
