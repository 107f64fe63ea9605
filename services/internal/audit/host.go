package audit

import (
	"fmt"
	"strings"

	"github.com/roost-sched/roost/events"
)

// holding is what a claim has on a host. A local job has slot 0, which has nothing.
type holding struct {
	slot      int
	resources events.Resources
	devices   events.Devices
}

type device struct {
	resource events.ResourceName
	id       string
}

type host struct {
	slots []events.SlotAd
	// held is by slot number. It outlives a change of the slots.
	held            map[int]events.Resources
	absent, drained bool
	heldDevices     map[device]bool
	holdings        int
}

func (c *Checker) join(e *events.HostJoined) {
	if c.hosts[e.Host] == nil {
		c.hosts[e.Host] = &host{held: map[int]events.Resources{}, heldDevices: map[device]bool{}}
	}
	c.changeHost(e.Host, func(h *host) { h.slots, h.absent = e.Ad.Slots, false })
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
	for resource, ids := range more.devices {
		for _, id := range ids {
			if h.heldDevices[device{resource, id}] {
				return fmt.Errorf("%s %s of %s is held already", resource.Row().One, id, name)
			}
			h.heldDevices[device{resource, id}] = true
		}
	}
	h.held[more.slot] = held.Plus(more.resources)
	h.holdings++
	return nil
}

func (h *host) give(back holding) {
	for resource, ids := range back.devices {
		for _, id := range ids {
			delete(h.heldDevices, device{resource, id})
		}
	}
	h.held[back.slot] = h.held[back.slot].Minus(back.resources)
	h.holdings--
}

func describe(r events.Resources) string {
	var amounts []string
	for name, amount := range r.All() {
		amounts = append(amounts, fmt.Sprintf("%d %s", amount, name.Row().Many))
	}
	last := len(amounts) - 1
	return strings.Join(amounts[:last], ", ") + " and " + amounts[last]
}
