package projection

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/feature"
)

// Queue is the waiting jobs of one shape: whatever is true of placing one of
// them is true of all. Only Jobs and Len change. A queue that empties is
// dropped for good, and the next such job makes a new one.
type Queue struct {
	*Traits
	Priority int
	// Estimate is the user's estimate, else the allowed duration, else 0.
	Estimate events.Seconds
	// Jobs is in order of id, and Len adds up their counts.
	Jobs []*Job
	Len  int

	// memory and disk are what the first part requests.
	memory events.Megabytes
	disk   events.Kilobytes
	// first holds Jobs while there is one.
	first [1]*Job
	link  link[Queue]
}

// Part returns one of the jobs' parts, which are numbered from 0.
func (q *Queue) Part(n int) Part {
	part := q.parts[n]
	if n == 0 {
		part.Request.Memory, part.Request.Disk = q.memory, q.disk
	}
	return part
}

// Parts yields each part after its number.
func (q *Queue) Parts() iter.Seq2[int, Part] {
	return func(yield func(int, Part) bool) {
		for n := range q.parts {
			if !yield(n, q.Part(n)) {
				return
			}
		}
	}
}

// Any reports whether some part passes a test.
func (q *Queue) Any(test func(Part) bool) bool {
	for _, part := range q.Parts() {
		if test(part) {
			return true
		}
	}
	return false
}

// byShape keeps an account's queues together.
func byShape(a, b *Queue) bool {
	if a.Traits != b.Traits {
		return a.key < b.key
	}
	return cmp.Or(cmp.Compare(a.Priority, b.Priority), cmp.Compare(a.Estimate, b.Estimate), cmp.Compare(a.memory, b.memory), cmp.Compare(a.disk, b.disk)) < 0
}

// QueuesOf yields an account's queues, in an order that must decide nothing.
func (s *State) QueuesOf(a *Account) iter.Seq[*Queue] {
	return func(yield func(*Queue) bool) {
		from := &Queue{Traits: &Traits{key: string(appendName(nil, string(a.Name)))}}
		s.queues.AscendGreaterOrEqual(from, func(q *Queue) bool { return q.Account == a && yield(q) })
	}
}

// ChangedQueues yields the queues that were made, or whose jobs changed, after
// an event, newest first. It does not yield those that have been dropped.
func (s *State) ChangedQueues(after events.Seq) iter.Seq[*Queue] { return s.recentQueues.after(after) }

// QueueCount returns how many queues there are.
func (s *State) QueueCount() int { return s.queues.Len() }

// enqueue puts idle jobs in their queue, or returns why it cannot.
func (s *State) enqueue(j *Job, spec *Spec) *events.Hold {
	first := spec.Get()
	shape := Traits{
		Account: s.account(s.chargedAccount(j.Origin.Owner, first.AccountingGroup)),
		Owner:   j.Origin.Owner,
		Needs:   Needs{Universe: first.Universe, Features: feature.Needed(spec.Parts()...)},
		Limits:  limitsOf(spec),
	}
	if first.Universe == events.Local || first.ShouldTransferFiles == events.TransferNever {
		shape.Domain = first.FilesystemDomain
	}
	shape.Machine = when(first.Universe == events.Local, first.SubmitHost)
	for _, part := range spec.Parts() {
		shape.OneGroup = shape.OneGroup || part.OneSchedulingGroup && part.Universe == events.Parallel
		shape.LimitsByHost = shape.LimitsByHost || part.ConcurrencyLimitsExpr != ""
		ad := s.partAd(&j.Record, part)
		request, err := ad.Request()
		if err != nil {
			return &events.Hold{Code: events.HoldBadExpression, Reason: err.Error()}
		}
		ad.settleRequests(request)
		shape.parts = append(shape.parts, Part{Nodes: part.MachineCount, Request: request, Profile: s.profileOf(ad)})
	}
	q, sizes := &Queue{Priority: first.Priority, Estimate: cmp.Or(first.EstimatedRuntime, first.AllowedExecuteDuration)}, &shape.parts[0].Request
	q.memory, q.disk, sizes.Memory, sizes.Disk = sizes.Memory, sizes.Disk, 0, 0
	q.Traits = s.internTraits(&shape)
	q = s.internQueue(q)
	s.insertQueued(q, j)
	j.Queue = q
	s.countQueued(q, j.Count)
	return nil
}

func compareJobs(a, b *Job) int { return a.Last().Compare(b.Last()) }

// internQueue returns the queue of a shape, which may be the one given.
func (s *State) internQueue(q *Queue) *Queue {
	if q.queues > 0 {
		if known, ok := s.queues.Get(q); ok {
			return known
		}
	}
	q.Jobs = q.first[:0]
	q.queues++
	s.queues.ReplaceOrInsert(q)
	return q
}

func (s *State) dequeue(j *Job) {
	q := j.Queue
	j.Queue = nil
	s.deleteQueued(q, j)
	s.countQueued(q, -j.Count)
	if q.Len == 0 {
		s.dropQueue(q)
	}
}

func (s *State) countQueued(q *Queue, n int) {
	q.Len += n
	q.Account.Queued += n
	s.recentQueues.touch(&q.link, q, s.Seq)
}

// promote notes that a start has left a queue's next jobs at its front. q may be nil.
func (s *State) promote(q *Queue) {
	if q != nil && q.Len > 0 {
		q.Jobs[0].ownFiling().promoted = s.Time.UnixNano()
	}
}

func (s *State) dropQueue(q *Queue) {
	s.queues.Delete(q)
	s.recentQueues.drop(&q.link)
	if q.queues--; q.queues == 0 {
		s.dropTraits(q.Traits)
	}
}

// limitsOf counts each limit once for the job, at the most that a part asks for.
func limitsOf(spec *Spec) []LimitUse {
	amounts := spec.Get().ConcurrencyLimits
	if parts := spec.Parts(); len(parts) > 1 {
		amounts = map[events.LimitName]events.Amount{}
		for _, part := range parts {
			for name, amount := range part.ConcurrencyLimits {
				amounts[name] = max(amounts[name], amount)
			}
		}
	}
	return limitUses(amounts)
}

func limitUses(amounts map[events.LimitName]events.Amount) (uses []LimitUse) {
	if len(amounts) == 0 {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(amounts)) {
		uses = append(uses, LimitUse{name, InMillionths(amounts[name])})
	}
	return uses
}
