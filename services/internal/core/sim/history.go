package sim

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/roost-sched/roost/events"
)

// History is what a pool's log says that users, admins and hosts did, and how long each run took.
type History struct {
	recorded *ledger
	// actions are in order of time, once the history is whole.
	actions []action
	// clusters has cluster n at n-1.
	clusters []cluster
	runs     []run
	// ending has each job's latest run, until the job finishes or starts again.
	ending       map[events.JobID]*run
	specs        map[string]string
	began, ended time.Time
}

// action is something that came from outside the scheduler.
type action struct {
	at time.Time
	// data is nil for a submission.
	data    events.Data
	cluster events.ClusterID
}

type cluster struct {
	owner events.UserName
	// spec is JSON, which takes a fraction of the struct's memory.
	spec string
	jobs []job
	// failed says that one of them has, and length adds up their runs.
	failed bool
	runs   int
	length time.Duration
}

type job struct {
	// first and last number its runs in [History.runs], from 1.
	first, last int32
	failed      bool
}

// fate is what became of a job after a run.
type fate uint8

const (
	completed fate = iota
	requeued
	removed
)

// run is one attempt of a job.
type run struct {
	// length is how long it had its resources, and lag how much of that came before its start.
	length, lag time.Duration
	fate        fate
	exit        events.Exit
	// pause is when the job could run again, in Unix nanoseconds, if it was held or delayed.
	pause int64
	next  int32
	// preempted runs are left out of a replay, whose scheduler decides that for itself.
	preempted bool
}

const never = 1<<63 - 1

// NewHistory returns one that is to be given a log, commit by commit.
func NewHistory() *History {
	return &History{recorded: newLedger(), ending: map[events.JobID]*run{}, specs: map[string]string{}}
}

// Add takes in the log's next commit. It may keep the events' data.
//
// All of a commit counts as happening at its end. A busy controller takes a while
// from a job's end to the next start, and a replay would gain that time each time.
func (h *History) Add(commit []events.Event) error {
	for _, e := range commit {
		e.Time = commit[len(commit)-1].Time
		if err := h.add(&e); err != nil {
			return err
		}
	}
	return nil
}

func (h *History) add(e *events.Event) error {
	if err := h.check(e.Data); err != nil {
		return fmt.Errorf("event %d: %w", e.Seq, err)
	}
	h.began, h.ended = cmp.Or(h.began, e.Time), e.Time
	ended := h.recorded.take(e)
	switch data := e.Data.(type) {
	case *events.JobSubmitted:
		return h.submitted(data, e.Time)
	case *events.ClaimActivated:
		if data.Node == 0 {
			h.settle(data.Job)
			h.ending[data.Job] = &run{fate: requeued}
		}
	case *events.ClaimDeactivated:
		if ended != nil {
			h.endRun(data.Job, ended, e.Time)
		}
	case *events.JobRequeued:
		if r := h.ending[data.Job]; r != nil {
			r.preempted = data.Cause == events.CausePreempted
		}
		if data.RequestMemory > 0 {
			h.act(e.Time, &events.JobEdited{JobRange: data.Jobs(), Edit: events.JobEdit{RequestMemory: &data.RequestMemory}})
		}
	case *events.JobCompleted:
		h.completed(data)
	case *events.JobEdited:
		h.act(e.Time, &events.JobEdited{JobRange: data.JobRange, Edit: trimEdit(&data.Edit)})
	case *events.JobDelayed:
		h.delay(data.JobRange, data.Until)
	case *events.JobScheduled:
		h.delay(data.JobRange, data.At)
	case *events.JobHeld, *events.JobReleased, *events.JobRemoved:
		h.steered(e)
	case *events.ConfigChanged, *events.LimitSet, *events.FactorSet, *events.CeilingSet,
		*events.HostJoined, *events.HostAbsent, *events.HostReturned, *events.HostRemoved, *events.HostUnhealthy, *events.HostHealthy,
		*events.HostDrained, *events.HostDrainPlanned, *events.HostUndrained:
		h.act(e.Time, data)
	default:
	}
	return nil
}

// check refuses an event about jobs that the log does not have.
func (h *History) check(data events.Data) error {
	about, ok := data.(events.AboutJobs)
	if !ok {
		return nil
	}
	jobs := about.Jobs()
	id, end := jobs.Job.Cluster, jobs.Job.Proc+jobs.Count
	if _, submits := data.(*events.JobSubmitted); submits {
		if int(id) != len(h.clusters)+1 || jobs.Job.Proc != 0 || jobs.Count < 1 || jobs.Count > events.MaxClusterJobs {
			return fmt.Errorf("it does not submit cluster %d, which is the next", len(h.clusters)+1)
		}
	} else if id < 1 || int(id) > len(h.clusters) || jobs.Count < 0 || jobs.Count > events.MaxClusterJobs || end > len(h.clusters[id-1].jobs) {
		return fmt.Errorf("it is about job %s, which was never submitted", jobs.Job)
	}
	return nil
}

func (h *History) act(at time.Time, data events.Data) {
	h.actions = append(h.actions, action{at: at, data: data})
}

func (h *History) job(id events.JobID) *job { return &h.clusters[id.Cluster-1].jobs[id.Proc] }

