package rules

import (
	"math"
	"slices"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
)

// gpusOf returns the GPUs of one node, or none where any that are free will do.
func (s *Start) gpusOf(node int) projection.GPUSet {
	if node < len(s.GPUs) {
		return s.GPUs[node]
	}
	return 0
}

// takeGPUs reports whether a node's GPUs are as many as it asks for, and free.
func (c *proposalCheck) takeGPUs(place Placement, gpus projection.GPUSet, request events.Resources) bool {
	if gpus == 0 {
		return true
	}
	slot := c.tx.State.Slot(place.Host, place.Slot)
	if slot == nil || gpus.Len() != request.GPUs || gpus&^(slot.FreeGPUs()&^c.gpus[slot]) != 0 {
		return false
	}
	if c.gpus == nil {
		c.gpus = map[*projection.Slot]projection.GPUSet{}
	}
	c.gpus[slot] |= gpus
	return true
}

// startOn returns the start of a gang that has its turn, on slots that have room
// for it. It keeps the GPUs that were set aside where it can, and returns nil
// if those of its kind have been taken elsewhere.
func (tx *Tx) startOn(turn *projection.Turn, nodes []Placement) *Start {
	start := &Start{Job: turn.Job.ID, Nodes: nodes, Limits: turn.Uses}
	if !turn.Queue.Any(func(part projection.Part) bool { return part.Request.GPUs > 0 }) {
		return start
	}
	if slices.Equal(nodes, roomOf(turn)) && slices.ContainsFunc(turn.Slots, func(room events.ReservedSlot) bool { return room.GPUIDs != nil }) {
		start.GPUs = tx.gpusOfRoom(turn)
		return start
	}
	own, taken := map[*projection.Slot]projection.GPUSet{}, map[*projection.Slot]projection.GPUSet{}
	for _, room := range turn.Slots {
		slot := tx.State.Slot(room.Host, room.Slot)
		own[slot] |= slot.GPUSetOf(room.GPUIDs)
	}
	for _, part := range turn.Queue.Parts() {
		for _, place := range nodes[len(start.GPUs):][:part.Nodes] {
			slot := tx.State.Slot(place.Host, place.Slot)
			suitable, enough := slot.Suitable(part.Profile, new(classad.Env))
			suitable &^= taken[slot]
			gpus := (own[slot] & suitable).First(part.Request.GPUs)
			gpus |= (slot.FreeGPUs() & suitable).First(part.Request.GPUs - gpus.Len())
			if !enough || slot.ChoosesGPUs() && gpus.Len() < part.Request.GPUs {
				return nil
			}
			start.GPUs, taken[slot] = append(start.GPUs, gpus), taken[slot]|gpus
		}
	}
	return start
}

// gpusOfRoom deals the GPUs that a turn sets aside out to its nodes.
func (tx *Tx) gpusOfRoom(turn *projection.Turn) (sets []projection.GPUSet) {
	for _, room := range turn.Slots {
		left := tx.State.Slot(room.Host, room.Slot).GPUSetOf(room.GPUIDs)
		for range room.Nodes {
			own := left.First(len(room.GPUIDs) / room.Nodes)
			sets, left = append(sets, own), left&^own
		}
	}
	return sets
}

// releaseHolders releases the unused claims that have any of some GPUs.
func (tx *Tx) releaseHolders(slot *projection.Slot, gpus projection.GPUSet) {
	for _, c := range slices.Clone(slot.Claims) {
		if c.Phase == projection.Unused && slot.GPUSetOf(c.GPUIDs)&gpus != 0 {
			tx.releaseClaim(c)
		}
	}
}

// checkGPUs checks the properties in a slot's ad.
func checkGPUs(slot *events.SlotAd) error {
	const maxText = 1024
	if len(slot.GPUProperties) > len(slot.GPUIDs) {
		return invalid("gpu_properties", "has more entries than the slot has GPUs")
	}
	for _, gpu := range slot.GPUProperties {
		if len(gpu.ID)+len(gpu.Vendor)+len(gpu.Name)+len(gpu.UUID)+len(gpu.Bus)+len(gpu.MIGProfile)+len(gpu.Target) > maxText {
			return invalid("gpu_properties", "has an entry that is longer than the limit of %d bytes", maxText)
		}
		if err := within("gpu_properties.capability", gpu.Capability, 0, math.MaxInt32); err != nil {
			return err
		}
	}
	return nil
}

// checkChoices checks the fields that choose a job's GPUs, limits and group against the rest of its spec.
func checkChoices(s *events.JobSpec) error {
	if s.ConcurrencyLimitsExpr != "" && s.Universe == events.Local {
		return invalid("concurrency_limits_expr", "reads the job's slot, and a local job has none; use concurrency_limits")
	}
	if s.RequireGPUs == "" {
		return nil
	}
	if expr, err := classad.Parse(string(s.RequireGPUs)); err == nil && expr.ReadsClock() {
		return invalid("require_gpus", "reads only a GPU's properties and the job's attributes; put the time in requirements")
	}
	return nil
}
