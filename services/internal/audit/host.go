package audit

import (
	"fmt"

	"github.com/roost-sched/roost/events"
)

// holding is what a claim has on a host. A local job has slot 0, which has nothing.
type holding struct {
	slot      int
	resources events.Resources
	gpus      []string
}

type host struct {
	slots []events.SlotAd
	// held is by slot number. It outlives a change of the slots.
	held     map[int]events.Resources
	heldGPUs map[string]bool
	holdings int
}

func (c *Checker) join(e *events.HostJoined) {
	if c.hosts[e.Host] == nil {
		c.hosts[e.Host] = &host{held: map[int]events.Resources{}, heldGPUs: map[string]bool{}}
	}
	c.hosts[e.Host].slots = e.Ad.Slots
}

func (c *Checker) removeHost(name events.HostName) error {
	if h := c.hosts[name]; h == nil || h.holdings > 0 {
		return fmt.Errorf("host %s is not in the pool, or still has claims", name)
	}
	delete(c.hosts, name)
	return nil
}

func (h *host) take(name events.HostName, more holding) error {
	if more.slot < 0 || more.slot > len(h.slots) {
		return fmt.Errorf("host %s has no slot %d", name, more.slot)
	}
	var total events.Resources
	if more.slot > 0 {
		total = h.slots[more.slot-1].Resources
	}
	held := h.held[more.slot]
	if !more.resources.Covers(events.Resources{}) || !total.Minus(held).Covers(more.resources) {
		return fmt.Errorf("slot%d@%s has %s, and %s would be held", more.slot, name, describe(total), describe(held.Plus(more.resources)))
	}
	for _, gpu := range more.gpus {
		if h.heldGPUs[gpu] {
			return fmt.Errorf("GPU %s of %s is held already", gpu, name)
		}
		h.heldGPUs[gpu] = true
	}
	h.held[more.slot] = held.Plus(more.resources)
	h.holdings++
	return nil
}

func (h *host) give(back holding) {
	for _, gpu := range back.gpus {
		delete(h.heldGPUs, gpu)
	}
	h.held[back.slot] = h.held[back.slot].Minus(back.resources)
	h.holdings--
}

func describe(r events.Resources) string {
	return fmt.Sprintf("%d CPUs, %d MiB of memory, %d KiB of disk and %d GPUs", r.CPUs, r.Memory, r.Disk, r.GPUs)
}
