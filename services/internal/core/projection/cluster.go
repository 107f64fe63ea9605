package projection

import (
	"encoding/json"
	"fmt"
	"iter"
	"slices"

	"github.com/roost-sched/roost/events"
)

// Counts counts jobs by state. Suspended jobs are among the running, and
// failed ones among the completed.
type Counts struct {
	Idle      int `json:"idle,omitempty"`
	Running   int `json:"running,omitempty"`
	Held      int `json:"held,omitempty"`
	Completed int `json:"completed,omitempty"`
	Failed    int `json:"failed,omitempty"`
	Removed   int `json:"removed,omitempty"`
}

// Tally is a cluster's origin and its counts.
type Tally struct {
	Origin
	Counts
}

// Cluster is a submission that still has a live job.
type Cluster struct {
	Tally
	// Awaits lists the jobs and clusters that must still finish first. They must succeed too, unless they are in MayFail.
	Awaits, MayFail []events.Target
	// Broken is set once one of them has not.
	Broken *events.Hold
	// ByToken is that of [events.JobSubmitted].
	ByToken bool
	// Admitted is 0 without max_running or max_idle. Otherwise only jobs of a lower number may run.
	Admitted int
	IdleCap  IdleCap

	records int
	// latest is its newest record, if that is live. Most looks are for that one.
	latest *Job
}

// Cluster returns a live cluster, or nil.
func (s *State) Cluster(id events.ClusterID) *Cluster { return s.clusters[id] }

// Clusters yields the live clusters in order, from the given id.
func (s *State) Clusters(from events.ClusterID) iter.Seq[*Cluster] {
	return func(yield func(*Cluster) bool) {
		for next := from; ; {
			var cluster *Cluster
			for j := range s.Jobs(events.JobID{Cluster: next}) {
				cluster = j.Cluster
				break
			}
			if cluster == nil || !yield(cluster) {
				return
			}
			next = cluster.ID + 1
		}
	}
}

// Selected yields the live jobs that a target selects some of.
func (s *State) Selected(target events.Target) iter.Seq[*Job] {
	return func(yield func(*Job) bool) {
		for j := range s.Jobs(target.JobID()) {
			if !j.Range().Overlaps(target) || !yield(j) {
				return
			}
		}
	}
}

// Counts counts every job that the pool has had.
func (s *State) Counts() Counts { return s.counts }

func (s *State) count(j *Job, n int) {
	if j.Cluster.IdleCap.Beyond > 0 && n < 0 {
		s.vacancies = append(s.vacancies, vacancy{cluster: j.Cluster})
	}
	for _, c := range []*Counts{&s.counts, &j.Cluster.Counts} {
		switch j.State {
		case events.Idle:
			c.Idle += n
		case events.Running, events.Suspended:
			c.Running += n
		case events.Held:
			c.Held += n
		case events.Removed:
			c.Removed += n
		case events.Completed:
			c.Completed += n
			if !j.Succeeded() {
				c.Failed += n
			}
		}
	}
}

func (s *State) jobSubmitted(e *events.JobSubmitted) error {
	if e.Cluster <= s.LastCluster || len(e.Spec.Jobs) == 0 {
		return fmt.Errorf("cluster %d is not new, or has no jobs", e.Cluster)
	}
	s.LastCluster = e.Cluster
	s.receipts.add(e, s.Seq)
	cluster := &Cluster{Awaits: slices.Clone(e.Awaits), MayFail: e.MayFail, Broken: e.Broken, ByToken: e.ByToken}
	cluster.Origin = Origin{ID: e.Cluster, Owner: e.Owner, SubmittedAt: s.Time, Seq: s.Seq, Total: e.Count}
	common := commonOf(e)
	first := Resolve(&e.Spec.Jobs[0], common)
	cluster.BatchName, cluster.Admitted = first.BatchName, first.MaxRunning
	cluster.WorkflowNode = first.AsNode()
	cluster.capIdle(first)
	s.addCluster(cluster)
	if e.Spec.Gang {
		spec := gangOf(e, common)
		s.addJobs(cluster, events.JobRange{Job: e.Job, Count: 1}, e.Spec.Common.Hold || e.Spec.Jobs[0].Hold, spec, spec)
		return nil
	}
	next := e.Job
	for i := range e.Spec.Jobs {
		entry := entryOf(e, i)
		jobs := events.JobRange{Job: next, Count: max(entry.Count, 1)}
		whole := &Spec{parts: []*events.JobSpec{Resolve(entry, common)}}
		kept := whole
		if jobs.Count == 1 || common != nil {
			own, err := json.Marshal(entry)
			if err != nil {
				return err
			}
			whole.common, whole.own = common, own
		}
		if jobs.Count == 1 {
			kept = &Spec{common: common, own: whole.own}
		}
		s.addJobs(cluster, jobs, entry.Hold || e.Spec.Common.Hold, kept, whole)
		next.Proc += jobs.Count
	}
	return nil
}

// commonOf returns what the entries share, with its environment, or nil.
func commonOf(e *events.JobSubmitted) *events.JobSpec {
	secret := e.Secret != nil && len(e.Secret.Common) > 0
	if !secret && IsEmpty(&e.Spec.Common) {
		return nil
	}
	common := e.Spec.Common
	if secret {
		common.Environment = e.Secret.Common
	}
	return &common
}

// entryOf returns an entry with its environment.
func entryOf(e *events.JobSubmitted, i int) *events.JobSpec {
	if e.Secret == nil || i >= len(e.Secret.Jobs) {
		return &e.Spec.Jobs[i]
	}
	entry := e.Spec.Jobs[i]
	entry.Environment = e.Secret.Jobs[i]
	return &entry
}

func gangOf(e *events.JobSubmitted, common *events.JobSpec) *Spec {
	spec := new(Spec)
	for i := range e.Spec.Jobs {
		entry := entryOf(e, i)
		spec.parts = append(spec.parts, slices.Repeat([]*events.JobSpec{Resolve(entry, common)}, max(entry.Count, 1))...)
	}
	return spec
}

func (s *State) addCluster(c *Cluster) {
	s.clusters[c.ID] = c
	for _, parent := range c.Awaits {
		s.dependents[parent] = append(s.dependents[parent], c.ID)
	}
}

func (s *State) addJobs(c *Cluster, jobs events.JobRange, held bool, kept, whole *Spec) {
	j := &Job{Cluster: c, Record: Record{
		ID: jobs.Job, Count: jobs.Count, Origin: &c.Origin, Spec: kept, State: events.Idle, Since: s.Time,
	}}
	if held {
		j.State, j.Hold = events.Held, &events.Hold{Reason: "submitted on hold", Code: events.HoldSubmitted}
	}
	s.count(j, j.Count)
	s.jobs.ReplaceOrInsert(j)
	c.records, c.latest = c.records+1, j
	s.noteSubmit(j, whole.Get())
	s.fileAs(j, whole)
}

func (s *State) leaveCluster(j *Job) {
	c := j.Cluster
	if c.latest == j {
		c.latest = nil
	}
	if c.records--; c.records == 0 {
		delete(s.clusters, c.ID)
		if s.Effects != nil {
			s.Effects.Clusters = append(s.Effects.Clusters, c.Tally)
		}
	}
	s.noteVacancies(j)
	s.resolveDependents(j)
	s.noteMail(j)
}
