// Package audit judges a pool's log by its events alone. It keeps counters of
// its own and shares no code with the scheduler, so a fault there cannot hide
// itself here. Its memory holds live jobs only.
package audit

import (
	"fmt"
	"time"

	"github.com/roost-sched/roost/events"
)

// Violation is an event that breaks an invariant.
type Violation struct {
	Seq     events.Seq
	Problem string
}

func (v *Violation) Error() string { return fmt.Sprintf("event %d: %s", v.Seq, v.Problem) }

// Checker holds a log to the pool's invariants:
//
//  1. No slot has more held than it has, and no match takes a limit, an
//     owner's ceiling or a group's quota past its size.
//  2. A job has at most one live attempt, and nothing runs without an activation.
//  3. A gang is activated whole or not at all.
//  4. Each claim takes its steps in order, and is released once.
//  5. A job is in one state, and leaves the queue only by completion or removal.
type Checker struct {
	seq events.Seq
	now time.Time

	queue     queue
	attempts  map[events.JobID]*attempt
	claims    map[events.ClaimID]*claim
	lastClaim events.ClaimID
	hosts     map[events.HostName]*host
	limits    limits
	quotas    quotas
	// matching and activating are gangs of which only some nodes have taken that step.
	matching, activating *attempt

	// meter is nil unless usage is wanted.
	meter *meter
}

// NewChecker returns a checker at the start of a log.
func NewChecker() *Checker {
	return &Checker{
		queue: newQueue(), attempts: map[events.JobID]*attempt{}, claims: map[events.ClaimID]*claim{},
		hosts:  map[events.HostName]*host{},
		quotas: newQuotas(),
		limits: limits{set: map[events.LimitName]events.Amount{}, inUse: map[events.LimitName]millionths{}},
	}
}

// Check takes the log's next event. After a [*Violation], the checker is of no more use.
func (c *Checker) Check(e *events.Event) error {
	switch {
	case e.Seq != c.seq+1:
		return &Violation{c.seq + 1, fmt.Sprintf("event %d stands in its place", e.Seq)}
	case e.Time.Before(c.now):
		return &Violation{e.Seq, "its time is earlier than that of the event before"}
	case c.activating != nil && e.Type != events.TypeClaimActivated:
		return &Violation{e.Seq, c.activating.partly("activated").Error()}
	}
	c.seq, c.now = e.Seq, e.Time
	if err := c.apply(e.Data); err != nil {
		return &Violation{e.Seq, fmt.Sprintf("%s: %v", e.Type, err)}
	}
	return nil
}

// EndCommit says that the last event ended a commit, which must not split a gang.
func (c *Checker) EndCommit() error {
	switch {
	case c.matching != nil:
		return &Violation{c.seq, c.matching.partly("matched").Error()}
	case c.activating != nil:
		return &Violation{c.seq, c.activating.partly("activated").Error()}
	}
	return nil
}

func (c *Checker) apply(data events.Data) error {
	switch e := data.(type) {
	case *events.JobSubmitted:
		return c.queue.submit(e, c.now)
	case *events.JobHeld:
		return c.changeJobs(e.JobRange, hold)
	case *events.JobReleased:
		return c.changeJobs(e.JobRange, c.release)
	case *events.JobRemoved:
		return c.changeJobs(e.JobRange, remove)
	case *events.JobEdited:
		return c.changeJobs(e.JobRange, func(j *jobs) error { j.terms = j.terms.edited(&e.Edit); return nil })
	case *events.JobVacating:
		return c.vacate(e.Job)
	case *events.JobRequeued:
		return c.requeue(e.Job)
	case *events.JobCompleted:
		return c.complete(e)
	case *events.JobSuspended:
		return c.step(e.ClaimRef, active, active)
	case *events.JobResumed:
		return c.step(e.ClaimRef, active, active)
	case *events.JobCheckpointed:
		return c.step(e.ClaimRef, active, active)
	case *events.NodeExited:
		return c.step(e.ClaimRef, active, active)
	case *events.SlotMatched:
		return c.match(e)
	case *events.SlotClaimed:
		return c.step(e.ClaimRef, matched, claimed)
	case *events.SlotRefused:
		return c.step(e.ClaimRef, matched, refused)
	case *events.ClaimActivated:
		return c.activate(e.ClaimRef)
	case *events.ClaimDeactivated:
		return c.deactivate(e.ClaimRef, e.Usage)
	case *events.ClaimReleased:
		return c.releaseClaim(e.ClaimRef)
	case *events.HostJoined:
		c.join(e)
	case *events.HostRemoved:
		return c.removeHost(e.Host)
	case *events.ConfigChanged:
		c.limits.configure(&e.Config)
		c.quotas.configure(&e.Config)
		c.meter.resize(c.now, &c.limits)
	case *events.CeilingSet:
		c.quotas.setCeilings(e)
	case *events.HostAbsent:
		c.changeHost(e.Host, func(h *host) { h.absent = true })
	case *events.HostReturned:
		c.changeHost(e.Host, func(h *host) { h.absent = false })
	case *events.HostDrained:
		c.changeHost(e.Host, func(h *host) { h.drained = true })
	case *events.HostUndrained:
		c.changeHost(e.Host, func(h *host) { h.drained = false })
	case *events.LimitSet:
		c.limits.set[e.Name] = e.Limit
		c.meter.resize(c.now, &c.limits)
	default:
		// No other event bears on an invariant.
	}
	return nil
}