func (h *History) submitted(e *events.JobSubmitted, at time.Time) error {
	const maxShared = 1 << 16
	text, err := json.Marshal(trimCluster(&e.Spec))
	spec, known := h.specs[string(text)]
	if !known {
		if len(h.specs) == maxShared {
			clear(h.specs)
		}
		spec = string(text)
		h.specs[spec] = spec
	}
	h.clusters = append(h.clusters, cluster{owner: e.Owner, spec: spec, jobs: make([]job, e.Count)})
	h.actions = append(h.actions, action{at: at, cluster: e.Job.Cluster})
	return err
}

func (h *History) endRun(id events.JobID, a *attempt, now time.Time) {
	if r := h.ending[id]; r != nil {
		r.length, r.lag = max(now.Sub(a.began), 1), a.started.Sub(a.began)
		if r.fate == removed {
			h.settle(id)
		}
	}
}

func (h *History) completed(e *events.JobCompleted) {
	if r := h.ending[e.Job]; r != nil {
		r.fate, r.exit, r.pause = completed, e.Exit, 0
		h.settle(e.Job)
	}
	if !e.Succeeded() {
		h.job(e.Job).failed, h.clusters[e.Job.Cluster-1].failed = true, true
	}
}

// settle adds a job's latest run to its story.
func (h *History) settle(id events.JobID) {
	r, c, j := h.ending[id], &h.clusters[id.Cluster-1], h.job(id)
	delete(h.ending, id)
	if r == nil || r.preempted {
		return
	}
	h.runs, c.runs, c.length = append(h.runs, *r), c.runs+1, c.length+r.length
	if j.last > 0 {
		h.runs[j.last-1].next = int32(len(h.runs))
	}
	j.last = int32(len(h.runs))
	j.first = cmp.Or(j.first, j.last)
}

// delay has jobs held, after any run that they have had, until a time.
func (h *History) delay(jobs events.JobRange, until time.Time) {
	for _, id := range h.endingAmong(jobs) {
		h.ending[id].pause = until.UnixNano()
	}
	h.act(until, &events.JobReleased{JobRange: jobs})
}

// steered takes in a hold, a release or a removal. One that ends a run is part
// of that run, whenever the replay has it. Any other comes at the time that it came.
func (h *History) steered(e *events.Event) {
	jobs := e.Data.(events.AboutJobs).Jobs()
	var ending []events.JobID
	for _, id := range h.endingAmong(jobs) {
		r := h.ending[id]
		// Its run is under way, or has only just ended.
		own := r.length == 0 || h.recorded.clusters[id.Cluster-1].jobs[id.Proc].ready == e.Time.UnixNano()
		switch e.Data.(type) {
		case *events.JobHeld:
			if own {
				r.pause, ending = never, append(ending, id)
			}
		case *events.JobRemoved:
			if own {
				r.fate, ending = removed, append(ending, id)
			}
		default:
			r.pause = min(r.pause, e.Time.UnixNano())
		}
	}
	switch data := e.Data.(type) {
	case *events.JobHeld:
		for _, rest := range without(jobs, ending) {
			// The replay holds the children of a failed job by itself.
			if data.Code != events.HoldDependency {
				h.act(e.Time, &events.JobHeld{JobRange: rest})
			}
		}
	case *events.JobRemoved:
		h.clusters[jobs.Job.Cluster-1].failed = true
		for i := range jobs.Count {
			h.clusters[jobs.Job.Cluster-1].jobs[jobs.Job.Proc+i].failed = true
		}
		for _, rest := range without(jobs, ending) {
			h.act(e.Time, &events.JobRemoved{JobRange: rest})
		}
	case *events.JobReleased:
		h.act(e.Time, &events.JobReleased{JobRange: jobs})
	default:
	}
}

// endingAmong returns those of some jobs that are in [History.ending], in order.
func (h *History) endingAmong(jobs events.JobRange) (ids []events.JobID) {
	for id := jobs.Job; id.Proc < jobs.Job.Proc+jobs.Count; id.Proc++ {
		if h.ending[id] != nil {
			ids = append(ids, id)
		}
	}
	return ids
}

// without returns what is left of a range without some of its jobs, which are in order.
func without(jobs events.JobRange, ids []events.JobID) (rest []events.JobRange) {
	from, end := jobs.Job, events.JobID{Cluster: jobs.Job.Cluster, Proc: jobs.Job.Proc + jobs.Count}
	for _, id := range append(ids, end) {
		if id.Proc > from.Proc {
			rest = append(rest, events.JobRange{Job: from, Count: id.Proc - from.Proc})
		}
		from.Proc = id.Proc + 1
	}
	return rest
}

// finish ends the history. A run that is under way counts as ending with it.
func (h *History) finish() error {
	for _, id := range slices.SortedFunc(maps.Keys(h.ending), events.JobID.Compare) {
		if a, r := h.recorded.attempts[id], h.ending[id]; a != nil && !a.started.IsZero() {
			if h.recorded.end(id, a, h.ended); r.fate == requeued {
				r.fate = completed
			}
			h.endRun(id, a, h.ended)
		}
		h.settle(id)
	}
	if h.recorded.jobs == 0 {
		return errors.New("no job has started in it, so there is nothing to replay")
	}
	h.actions = slices.DeleteFunc(h.actions, func(a action) bool { return a.at.After(h.ended) })
	slices.SortStableFunc(h.actions, func(a, b action) int { return a.at.Compare(b.at) })
	return nil
}
