// Package sim runs the pool's own projection, rules and planner on a virtual
// clock. It decides nothing itself: it plays the users, and the agents.
package sim

import (
	"fmt"
	"time"

	"github.com/google/btree"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/policy"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/rules"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

const session = "sim"

// Pool is a pool whose hosts run no processes, and answer at once.
type Pool struct {
	State *projection.State
	// Watch, if set, sees each event.
	Watch func(*events.Event)

	tx      rules.Tx
	planner *policy.Planner
	wake    time.Time
	lengths map[events.ClusterID]time.Duration
	ends    *btree.BTreeG[end]
}

// end is when an attempt's processes exit.
type end struct {
	at      time.Time
	job     events.JobID
	attempt *projection.Attempt
}

// NewPool returns a pool without hosts.
func NewPool(now time.Time) *Pool {
	const degree = 16
	state := projection.New()
	p := &Pool{
		State: state, tx: rules.Tx{State: state}, planner: policy.NewPlanner(), lengths: map[events.ClusterID]time.Duration{},
		ends: btree.NewG(degree, func(a, b end) bool { return a.at.Before(b.at) || a.at.Equal(b.at) && a.job.Compare(b.job) < 0 }),
	}
	p.tx.SetTime(now)
	return p
}

// Now returns the virtual time.
func (p *Pool) Now() time.Time { return p.tx.Now() }

// Do carries out a command of an admin's.
func (p *Pool) Do(c rules.Command) error {
	c.By = rules.Server()
	_, err := p.tx.Do(&c)
	return err
}

// Join adds a host, or advertises it again.
func (p *Pool) Join(name events.HostName, ad events.HostAd) error {
	return p.Do(rules.Command{Join: &rules.Join{Host: name, Join: hostapi.Join{Agent: session, Session: session, Ad: ad}}})
}

// Submit queues jobs that each run for a length of time, which the planner
// never learns beforehand. With a length of 0 they run until [Pool.Finish].
func (p *Pool) Submit(owner events.UserName, spec events.ClusterSpec, length time.Duration) (events.ClusterID, error) {
	by := rules.Caller{Name: owner, Role: events.RoleUser}
	submit, err := rules.NewSubmit(by, spec, "", func() string { return session })
	if err != nil {
		return 0, err
	}
	result, err := p.tx.Do(&rules.Command{By: by, Submit: submit})
	if length > 0 {
		p.lengths[result.Cluster] = length
	}
	return result.Cluster, err
}

// Finish has a running job's processes exit with code 0.
func (p *Pool) Finish(id events.JobID) error {
	return p.report(id, hostapi.Report{Kind: hostapi.Ended, Result: &events.Result{Outcome: events.OutcomeExited, Exit: new(events.Exit)}})
}

// report has the host of each of a job's nodes report the same, node 0 last.
func (p *Pool) report(id events.JobID, r hostapi.Report) error {
	j := p.State.Job(id)
	if j == nil || j.Attempt == nil {
		return fmt.Errorf("job %s is not running", id)
	}
	nodes := j.Attempt.Nodes
	var batch []hostapi.Report
	for i := len(nodes) - 1; i >= 0; i-- {
		c := nodes[i].Claim
		if c == nil {
			continue
		}
		r.Claim, r.Run = c.ID, hostapi.RunID(c.Run)
		if batch = append(batch, r); i > 0 && nodes[i-1].Claim != nil && nodes[i-1].Host == c.Host.Name {
			continue
		}
		if err := p.Do(rules.Command{Report: &rules.Report{Host: c.Host.Name, Reports: hostapi.Reports{Session: session, Reports: batch}}}); err != nil {
			return err
		}
		batch = batch[:0]
	}
	return nil
}

// Schedule makes a pass and carries it out, and another if that evicted jobs.
func (p *Pool) Schedule() error {
	for {
		plan := p.planner.Plan(p.State, p.Now(), policy.Options{Gangs: true})
		if err := p.Carry(&plan); err != nil || len(plan.Serial.Preempt)+len(plan.Gangs.Preempt) == 0 {
			return err
		}
	}
}

// Carry carries out a plan: its jobs start, and those that it evicts stop.
func (p *Pool) Carry(plan *policy.Plan) error {
	p.wake = plan.Wake
	if err := p.carry(events.ActorMatchmaker, &plan.Serial); err != nil {
		return err
	}
	if err := p.carry(events.ActorDedicated, &plan.Gangs); err != nil {
		return err
	}
	p.tx.ReleaseUnused()
	if p.Watch != nil {
		for i := range p.tx.Events {
			p.Watch(&p.tx.Events[i])
		}
	}
	p.tx.Events = p.tx.Events[:0]
	return nil
}

func (p *Pool) carry(actor events.Actor, proposal *rules.Proposal) error {
	if proposal.Empty() {
		return nil
	}
	if err := p.tx.Propose(actor, proposal); err != nil {
		return fmt.Errorf("the rules refused a plan: %w", err)
	}
	for _, start := range proposal.Starts {
		if err := p.report(start.Job, hostapi.Report{Kind: hostapi.Accepted}); err != nil {
			return err
		}
		if length := p.lengths[start.Job.Cluster]; length > 0 {
			p.ends.ReplaceOrInsert(end{p.Now().Add(length), start.Job, p.State.Job(start.Job).Attempt})
		}
	}
	for _, preemption := range proposal.Preempt {
		if j := p.State.Job(preemption.Job); j == nil || j.Attempt == nil {
			continue
		}
		if err := p.report(preemption.Job, hostapi.Report{Kind: hostapi.Ended, Result: &events.Result{Outcome: events.OutcomeStopped}}); err != nil {
			return err
		}
	}
	return nil
}

// NextEnd returns when the next job ends, if any will.
func (p *Pool) NextEnd() (time.Time, bool) {
	next, ok := p.ends.Min()
	return next.at, ok
}

// RunUntil lets time pass. Jobs end on the way, with a pass after each moment
// but the last, when the caller may have jobs to submit first.
func (p *Pool) RunUntil(until time.Time) error {
	for {
		next := until
		if at, ok := p.NextEnd(); ok && at.Before(next) {
			next = at
		}
		if p.wake.After(p.Now()) && p.wake.Before(next) {
			next = p.wake
		}
		p.tx.SetTime(next)
		if err := p.endJobs(); err != nil || !next.Before(until) {
			return err
		}
		if err := p.Schedule(); err != nil {
			return err
		}
	}
}

func (p *Pool) endJobs() error {
	for next, ok := p.ends.Min(); ok && !next.at.After(p.Now()); next, ok = p.ends.Min() {
		p.ends.DeleteMin()
		if j := p.State.Job(next.job); j == nil || j.Attempt != next.attempt {
			continue
		}
		if err := p.Finish(next.job); err != nil {
			return err
		}
		if p.State.Cluster(next.job.Cluster) == nil {
			delete(p.lengths, next.job.Cluster)
		}
	}
	return nil
}
