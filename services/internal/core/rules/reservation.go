package rules

import (
	"github.com/roost-sched/roost/events"
)

func (c *proposalCheck) reservations(reservations []*events.ReservationMade) error {
	for _, r := range reservations {
		if !c.queued(r.Job) {
			return c.tx.stale("job %s is not waiting for a reservation", r.Job)
		}
		for _, reserved := range r.Slots {
			if h := c.tx.State.Host(reserved.Host); h == nil || reserved.Slot < 1 || reserved.Slot > len(h.Slots) {
				return c.tx.stale("%s has no slot %d to reserve", reserved.Host, reserved.Slot)
			}
		}
	}
	return nil
}

func (tx *Tx) reserve(actor events.Actor, p *Proposal) {
	for _, id := range p.Unreserve {
		if tx.State.Reservation(id) != nil {
			tx.emit(actor, &events.ReservationEnded{Job: id})
		}
	}
	for _, r := range p.Reserve {
		tx.emit(actor, r)
	}
}
