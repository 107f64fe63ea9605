package audit

import (
	"fmt"

	"github.com/roost-sched/roost/events"
)

// attempt is one try at a job, from its first match until its fate is decided.
type attempt struct {
	job *jobs
	// terms are the job's at the match, and limits what the match took.
	terms  *terms
	limits map[events.LimitName]events.Amount
	// group is the one that is charged, or empty.
	group events.UserName
	nodes []*claim
	// live counts the nodes that have a claim.
	live, activated int
	stopped         bool
}

func (a *attempt) partly(step string) error {
	return fmt.Errorf("only some of the %d nodes of job %s were %s together", a.terms.nodes, a.job.id(), step)
}

// attemptFor returns the attempt that a match belongs to, which node 0 begins.
func (c *Checker) attemptFor(e *events.SlotMatched) (*attempt, error) {
	if a := c.matching; a != nil {
		if e.Job != a.job.id() || e.Node != len(a.nodes) {
			return nil, a.partly("matched")
		}
		if len(e.Limits) > 0 {
			return nil, fmt.Errorf("job %s takes limits for node %d, and they count once", e.Job, e.Node)
		}
		return a, nil
	}
	if c.attempts[e.Job] != nil {
		return nil, fmt.Errorf("job %s has a live attempt already", e.Job)
	}
	j, err := c.queue.take(e.Job, 1)
	switch {
	case err != nil:
		return nil, err
	case j.state != events.Idle:
		return nil, fmt.Errorf("job %s is %s", e.Job, j.state)
	case e.Node != 0 || e.Nodes != j.terms.nodes:
		return nil, fmt.Errorf("job %s has %d nodes, and its match begins with node %d of %d", e.Job, j.terms.nodes, e.Node, e.Nodes)
	}
	if err := c.limits.take(e.Job, j.terms.limits, e.Limits); err != nil {
		return nil, err
	}
	a := &attempt{job: j, terms: j.terms, limits: e.Limits, group: c.quotas.charged(j.terms)}
	c.attempts[e.Job] = a
	c.meter.holdLimits(c.now, a, 1, &c.limits)
	return a, nil
}

// start checks that an attempt's first activation may begin the whole gang.
func (c *Checker) start(a *attempt) error {
	id := a.job.id()
	switch {
	case len(a.nodes) < a.terms.nodes:
		return a.partly("matched")
	case a.live < len(a.nodes):
		return fmt.Errorf("job %s has lost a node", id)
	case a.stopped:
		return fmt.Errorf("job %s was asked to stop", id)
	}
	a.job.state = events.Running
	c.meter.start(c.now, a)
	return nil
}

func (c *Checker) vacate(id events.JobID) error {
	a := c.attempts[id]
	if a == nil {
		return fmt.Errorf("job %s has no attempt", id)
	}
	a.stopped = true
	return nil
}

// settle stops the attempt of a held or removed job, and ends it with its last node.
func (c *Checker) settle(a *attempt) {
	if a.job.state == events.Held || a.job.state == events.Removed {
		if a.stopped = true; a.live == 0 {
			c.end(a)
		}
	}
}

func (c *Checker) end(a *attempt) {
	delete(c.attempts, a.job.id())
	c.queue.put(a.job)
}

// over returns a job's attempt, which must hold no claim any more.
func (c *Checker) over(id events.JobID) (*attempt, error) {
	a := c.attempts[id]
	if a == nil {
		return nil, fmt.Errorf("job %s has no attempt", id)
	}
	if a.live > 0 {
		return nil, fmt.Errorf("job %s still has %d of its claims", id, a.live)
	}
	return a, nil
}

func (c *Checker) requeue(id events.JobID) error {
	a, err := c.over(id)
	if err != nil {
		return err
	}
	if a.job.state = events.Idle; a.activated > 0 {
		a.job.waitingSince = c.now
	}
	c.end(a)
	return nil
}

func (c *Checker) completeNoop(id events.JobID) error {
	j, err := c.queue.take(id, 1)
	if err == nil && (j.state != events.Idle || !j.terms.noop) {
		return fmt.Errorf("job %s is not an idle no-op job", id)
	}
	return err
}

func (c *Checker) complete(e *events.JobCompleted) error {
	if e.Noop {
		return c.completeNoop(e.Job)
	}
	a, err := c.over(e.Job)
	if err != nil {
		return err
	}
	if a.activated == 0 {
		return fmt.Errorf("job %s was never activated", e.Job)
	}
	a.job.state = events.Completed
	c.meter.complete(c.now, a, e.Exit)
	c.end(a)
	return nil
}
