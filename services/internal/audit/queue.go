package audit

import (
	"cmp"
	"fmt"
	"maps"
	"time"

	"github.com/google/btree"

	"github.com/roost-sched/roost/events"
)

// terms is what the audit needs of a job's spec. It never changes.
type terms struct {
	owner, group events.UserName
	// parts counts the parts of a gang whose nodes differ, and is 1 for other jobs.
	parts, nodes int
	// workflow says that it is a workflow's own job, if it is local.
	workflow bool
	noop     bool
	limits   map[events.LimitName]events.Amount
}

func termsOf(e *events.JobSubmitted, entries []events.JobSpec) *terms {
	common := &e.Spec.Common
	t := &terms{owner: e.Owner, group: cmp.Or(entries[0].AccountingGroup, common.AccountingGroup), noop: entries[0].Noop || common.Noop}
	t.workflow = (entries[0].APIAccess || common.APIAccess) && cmp.Or(entries[0].Executable, common.Executable) == events.AgentProgram
	for i := range entries {
		entry, parts := &entries[i], 1
		if e.Spec.Gang {
			parts = max(entry.Count, 1)
		}
		t.parts += parts
		t.nodes += parts * cmp.Or(entry.MachineCount, common.MachineCount, 1)
		for name, amount := range common.ConcurrencyLimits {
			if _, own := entry.ConcurrencyLimits[name]; !own {
				t.ask(name, amount)
			}
		}
		for name, amount := range entry.ConcurrencyLimits {
			t.ask(name, amount)
		}
	}
	return t
}

// ask counts a limit once for the job, at the most that a part asks for.
func (t *terms) ask(name events.LimitName, amount events.Amount) {
	if t.limits == nil {
		t.limits = map[events.LimitName]events.Amount{}
	}
	t.limits[name] = max(t.limits[name], amount)
}

func (t *terms) equal(o *terms) bool {
	return t.owner == o.owner && t.noop == o.noop && t.workflow == o.workflow && t.group == o.group && t.parts == o.parts && t.nodes == o.nodes && maps.Equal(t.limits, o.limits)
}

func (t *terms) edited(edit *events.JobEdit) *terms {
	edited := *t
	if edit.AccountingGroup != nil {
		edited.group = *edit.AccountingGroup
	}
	if edit.MachineCount != nil {
		edited.nodes = t.parts * max(*edit.MachineCount, 1)
	}
	if edit.ConcurrencyLimits != nil {
		edited.limits = *edit.ConcurrencyLimits
	}
	return &edited
}

// jobs is the jobs from first to last of one cluster, which are alike.
type jobs struct {
	cluster     events.ClusterID
	first, last int
	state       events.JobState
	// waitingSince is when they last became idle.
	waitingSince time.Time
	terms        *terms
}

func (j *jobs) id() events.JobID { return events.JobID{Cluster: j.cluster, Proc: j.first} }

// queue holds the live jobs that have no attempt.
type queue struct {
	// waiting is in order of last job, which stays the same as jobs leave the front.
	waiting     *btree.BTreeG[*jobs]
	lastCluster events.ClusterID
}

func newQueue() queue {
	return queue{waiting: btree.NewG(16, func(a, b *jobs) bool {
		return a.cluster < b.cluster || a.cluster == b.cluster && a.last < b.last
	})}
}

func (q *queue) submit(e *events.JobSubmitted, now time.Time) error {
	if e.Cluster <= q.lastCluster || e.Job != (events.JobID{Cluster: e.Cluster}) || len(e.Spec.Jobs) == 0 {
		return fmt.Errorf("cluster %d is not new, or does not start with its job 0", e.Cluster)
	}
	q.lastCluster = e.Cluster
	run := &jobs{last: -1}
	for i := range e.Spec.Jobs {
		entries, count := e.Spec.Jobs[i:i+1], max(e.Spec.Jobs[i].Count, 1)
		if e.Spec.Gang {
			entries, count = e.Spec.Jobs, 1
		}
		next := &jobs{e.Cluster, run.last + 1, run.last + count, events.Idle, now, termsOf(e, entries)}
		if entries[0].Hold || e.Spec.Common.Hold {
			next.state = events.Held
		}
		if next.state == run.state && next.terms.equal(run.terms) {
			run.last = next.last // It is the last in the tree, and stays so.
		} else {
			run = next
			q.put(run)
		}
		if e.Spec.Gang {
			break
		}
	}
	if run.last+1 != e.Count {
		return fmt.Errorf("cluster %d counts %d jobs, and its spec has %d", e.Cluster, e.Count, run.last+1)
	}
	return nil
}

// put keeps jobs unless they are finished.
func (q *queue) put(j *jobs) {
	if !j.state.Finished() {
		q.waiting.ReplaceOrInsert(j)
	}
}

// take removes and returns the job id, with up to count-1 like jobs after it.
func (q *queue) take(id events.JobID, count int) (*jobs, error) {
	taken := &jobs{cluster: id.Cluster, last: id.Proc}
	var run *jobs
	q.waiting.AscendGreaterOrEqual(taken, func(j *jobs) bool {
		run = j
		return false
	})
	if run == nil || run.cluster != id.Cluster || run.first > id.Proc {
		return nil, fmt.Errorf("job %s is not in the queue", id)
	}
	if run.first < id.Proc {
		before := *run
		before.last = id.Proc - 1
		q.put(&before)
	}
	*taken = *run
	taken.first = id.Proc
	if count > run.last-id.Proc {
		q.waiting.Delete(run)
	} else {
		taken.last, run.first = id.Proc+count-1, id.Proc+count
	}
	return taken, nil
}

// changeJobs changes each job of a range, whether it waits or has an attempt.
func (c *Checker) changeJobs(r events.JobRange, change func(*jobs) error) error {
	if r.Count < 1 {
		return fmt.Errorf("it is about %d jobs", r.Count)
	}
	for id, left := r.Job, r.Count; left > 0; {
		done, err := c.changeNext(id, left, change)
		if err != nil {
			return err
		}
		id.Proc, left = id.Proc+done, left-done
	}
	return nil
}

func (c *Checker) changeNext(id events.JobID, count int, change func(*jobs) error) (done int, err error) {
	if a := c.attempts[id]; a != nil && a.job.state != events.Removed {
		err = change(a.job)
		c.settle(a)
		return 1, err
	}
	j, err := c.queue.take(id, count)
	if err != nil {
		return 0, err
	}
	err = change(j)
	c.queue.put(j)
	return j.last - j.first + 1, err
}

func hold(j *jobs) error {
	j.state = events.Held
	return nil
}

func remove(j *jobs) error {
	j.state = events.Removed
	return nil
}

func (c *Checker) release(j *jobs) error {
	if j.state != events.Held {
		return fmt.Errorf("job %s is %s, not held", j.id(), j.state)
	}
	j.state, j.waitingSince = events.Idle, c.now
	return nil
}
