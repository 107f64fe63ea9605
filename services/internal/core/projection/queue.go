package projection

import (
	"cmp"
	"encoding/binary"
	"iter"
	"maps"
	"math"
	"slices"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/feature"
)

// Queue is the waiting jobs of one shape: whatever is true of placing one of
// them is true of all. Only Jobs and Len change. A queue that empties is
// dropped for good, and the next such job makes a new one.
type Queue struct {
	Account  *Account
	Owner    events.UserName
	Priority int
	Needs
	// Estimate is the user's estimate, else the allowed duration, else 0.
	Estimate events.Seconds
	// Parts has one entry, except for a gang whose nodes differ.
	Parts  []Part
	Limits []LimitUse
	// LimitsByHost says that concurrency_limits_expr may add to them.
	LimitsByHost bool
	// Jobs is in order of id, and Len adds up their counts.
	Jobs []*Job
	Len  int

	key   string
	index int
	link  link[Queue]
	// shifts counts the changes that moved other jobs during the event shiftedAt.
	shifts    int
	shiftedAt events.Seq
}

// Needs is what jobs ask of a host, besides resources and their expressions. See [Class.Suits].
type Needs struct {
	Universe events.Universe
	// Domain, if set, is the only filesystem domain in which the jobs can run.
	Domain string
	// Machine is that on which a local job was submitted, where it runs if it can.
	Machine string
	// Features is what their agent must be able to do.
	Features feature.Set
	// OneGroup keeps all nodes of a gang in one ParallelSchedulingGroup.
	OneGroup bool
}

// Part is some like nodes of a job. A local job requests nothing.
type Part struct {
	Nodes   int
	Request events.Resources
	Profile *Profile
}

// Nodes returns how many nodes each of the jobs has.
func (q *Queue) Nodes() (nodes int) {
	for _, part := range q.Parts {
		nodes += part.Nodes
	}
	return nodes
}

// ChangedQueues yields the queues that were made, or whose jobs changed, after
// an event, newest first. It does not yield those that have been dropped.
func (s *State) ChangedQueues(after events.Seq) iter.Seq[*Queue] { return s.recentQueues.after(after) }

// QueueCount returns how many queues there are.
func (s *State) QueueCount() int { return len(s.queues) }

// Width returns the cores that each of the jobs asks for in all.
func (q *Queue) Width() (cpus int) {
	for _, part := range q.Parts {
		cpus += part.Nodes * part.Request.CPUs
	}
	return cpus
}

// enqueue puts idle jobs in their queue, or returns why it cannot.
func (s *State) enqueue(j *Job, spec *Spec) *events.Hold {
	first := spec.Get()
	shape := Queue{
		Account:  s.account(s.chargedAccount(j.Origin.Owner, first.AccountingGroup)),
		Owner:    j.Origin.Owner,
		Priority: first.Priority,
		Needs:    Needs{Universe: first.Universe, Features: feature.Needed(spec.Parts()...)},
		Estimate: cmp.Or(first.EstimatedRuntime, first.AllowedExecuteDuration),
		Limits:   limitsOf(spec),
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
		shape.Parts = append(shape.Parts, Part{Nodes: part.MachineCount, Request: request, Profile: s.profileOf(ad)})
	}
	q := s.internQueue(&shape)
	s.insertQueued(q, j)
	j.Queue = q
	s.countQueued(q, j.Count)
	return nil
}

func compareJobs(a, b *Job) int { return a.Last().Compare(b.Last()) }

func (s *State) internQueue(shape *Queue) *Queue {
	for i := range shape.Parts {
		shape.Parts[i].Profile = s.internProfile(shape.Parts[i].Profile)
	}
	key := shape.appendKey(make([]byte, 0, 128))
	if q := s.queues[string(key)]; q != nil {
		return q
	}
	q := new(Queue)
	*q = *shape
	q.key, q.index = string(key), len(q.Account.Queues)
	s.queues[q.key] = q
	q.Account.Queues = append(q.Account.Queues, q)
	for _, part := range q.Parts {
		part.Profile.queues++
	}
	return q
}

func (q *Queue) appendKey(key []byte) []byte {
	text := func(t string) { key = append(binary.AppendUvarint(key, uint64(len(t))), t...) }
	numbers := func(ns ...int64) {
		for _, n := range ns {
			key = binary.AppendVarint(key, n)
		}
	}
	text(string(q.Account.Name))
	text(string(q.Owner))
	text(string(q.Universe[:1]))
	text(q.Domain)
	text(q.Machine)
	key = binary.AppendUvarint(key, math.Float64bits(float64(q.Estimate)))
	numbers(int64(q.Features), int64(q.Priority), int64(len(q.Limits)), when[int64](q.OneGroup, 1))
	for _, use := range q.Limits {
		text(string(use.Name))
		numbers(int64(use.Amount))
	}
	for _, p := range q.Parts {
		numbers(int64(p.Nodes))
		for name, amount := range p.Request.All() {
			if !name.Standard() {
				text(string(name))
			}
			numbers(amount)
		}
		text("")
		text(p.Profile.key)
	}
	return key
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
		q.Jobs[0].Promoted = s.Time.UnixNano()
	}
}

func (s *State) dropQueue(q *Queue) {
	delete(s.queues, q.key)
	s.recentQueues.drop(&q.link)
	queues := q.Account.Queues
	last := len(queues) - 1
	queues[q.index], queues[last].index = queues[last], q.index
	q.Account.Queues = slices.Delete(queues, last, last+1)
	for _, part := range q.Parts {
		if part.Profile.queues--; part.Profile.queues == 0 {
			delete(s.profiles, part.Profile.key)
		}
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
