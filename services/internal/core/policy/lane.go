package policy

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// entry is a queue, and the first of its jobs that the pass has not dealt with.
type entry struct {
	*projection.Queue
	lane *lane
	// listed says that it is in its lane's orders, which depend on head.
	listed bool
	head   events.JobID
	since  time.Time
	// passedOver orders overdue jobs, in Unix nanoseconds. In a long queue it
	// counts from the last start, so that one large job does not wait for a million
	// small ones that came before it.
	passedOver int64
	priority   int
	// record is the index in Jobs of head.
	record int
	// feasible is the pool's shape in which its jobs were last found to fit.
	feasible uint64
	// tried is the last pass that left it waiting.
	tried uint64
	// barred says that its jobs can never run on the pool as it is.
	barred bool
}

func (e *entry) request() events.Resources { return e.Parts[0].Request }

func byAge(a, b *entry) int {
	return cmp.Or(cmp.Compare(b.priority, a.priority), cmp.Compare(a.passedOver, b.passedOver), a.head.Compare(b.head))
}

func byLength(a, b *entry) int {
	return cmp.Or(cmp.Compare(b.priority, a.priority), cmp.Compare(a.Estimate, b.Estimate), a.head.Compare(b.head))
}

// lane is an account's queues that differ only in priority, estimate, memory
// and disk. Their order never depends on predictions, and one look at the pool
// can rule them all out.
type lane struct {
	key  laneKey
	user *user
	// shape is any of its queues, past or present.
	shape    *projection.Queue
	profiles []*profile
	width    int
	// entries counts its queues, barred ones too.
	entries int
	// oldest has the listed ones by age, and shortest by estimate.
	oldest, shortest []*entry
	// least is no more than any of them asks for one node.
	least events.Resources
	// wait is why none of them could start, if nothing has changed that since.
	wait wait
	// place is its index among its user's lanes or dormant lanes, while it has a listed entry.
	place  int
	asleep bool

	turn
}

// wait is what a lane's jobs are known to wait for.
type wait uint8

const (
	waitNothing wait = iota
	waitRoom
	waitLimit
)

type laneKey struct {
	account           *projection.Account
	profile           *projection.Profile
	universe          events.Universe
	domain, limits    string
	nodes, cpus, gpus int
	estimated         bool
	// alone is set for a gang of several parts, which shares no lane.
	alone *projection.Queue
}

func laneKeyOf(q *projection.Queue) laneKey {
	if len(q.Parts) > 1 {
		return laneKey{alone: q, estimated: q.Estimate > 0}
	}
	part := q.Parts[0]
	key := laneKey{
		account: q.Account, profile: part.Profile, universe: q.Universe, domain: q.Domain,
		nodes: part.Nodes, cpus: part.Request.CPUs, gpus: part.Request.GPUs, estimated: q.Estimate > 0,
	}
	if len(q.Limits) > 0 {
		key.limits = fmt.Sprint(q.Limits)
	}
	return key
}

func (l *lane) gang() bool { return l.shape.Universe == events.Parallel }

// reads reports whether any of the lane's profiles passes a test.
func (l *lane) reads(test func(*profile) bool) bool { return slices.ContainsFunc(l.profiles, test) }

func readsSlot(p *profile) bool  { return p.readsSlot }
func readsFree(p *profile) bool  { return p.readsFree }
func readsClock(p *profile) bool { return p.readsClock }

func (l *lane) insert(e *entry) {
	if len(l.oldest) == 0 {
		l.least = e.request()
	}
	l.least = lesser(l.least, e.request())
	l.oldest = insertSorted(l.oldest, e, byAge)
	l.shortest = insertSorted(l.shortest, e, byLength)
}

func (l *lane) remove(e *entry) {
	l.oldest = deleteSorted(l.oldest, e, byAge)
	l.shortest = deleteSorted(l.shortest, e, byLength)
}

func insertSorted(entries []*entry, e *entry, order func(a, b *entry) int) []*entry {
	at, _ := slices.BinarySearchFunc(entries, e, order)
	return slices.Insert(entries, at, e)
}

func deleteSorted(entries []*entry, e *entry, order func(a, b *entry) int) []*entry {
	at, _ := slices.BinarySearchFunc(entries, e, order)
	// A dropped queue's entry may linger with the same head as its successor's.
	at += slices.Index(entries[at:], e)
	if at >= len(entries)/2 {
		return slices.Delete(entries, at, at+1)
	}
	copy(entries[1:], entries[:at])
	entries[0] = nil
	return entries[1:]
}

// lesser returns the less of each resource.
func lesser(a, b events.Resources) events.Resources {
	return events.Resources{CPUs: min(a.CPUs, b.CPUs), Memory: min(a.Memory, b.Memory), Disk: min(a.Disk, b.Disk), GPUs: min(a.GPUs, b.GPUs)}
}

func times(r events.Resources, n int) events.Resources {
	return events.Resources{CPUs: r.CPUs * n, Memory: r.Memory * events.Megabytes(n), Disk: r.Disk * events.Kilobytes(n), GPUs: r.GPUs * n}
}
