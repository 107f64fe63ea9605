package workflow

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/sdk"
)

// The attributes by which the log tells whose a job is.
const (
	nodeAttribute = "DAGNodeName"
	tryAttribute  = "DAGManNodeRetry"
)

// cluster is the jobs of one try of a node, as the pool's events tell of them.
type cluster struct {
	of stepID
	// id is 0 until its first event has come.
	id                     events.ClusterID
	count, ended, removals int
	// result is that of the first job that failed.
	result int
	// exits has the exit values by the jobs' numbers, and none for those removed.
	exits map[int]int
	// owed has the jobs that succeeded, and end only once their outputs are written.
	owed map[int]bool
	task *task
	// running and held have jobs by their numbers, if [runner.watchesJobs].
	running, held map[int]bool
	// idle is its part of [jobBook.idleJobs], and holds is how often its jobs have been held.
	idle, holds int
	// hindered says that a job has been held, and hopeless that one could never run when it was submitted.
	hindered, hopeless bool
	// removing and draining say that the pool has been asked, and gone that the processes are.
	removing, draining, gone bool
}

// jobBook is the nodes' jobs, and the nodes that wait to have some.
type jobBook struct {
	byID   map[events.ClusterID]*cluster
	byStep map[stepID]*cluster
	// active has the tasks whose jobs are in the queue, and inCategory counts them.
	active     map[*task]bool
	inCategory map[string]int
	// serving is how many of them are services, and idleJobs how many jobs of the others wait or are held.
	serving, idleJobs int
	// services wait to be submitted, until they are dismissed.
	services  []*task
	dismissed bool
	// delayed says that at the last look, a node had to wait until nextSubmission.
	delayed        bool
	nextSubmission time.Time
	// waiting has no empty line.
	waiting  map[string]*line
	arrivals int
	// touched has the clusters that something has happened to.
	touched []*cluster
	// stallChecked says that nothing has happened to them since the last look for a stall.
	stallChecked bool
}

func newJobBook() jobBook {
	return jobBook{
		byID: map[events.ClusterID]*cluster{}, byStep: map[stepID]*cluster{},
		active: map[*task]bool{}, inCategory: map[string]int{}, waiting: map[string]*line{},
	}
}

func (r *runner) touch(c *cluster) {
	r.touched = append(r.touched, c)
	r.changes++
	if c.task != nil && !c.task.Service {
		idle := c.count - c.ended - len(c.owed) - len(c.running)
		r.idleJobs, c.idle = r.idleJobs+idle-c.idle, idle
	}
}

// queuedNodes counts those with jobs in the queue, but for the services.
func (b *jobBook) queuedNodes() int { return len(b.active) - b.serving }

func (b *jobBook) clusterOf(id stepID) *cluster {
	if b.byStep[id] == nil {
		b.byStep[id] = &cluster{of: id, exits: map[int]int{}, owed: map[int]bool{}}
	}
	return b.byStep[id]
}

// adopt makes a task wait for its jobs.
func (r *runner) adopt(t *task) {
	t.jobs = r.clusterOf(t.id(jobStep))
	t.jobs.task, r.active[t] = t, true
	if r.inCategory[t.Category]++; t.Service {
		r.serving++
	}
	r.enter(t, stageQueued)
	r.touch(t.jobs)
}

func (r *runner) news() sdk.EventFilter {
	types := []events.Type{
		events.TypeJobSubmitted, events.TypeJobCompleted, events.TypeJobRemoved, events.TypeJobHeld,
		events.TypeOutputsDelivered, events.TypeOutputsFailed,
	}
	if r.watchesJobs() {
		types = append(types, events.TypeClaimActivated, events.TypeJobRequeued, events.TypeJobReleased)
	}
	return sdk.EventFilter{After: r.seen, Types: types}
}

func (r *runner) catchUp(ctx context.Context) error {
	return persist(ctx, r.warnf, func() error {
		for event, err := range r.Client.Events(ctx, r.news()) {
			if err != nil {
				return err
			}
			r.hear(event)
		}
		return nil
	})
}

func (r *runner) follow(ctx context.Context, filter sdk.EventFilter) error {
	return persist(ctx, func(string, ...any) {}, func() error {
		for event, err := range r.Client.Follow(ctx, filter) {
			if err != nil {
				return err
			}
			filter.After = event.Seq
			r.post(ctx, func() { r.hear(event) })
		}
		return ctx.Err()
	})
}

func (r *runner) hear(event events.Event) {
	r.seen = event.Seq
	if e, ok := event.Data.(*events.JobSubmitted); ok {
		r.recognize(e)
	}
	about, ok := event.Data.(events.AboutJobs)
	if !ok {
		return
	}
	jobs := about.Jobs()
	r.removed = r.removed || event.Type == events.TypeJobRemoved && jobs.Overlaps(r.Self.Target())
	c := r.byID[jobs.Job.Cluster]
	if c == nil {
		return
	}
	if r.watchesJobs() {
		r.watch(c, &event, jobs)
	}
	switch e := event.Data.(type) {
	case *events.JobCompleted:
		if c.exits[e.Job.Proc] = exitValue(e.Exit); e.Owed && e.Succeeded() {
			c.owed[e.Job.Proc] = true
			r.sayf("The outputs of job %s wait in the pool, and its children for them. Write them with: roost fetch %s", e.Job, e.Job)
		} else {
			c.ended, c.result = c.ended+1, cmp.Or(c.result, exitValue(e.Exit))
		}
	case *events.OutputsDelivered:
		c.settle(e.Job.Proc, 0)
	case *events.OutputsFailed:
		c.settle(e.Job.Proc, jobRemoved)
	case *events.JobRemoved:
		c.ended, c.removals, c.result = c.ended+jobs.Count, c.removals+jobs.Count, cmp.Or(c.result, jobRemoved)
	case *events.JobHeld:
		if c.hindered, c.holds = true, c.holds+jobs.Count; c.task != nil {
			r.sayf("%s waits until job %s is released or removed. It is held: %s", c.task.Name, e.Job, e.Reason)
		}
	default:
	}
	r.stallChecked = false
	r.touch(c)
}

