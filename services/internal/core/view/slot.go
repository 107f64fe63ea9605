package view

import (
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// Slot is a slot as the API shows it, and its ClassAd.
type Slot struct {
	api.Slot
	// Number and Piece are those in its name.
	Number, Piece int

	of      *projection.Slot
	amounts events.Resources
	// now is when it was shown, and load how busy its machine then was, if that is known.
	now  time.Time
	load *hostapi.Load
	// claim is nil where no job holds it, and pieces counts those of a partitionable slot.
	claim  *heldClaim
	pieces int
	// freeGPUs has the ids of those that no job holds.
	freeGPUs []string
}

// heldClaim is what a slot's ad tells of the job that holds it.
type heldClaim struct {
	started time.Time
	devices events.Devices
	spec    *projection.Spec
}

// detach copies what a slot's ad reads, so that it can be read after the state has moved on.
func detach(h *projection.Host) *projection.Host {
	kept := &projection.Host{HostStatus: h.HostStatus, Slots: make([]*projection.Slot, len(h.Slots))}
	for i, s := range h.Slots {
		kept.Slots[i] = &projection.Slot{
			Host: kept, Number: s.Number, Name: s.Name, Partitionable: s.Partitionable, Total: s.Total, Class: s.Class,
		}
	}
	return kept
}

func (s *Slot) size(r events.Resources) {
	s.amounts = r.Max(events.Resources{})
	s.CPUs, s.Memory, s.Disk, s.GPUs, s.Resources = s.amounts.CPUs, s.amounts.Memory, s.amounts.Disk, s.amounts.GPUs, s.amounts.Custom.Map()
}

// heldBy returns the slot, or the piece of it, that a claim with a job holds.
func (s *Slot) heldBy(c *projection.Claim) Slot {
	held := *s
	held.Name, held.Piece, held.Job, held.Owner, held.Since = c.Name(), c.Piece, c.JobID, c.Owner, c.Since.UTC()
	held.State, held.Activity, held.Detail = api.Claimed, api.ActivityBusy, ""
	held.size(c.Resources)
	held.claim = &heldClaim{started: c.Job.Attempt.StartedAt, devices: c.Devices(), spec: c.Job.Attempt.Spec}
	if s.Type == api.Partitionable {
		held.Type = api.Dynamic
	}
	switch stop := c.Job.Attempt.Stop; {
	case stop != nil:
		held.State, held.Activity, held.Detail = api.Preempting, api.ActivityVacating, stop.Reason
	case c.Phase == projection.Matched:
		held.State, held.Activity = api.Matched, api.ActivityIdle
	case c.Phase == projection.Claimed:
		held.Activity, held.Detail = api.ActivityIdle, "waiting for the rest of its gang"
	case c.Suspended:
		held.Activity = api.ActivitySuspended
	case c.Host.Drained:
		held.Activity = api.ActivityRetiring
	}
	if c.Host.Absent {
		held.State, held.Detail = s.State, s.Detail
	}
	return held
}
