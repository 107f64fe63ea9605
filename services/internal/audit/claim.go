package audit

import (
	"cmp"
	"fmt"

	"github.com/roost-sched/roost/events"
)

type phase string

const (
	matched     phase = "matched"
	claimed     phase = "claimed"
	refused     phase = "refused"
	active      phase = "active"
	deactivated phase = "deactivated"
)

type claim struct {
	// ref, and what it holds, are of its current or last use.
	ref events.ClaimRef
	holding
	phase phase
	// weight is what it counts for in its group's quota.
	weight millionths
	// local is the CPUs that a local job is charged, though it holds none.
	local int
	// attempt is nil once it is deactivated.
	attempt *attempt
}

func (c *Checker) match(e *events.SlotMatched) error {
	cl, err := c.claimFor(e)
	if err != nil {
		return err
	}
	a, err := c.attemptFor(e)
	if err != nil {
		return err
	}
	cl.ref, cl.attempt, cl.holding = e.ClaimRef, a, holding{e.Slot, e.Resources, events.JoinDevices(e.GPUIDs, e.Devices)}
	if cl.local = 0; e.Slot == 0 && c.quotas.config.OwnersPay && !a.terms.workflow {
		cl.local = 1
	}
	a.nodes = append(a.nodes, cl)
	a.live++
	if c.matching = a; len(a.nodes) == a.terms.nodes {
		c.matching = nil
	}
	return cmp.Or(c.hosts[e.Host].take(e.Host, cl.holding), c.takeQuotas(cl))
}

// claimFor returns the claim that a match makes or reuses.
func (c *Checker) claimFor(e *events.SlotMatched) (*claim, error) {
	if c.hosts[e.Host] == nil {
		return nil, fmt.Errorf("host %s is not in the pool", e.Host)
	}
	if e.Reused {
		cl := c.claims[e.Claim]
		if cl == nil || cl.phase != deactivated || cl.ref.Host != e.Host || cl.slot != e.Slot {
			return nil, fmt.Errorf("slot %d of %s has no unused claim %d", e.Slot, e.Host, e.Claim)
		}
		if !cl.resources.Covers(e.Resources) {
			return nil, fmt.Errorf("claim %d is too small for job %s", e.Claim, e.Job)
		}
		cl.phase = claimed
		c.hosts[e.Host].give(cl.holding)
		return cl, nil
	}
	if e.Claim <= c.lastClaim {
		return nil, fmt.Errorf("claim %d is not new", e.Claim)
	}
	c.lastClaim, c.claims[e.Claim] = e.Claim, &claim{phase: matched}
	return c.claims[e.Claim], nil
}

func (c *Checker) find(ref events.ClaimRef) (*claim, error) {
	cl := c.claims[ref.Claim]
	if cl == nil {
		return nil, fmt.Errorf("claim %d was never made, or is released already", ref.Claim)
	}
	if cl.ref != ref {
		return nil, fmt.Errorf("claim %d is that of node %d of job %s on %s", ref.Claim, cl.ref.Node, cl.ref.Job, cl.ref.Host)
	}
	return cl, nil
}

func (c *Checker) step(ref events.ClaimRef, from, to phase) error {
	cl, err := c.find(ref)
	if err != nil {
		return err
	}
	if cl.phase != from {
		return fmt.Errorf("claim %d is %s, not %s", ref.Claim, cl.phase, from)
	}
	cl.phase = to
	return nil
}

func (c *Checker) activate(ref events.ClaimRef) error {
	if err := c.step(ref, claimed, active); err != nil {
		return err
	}
	cl := c.claims[ref.Claim]
	a := cl.attempt
	if c.activating != nil && c.activating != a {
		return c.activating.partly("activated")
	}
	if a.activated == 0 {
		if err := c.start(a); err != nil {
			return err
		}
	}
	a.activated++
	if c.activating = a; a.activated == len(a.nodes) {
		c.activating = nil
	}
	c.meter.run(c.now, cl, 1)
	return nil
}

func (c *Checker) deactivate(ref events.ClaimRef, usage events.Usage) error {
	if err := c.step(ref, active, deactivated); err != nil {
		return err
	}
	cl := c.claims[ref.Claim]
	c.meter.run(c.now, cl, -1)
	if cl.slot == 0 && cl.local == 0 && c.quotas.config.OwnersPay {
		c.meter.spend(c.now, cl.attempt, usage.UserCPU+usage.SystemCPU)
	}
	c.free(cl)
	return nil
}

func (c *Checker) releaseClaim(ref events.ClaimRef) error {
	cl, err := c.find(ref)
	if err != nil {
		return err
	}
	if cl.phase == active {
		return fmt.Errorf("claim %d is still active", ref.Claim)
	}
	if cl.attempt != nil {
		c.free(cl)
	}
	c.hosts[ref.Host].give(cl.holding)
	delete(c.claims, ref.Claim)
	return nil
}

// free parts a claim from its attempt. It keeps its resources until it is reused or released.
func (c *Checker) free(cl *claim) {
	c.quotas.give(cl)
	a := cl.attempt
	cl.attempt = nil
	// A job that only waits for its outputs holds no limit.
	if a.live--; a.live == 0 {
		c.limits.give(a.limits)
		c.meter.holdLimits(c.now, a, -1, &c.limits)
	}
	c.settle(a)
}
