package view

import (
	"strings"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// Slot is a slot as the API shows it, and its ClassAd.
type Slot struct {
	api.Slot
	// Number and Piece are those in its name.
	Number, Piece int

	of *projection.Slot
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
	s.CPUs, s.Memory, s.Disk, s.GPUs = max(r.CPUs, 0), max(r.Memory, 0), max(r.Disk, 0), max(r.GPUs, 0)
}

// heldBy returns the slot, or the piece of it, that a claim with a job holds.
func (s *Slot) heldBy(c *projection.Claim) Slot {
	held := *s
	held.Name, held.Piece, held.Job, held.Owner, held.Since = c.Name(), c.Piece, c.JobID, c.Owner, c.Since.UTC()
	held.State, held.Activity, held.Detail = api.Claimed, api.ActivityBusy, ""
	held.size(c.Resources)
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

// Lookup implements [classad.Scope].
func (s *Slot) Lookup(name classad.Name) (classad.Value, *classad.Expr, bool) {
	if value, ok := s.own(name); ok {
		return value, nil, value.Kind() != classad.KindUndefined
	}
	ad := projection.SlotAd{Slot: s.of, Free: events.Resources{CPUs: s.CPUs, Memory: s.Memory, Disk: s.Disk, GPUs: s.GPUs}}
	return ad.Lookup(name)
}

func (s *Slot) own(name classad.Name) (classad.Value, bool) {
	ifHeld := func(text string) classad.Value {
		if s.Owner == "" {
			return classad.Undefined()
		}
		return classad.String(text)
	}
	switch name {
	case "name":
		return classad.String(string(s.Name)), true
	case "state":
		return classad.String(string(s.State)), true
	case "activity":
		return classad.String(string(s.Activity)), true
	case "slottype":
		return classad.String(strings.ToUpper(string(s.Type[:1])) + string(s.Type[1:])), true
	case "partitionableslot":
		return classad.Bool(s.Type == api.Partitionable), true
	case "dynamicslot":
		return classad.Bool(s.Type == api.Dynamic), true
	case "enteredcurrentstate", "enteredcurrentactivity":
		return classad.Int(s.Since.Unix()), true
	case "jobid":
		return ifHeld(s.Job.String()), true
	case "remoteowner", "remoteuser":
		return ifHeld(string(s.Owner) + "@roost"), true
	}
	return classad.Value{}, false
}

// Texts returns the whole ad as it goes on the wire.
func (s *Slot) Texts() map[string]events.Expression {
	var ad classad.Ad
	for name, expr := range s.of.Class.Ad.All() {
		ad.Set(name, expr)
	}
	for _, name := range append(projection.SlotAttributes(),
		"DynamicSlot", "EnteredCurrentState", "EnteredCurrentActivity", "JobId", "RemoteOwner", "RemoteUser") {
		if value, _, ok := s.Lookup(classad.Fold(name)); ok {
			ad.SetValue(name, value)
		}
	}
	return projection.Texts(&ad)
}
