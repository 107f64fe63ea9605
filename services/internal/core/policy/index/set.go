package index

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// Queue is a queue, and the first of its jobs that the pass has not dealt with.
type Queue struct {
	*projection.Queue
	Set *Set
	// Next is that job.
	Next events.JobID
	// Weight is what each job's requests count for in usage.
	Weight projection.Millionths
	// Priority is the jobs' own, or 0 under a policy that ignores it.
	Priority int
	// The planner notes here the last pass that left Next waiting, and the
	// version of the slots that it was last found to fit if they were empty.
	TriedIn, FitsVersion uint64

	// presumed, if set, takes the place of the queue's own limits.
	presumed *[]projection.LimitUse
	// since is when Next began to wait, and age orders overdue jobs. Both are in Unix nanoseconds.
	since, age int64
	// record is the index in Jobs of Next.
	record int32
	// listed says that it is in its set's orders, and excluded that it may not be.
	listed, excluded bool
}

// Since returns when Next began to wait.
func (q *Queue) Since() time.Time { return time.Unix(0, q.since).UTC() }

// Limits returns the queue's own, and what the planner has added for the slots at hand.
func (q *Queue) Limits() []projection.LimitUse {
	if q.presumed != nil {
		return *q.presumed
	}
	return q.Queue.Limits
}

// AddLimits is for limits that depend on the host. They count until ResetLimits.
func (q *Queue) AddLimits(uses []projection.LimitUse) {
	q.presumed = new(projection.JoinLimits(q.Limits(), uses))
}

// ResetLimits leaves the queue's own.
func (q *Queue) ResetLimits() { q.presumed = nil }

// Request returns what a node of the jobs' first part asks for.
func (q *Queue) Request() events.Resources { return q.Part(0).Request }

// ByAge orders queues by priority, and then by how long their next jobs have waited.
func ByAge(a, b *Queue) int {
	return cmp.Or(cmp.Compare(b.Priority, a.Priority), cmp.Compare(a.age, b.age), a.Next.Compare(b.Next))
}

func byEstimate(a, b *Queue) int {
	return cmp.Or(cmp.Compare(b.Priority, a.Priority), cmp.Compare(a.Estimate, b.Estimate), a.Next.Compare(b.Next))
}

// Set is an owner's queues in one account that differ only in priority, estimate, memory
// and disk. Their order never depends on predictions, and one
// look at the pool can rule them all out.
type Set struct {
	key setKey
	projection.Needs
	Account *Account
	// Width is the CPUs of each job.
	Width int
	// Oldest has the queues with a job to try [ByAge], and Shortest by priority and estimate.
	Oldest, Shortest []*Queue
	// Least is no more than any of them asks for one node.
	Least events.Resources
	// Wait is why none of them could start, if nothing has changed that since.
	Wait Wait

	profiles []*profile
	// queues counts them, excluded ones too.
	queues int
	// place is its index among its account's sets or parked sets, while it has a job to try.
	place  int
	parked bool
}

type setKey struct {
	account   *projection.Account
	owner     events.UserName
	profile   *projection.Profile
	needs     projection.Needs
	limits    string
	nodes     int
	units     events.Resources
	estimated bool
	// alone is set for a gang of several parts, which shares no set.
	alone *projection.Queue
}

func setKeyOf(q *projection.Queue) setKey {
	if q.PartCount() > 1 {
		return setKey{alone: q}
	}
	part := q.Part(0)
	key := setKey{
		account: q.Account, owner: q.Owner, profile: part.Profile, needs: q.Needs,
		nodes: part.Nodes, units: part.Request.Units(), estimated: q.Estimate > 0,
	}
	if len(q.Limits) > 0 {
		key.limits = fmt.Sprint(q.Limits)
	}
	return key
}

// Gangs reports whether its jobs are parallel.
func (s *Set) Gangs() bool { return s.Universe == events.Parallel }

// Reads reports whether a match of its jobs has been seen to read something.
func (s *Set) Reads(what Reads) bool {
	return slices.ContainsFunc(s.profiles, func(p *profile) bool { return p.reads&what != 0 })
}

func (s *Set) insert(q *Queue) {
	if len(s.Oldest) == 0 {
		s.Least = q.Request()
	}
	s.Least = s.Least.Min(q.Request())
	s.Oldest, s.Shortest = insertSorted(s.Oldest, q, ByAge), insertSorted(s.Shortest, q, byEstimate)
}

func (s *Set) remove(q *Queue) {
	s.Oldest, s.Shortest = deleteSorted(s.Oldest, q, ByAge), deleteSorted(s.Shortest, q, byEstimate)
}

func insertSorted(queues []*Queue, q *Queue, order func(a, b *Queue) int) []*Queue {
	at, _ := slices.BinarySearchFunc(queues, q, order)
	return slices.Insert(queues, at, q)
}

func deleteSorted(queues []*Queue, q *Queue, order func(a, b *Queue) int) []*Queue {
	at, _ := slices.BinarySearchFunc(queues, q, order)
	// A dropped queue may linger with the same next job as its successor.
	return projection.Cut(queues, at+slices.Index(queues[at:], q))
}