// settle ends a job that waited only for its outputs.
func (c *cluster) settle(proc, result int) {
	if c.owed[proc] {
		delete(c.owed, proc)
		c.ended, c.result = c.ended+1, cmp.Or(c.result, result)
	}
}

// recognize notes a cluster that is one of this workflow's.
func (r *runner) recognize(e *events.JobSubmitted) {
	if e.Owner != r.own.Owner || len(e.Spec.Jobs) == 0 {
		return
	}
	spec := e.Spec.Jobs[0].Over(&e.Spec.Common)
	attributes := spec.Attributes
	try, err := strconv.Atoi(string(attributes[tryAttribute]))
	if err != nil || attributes[events.WorkflowAttribute] != integer(r.id) {
		return
	}
	expr, err := classad.Parse(string(attributes[nodeAttribute]))
	if err != nil {
		return
	}
	value, _ := expr.Constant()
	name, _ := value.Text()
	if c := r.clusterOf(stepID{name, try, jobStep}); c.id == 0 {
		c.id, c.count, c.hindered, r.byID[e.Cluster] = e.Cluster, e.Count, spec.Hold, c
	}
}

func (r *runner) wantJobs(t *task) {
	value, refused := r.state.values[t.id(jobStep)]
	switch {
	case r.byStep[t.id(jobStep)] != nil:
		r.adopt(t)
	case t.Noop && r.stopping():
	case t.Noop || refused:
		r.stepEnded(t, jobStep, value)
	default:
		r.enqueue(t)
	}
}

// tendJobs acts on what has happened to the nodes' jobs. As in DAGMan, the first of a node's to fail takes the rest with it.
func (r *runner) tendJobs(ctx context.Context) {
	for ; len(r.touched) > 0; r.touched = r.touched[1:] {
		c := r.touched[0]
		switch t := c.task; {
		case t == nil || c.id == 0:
		case c.ended < c.count && (c.ended+len(c.owed) < c.count || c.result == 0 && !r.stopping() && !t.Service):
			if !c.removing && (c.result != 0 || r.unwanted(t)) {
				c.removing = true
				r.aside(ctx, c, func() error { return r.remove(ctx, c.id) })
			}
		case c.removals > 0 && !c.gone:
			if !c.draining {
				c.draining = true
				r.aside(ctx, c, func() error { return r.drain(ctx, c) })
			}
		default:
			c.task = nil
			delete(r.active, t)
			if r.inCategory[t.Category]--; t.Service {
				r.serving--
			}
			r.stepEnded(t, jobStep, c.result)
		}
	}
}

// Stalled is the line of progress which says that a workflow cannot go on by itself.
const Stalled = "The workflow waits: each of its jobs is held, or can never run on the pool as it is."

func (r *runner) noticeStall(ctx context.Context) {
	if r.stallChecked || r.scriptsUnderWay() > 0 || r.delayed || r.queuedNodes() == 0 {
		return
	}
	r.stallChecked = true
	for t := range r.active {
		if c := t.jobs; !t.Service && (c.id == 0 || c.result != 0 || c.removing || !c.hindered && !c.hopeless) {
			return
		}
	}
	for t := range r.active {
		if t.Service {
			continue
		}
		now, err := r.Client.Cluster(ctx, t.jobs.id)
		if err != nil || now.Running > 0 || now.Idle+now.Held == 0 || now.Idle > 0 && !t.jobs.hopeless {
			return
		}
	}
	r.sayf("%s", Stalled)
}

// aside makes a call about a cluster without holding up the other nodes.
func (r *runner) aside(ctx context.Context, c *cluster, call func() error) {
	r.workers.Go(func() {
		if err := persist(ctx, func(string, ...any) {}, call); err != nil {
			r.post(ctx, func() { r.warnf("cluster %d: %v", c.id, err) })
		}
	})
}

// drain waits for the processes of removed jobs, which must not overlap what comes next.
func (r *runner) drain(ctx context.Context, c *cluster) error {
	_, err := r.Client.Wait(ctx, c.id)
	if !errors.Is(err, sdk.ErrUnavailable) {
		r.post(ctx, func() { c.gone = true; r.touch(c) })
	}
	return err
}

func (r *runner) remove(ctx context.Context, id events.ClusterID) error {
	_, err := r.Client.Remove(ctx, id.Target(), "removed by the workflow "+r.Self.String())
	if errors.Is(err, sdk.ErrConflict) {
		return nil // It has finished.
	}
	return err
}

// removeStragglers removes the jobs that the pool did not remove together with
// the workflow's: those that were on their way, and that of an heir's FINAL node.
func (r *runner) removeStragglers(ctx context.Context) error {
	filter := sdk.JobFilter{Owner: r.own.Owner, Queued: true, Constraint: events.WorkflowAttribute + " =?= " + integer(r.id)}
	var last events.ClusterID
	for job, err := range r.Client.Jobs(ctx, filter) {
		if err == nil && job.ID.Cluster != last && !job.State.Finished() {
			last, err = job.ID.Cluster, r.remove(ctx, job.ID.Cluster)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
