// Package sim runs the pool's own projection, rules, matchmaker and allocation
// on a virtual clock. It decides nothing itself: it plays the users, and the agents.
package sim

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/google/btree"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/allocation"
	"github.com/roost-sched/roost/services/internal/core/policy"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/core/rules"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

const session = "sim"

// Pool is a pool whose hosts run no processes, and answer at once.
type Pool struct {
	State *projection.State
	// Tx is the controller's. It has the events since the last [Pool.Schedule].
	Tx rules.Tx
	// Watch, if set, sees each event.
	Watch func(*events.Event)

	matchmaker *policy.Matchmaker
	wake       time.Time
	lengths    map[events.ClusterID]time.Duration
	ends       *btree.BTreeG[end]
	batch      []hostapi.Report
	// script, if set, takes the place of lengths and of an exit with 0.
	script script
}

// script says how long each run takes, and ends it.
type script interface {
	length(id events.JobID) time.Duration
	end(id events.JobID) error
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
		State: state, Tx: rules.Tx{State: state}, matchmaker: policy.NewMatchmaker(now), lengths: map[events.ClusterID]time.Duration{},
		ends: btree.NewG(degree, func(a, b end) bool { return a.at.Before(b.at) || a.at.Equal(b.at) && a.job.Compare(b.job) < 0 }),
	}
	p.Tx.SetTime(now)
	return p
}

// Now returns the virtual time.
func (p *Pool) Now() time.Time { return p.Tx.Now() }

// Do carries out a command of an admin's.
func (p *Pool) Do(c rules.Command) error {
	c.By = rules.Server()
	_, err := p.Tx.Do(&c)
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
	result, err := p.Tx.Do(&rules.Command{By: by, Submit: submit})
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
	batch := p.batch[:0]
	defer func() { p.batch = batch }()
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

// Schedule runs the live pool's exchange, in which nobody is late: the matchmaker
// decides, the dedicated scheduler answers the gangs' turns, and the agents do as
// they are asked. It goes round again if that has freed room.
func (p *Pool) Schedule() error {
	for again := true; again; {
		decided := len(p.Tx.Events)
		p.matchmaker.HeardDedicated(p.Now())
		due := p.Tx.Advance()
		var err error
		if p.wake, err = p.matchmaker.Run(&p.Tx, p.Now()); err != nil {
			return err
		}
		if !due.IsZero() && (p.wake.IsZero() || due.Before(p.wake)) {
			p.wake = due
		}
		moved, err := p.allocate()
		if err = cmp.Or(err, p.answer(p.Tx.Events[decided:])); err != nil {
			return err
		}
		if p.Watch != nil {
			for i := range p.Tx.Events {
				p.Watch(&p.Tx.Events[i])
			}
		}
		p.Tx.Events = p.Tx.Events[:0]
		again = moved || !p.wake.IsZero() && !p.wake.After(p.Now())
	}
	return nil
}

// allocate plays the dedicated scheduler, and reports whether it moved a gang.
func (p *Pool) allocate() (moved bool, err error) {
	allocations := allocation.Answer(p.State, p.Now())
	if len(allocations) == 0 {
		return false, nil
	}
	moved = slices.ContainsFunc(allocations, func(a rules.Allocation) bool { return a.Nodes != nil })
	return moved, p.Do(rules.Command{Allocate: allocations})
}

// answer plays the agents: jobs that were matched start, and those that were preempted stop.
func (p *Pool) answer(decided []events.Event) error {
	for i := range decided {
		var err error
		switch e := decided[i].Data.(type) {
		case *events.SlotMatched:
			if e.Node == 0 {
				err = p.begin(e.Job)
			}
		case *events.JobVacating:
			if j := p.State.Job(e.Job); j != nil && j.Attempt != nil {
				err = p.report(e.Job, hostapi.Report{Kind: hostapi.Ended, Result: &events.Result{Outcome: events.OutcomeStopped}})
			}
		default:
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *Pool) begin(id events.JobID) error {
	if err := p.report(id, hostapi.Report{Kind: hostapi.Accepted}); err != nil {
		return err
	}
	length := p.lengths[id.Cluster]
	if p.script != nil {
		length = p.script.length(id)
	}
	if length > 0 {
		p.ends.ReplaceOrInsert(end{p.Now().Add(length), id, p.State.Job(id).Attempt})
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
		p.Tx.SetTime(next)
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
		finish := p.Finish
		if p.script != nil {
			finish = p.script.end
		}
		if err := finish(next.job); err != nil {
			return err
		}
		if p.State.Cluster(next.job.Cluster) == nil {
			delete(p.lengths, next.job.Cluster)
		}
	}
	return nil
}
