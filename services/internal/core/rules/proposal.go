package rules

import (
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// Proposal is what the matchmaker wants done in the present state. Rules take
// all of it or none, and do not evaluate requirements again.
type Proposal struct {
	// Starts match serial jobs, and give gangs their turns.
	Starts    []Start
	Reserve   []*events.ReservationMade
	Unreserve []events.JobID
	Preempt   []Preemption
}

// Empty reports whether nothing is proposed.
func (p *Proposal) Empty() bool {
	return len(p.Starts)+len(p.Reserve)+len(p.Unreserve)+len(p.Preempt) == 0
}

// Start places a queued job.
type Start struct {
	Job events.JobID
	// Nodes has a place for each node, in the order of the queue's parts.
	Nodes []Placement
	// GPUs, if set, has each node's, on the slots that choose them.
	GPUs []projection.GPUSet
	// Limits takes the place of the queue's where they depend on the host.
	Limits []projection.LimitUse
}

func (s *Start) limits(q *projection.Queue) []projection.LimitUse {
	if q.LimitsByHost {
		return s.Limits
	}
	return q.Limits
}

// Placement is a slot by number, or slot 0 of a host for a local job.
type Placement struct {
	Host events.HostName `json:"host"`
	Slot int             `json:"slot"`
}

// Preemption stops a running job to make room for another.
type Preemption struct {
	Job, For events.JobID
	Reason   string
}

// Propose checks a proposal against the present state, and carries it out.
func (tx *Tx) Propose(p *Proposal) error {
	check := proposalCheck{tx: tx, basis: tx.State.Seq}
	for i := range p.Starts {
		if err := check.start(&p.Starts[i]); err != nil {
			return err
		}
	}
	if err := check.reservations(p.Reserve); err != nil {
		return err
	}
	for _, preemption := range p.Preempt {
		if j := tx.State.Job(preemption.Job); j == nil || j.Attempt == nil || !check.queued(preemption.For) {
			return tx.stale("job %s need not make room for %s", preemption.Job, preemption.For)
		}
	}
	for i := range p.Starts {
		start := &p.Starts[i]
		if q := tx.State.Job(start.Job).Queue; q.Universe == events.Parallel {
			tx.giveTurn(start, q)
		} else {
			tx.start(events.ActorMatchmaker, start, q)
		}
	}
	tx.reserve(p)
	for _, preemption := range p.Preempt {
		if j := tx.State.Job(preemption.Job); j != nil && j.Attempt != nil {
			tx.stop(events.ActorMatchmaker, j, projection.Stop{Cause: events.CausePreempted, Reason: preemption.Reason, For: preemption.For})
		}
	}
	tx.holdFaulty()
	return nil
}

// proposalCheck adds up what a proposal's starts take.
type proposalCheck struct {
	tx *Tx
	// basis is the event as of which the jobs are known to match their hosts.
	basis   events.Seq
	started map[events.JobID]bool
	slots   map[*projection.Slot]events.Resources
	gpus    map[*projection.Slot]projection.GPUSet
	limits  map[events.LimitName]projection.Millionths
}

// queued reports whether a job waits, and is not among the starts so far.
func (c *proposalCheck) queued(id events.JobID) bool {
	j := c.tx.State.Job(id)
	return j != nil && j.Queue != nil && !c.started[id]
}

func (c *proposalCheck) start(start *Start) error {
	j := c.tx.State.Job(start.Job)
	if j == nil || j.Queue == nil || c.started[start.Job] {
		return c.tx.stale("job %s is not waiting", start.Job)
	}
	if c.started == nil {
		c.started, c.slots = map[events.JobID]bool{}, map[*projection.Slot]events.Resources{}
		c.limits = map[events.LimitName]projection.Millionths{}
	}
	c.started[start.Job] = true
	for _, use := range start.limits(j.Queue) {
		c.limits[use.Name] += use.Amount
		if size, limited := c.tx.State.LimitSize(use.Name); limited && c.tx.State.LimitInUse(use.Name)+c.limits[use.Name] > size {
			return c.tx.stale("job %s would overdraw %s", start.Job, use.Name)
		}
	}
	return c.nodes(start, j.Queue)
}

func (c *proposalCheck) nodes(start *Start, q *projection.Queue) error {
	nodes := start.Nodes
	if len(nodes) != q.Nodes() {
		return c.tx.stale("job %s does not have %d nodes", start.Job, len(nodes))
	}
	for _, part := range q.Parts() {
		for i, place := range nodes[:part.Nodes] {
			if !c.take(place, q.Universe, part.Request) || !c.takeGPUs(place, start.gpusOf(len(start.Nodes)-len(nodes)+i), part.Request) {
				return c.tx.stale("job %s does not fit slot %d of %s", start.Job, place.Slot, place.Host)
			}
		}
		nodes = nodes[part.Nodes:]
	}
	return nil
}

func (c *proposalCheck) take(place Placement, universe events.Universe, request events.Resources) bool {
	h := c.tx.State.Host(place.Host)
	switch {
	case h == nil || !h.Open() || h.Advertised > c.basis:
		return false
	case universe == events.Local:
		return place.Slot == 0
	case place.Slot < 1 || place.Slot > len(h.Slots):
		return false
	}
	slot := h.Slots[place.Slot-1]
	taken := c.slots[slot].Plus(slot.Takes(request))
	c.slots[slot] = taken
	return slot.Total.Covers(request) && slot.Free().Covers(taken) && (slot.Partitionable || slot.Used.CPUs == 0)
}
