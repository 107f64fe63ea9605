package projection

import (
	"iter"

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
	*Origin
	// own is nil while the cluster is one record of idle jobs, with no terms.
	own *progress
	// latest is its newest record, if that is live. Most looks are for that one.
	latest *Job
}

type progress struct {
	Counts
	Terms
	records int
}

// Terms is what a cluster's jobs run on. For most it is zero.
type Terms struct {
	// Awaits lists the jobs and clusters that must still finish first. They must succeed too, unless they are in MayFail.
	Awaits  []events.Target `json:"awaits,omitempty"`
	MayFail []events.Target `json:"may_fail,omitempty"`
	// Broken is set once one of them has not.
	Broken *events.Hold `json:"broken,omitempty"`
	// ByToken is that of [events.JobSubmitted].
	ByToken bool `json:"by_token,omitempty"`
	// Admitted is 0 without max_running or max_idle. Otherwise only jobs of a lower number may run.
	Admitted int     `json:"admitted,omitempty"`
	IdleCap  IdleCap `json:"idle_cap,omitzero"`
}

// Counts counts its jobs.
func (c *Cluster) Counts() Counts {
	if c.own == nil {
		return Counts{Idle: c.Total}
	}
	return c.own.Counts
}

// Tally returns a copy of its origin and its counts.
func (c *Cluster) Tally() Tally { return Tally{*c.Origin, c.Counts()} }

// Terms returns them as they now stand.
func (c *Cluster) Terms() Terms {
	if c.own == nil {
		return Terms{}
	}
	return c.own.Terms
}

func (c *Cluster) records() int {
	if c.own == nil {
		return 1
	}
	return c.own.records
}

// progress returns what is to be changed.
func (c *Cluster) progress() *progress {
	if c.own == nil {
		c.own = &progress{Counts: c.Counts(), records: 1}
	}
	return c.own
}

// compact lets go of what a cluster without it would say just the same.
func (c *Cluster) compact() {
	if p := c.own; p.records == 1 && p.Counts == (Counts{Idle: c.Total}) &&
		len(p.Awaits)+len(p.MayFail) == 0 && p.Broken == nil && !p.ByToken && p.Admitted == 0 && p.IdleCap == (IdleCap{}) {
		c.own = nil
	}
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
	own := j.Cluster.progress()
	if own.IdleCap.Beyond > 0 && n < 0 {
		s.vacancies = append(s.vacancies, vacancy{cluster: j.Cluster})
	}
	for _, c := range []*Counts{&s.counts, &own.Counts} {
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

func (s *State) addCluster(c *Cluster) {
	s.clusters[c.ID] = c
	for _, parent := range c.Terms().Awaits {
		s.dependents[parent] = append(s.dependents[parent], c.ID)
	}
}

func (s *State) addJobs(c *Cluster, jobs events.JobRange, held bool, kept, whole *Spec) {
	j := &Job{Cluster: c, Record: Record{
		ID: jobs.Job, Count: jobs.Count, Origin: c.Origin, Spec: kept, State: events.Idle, Since: s.Time,
	}}
	if held {
		j.State, j.Hold = events.Held, &events.Hold{Reason: "submitted on hold", Code: events.HoldSubmitted}
	}
	s.count(j, j.Count)
	s.jobs.ReplaceOrInsert(j)
	c.add(j)
	s.noteSubmit(j, whole.Get())
	s.fileAs(j, whole)
}

func (c *Cluster) add(j *Job) {
	c.progress().records++
	c.latest = j
}

func (s *State) leaveCluster(j *Job) {
	c := j.Cluster
	if c.latest == j {
		c.latest = nil
	}
	if c.progress().records--; c.records() == 0 {
		delete(s.clusters, c.ID)
		if s.Effects != nil {
			s.Effects.Clusters = append(s.Effects.Clusters, c.Tally())
		}
	}
	s.noteVacancies(j)
	s.resolveDependents(j)
	s.noteMail(j)
}
