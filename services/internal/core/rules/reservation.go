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
			if c.tx.State.Slot(reserved.Host, reserved.Slot) == nil {
				return c.tx.stale("%s has no slot %d to reserve", reserved.Host, reserved.Slot)
			}
		}
	}
	return nil
}

func (tx *Tx) reserve(p *Proposal) {
	for _, id := range p.Unreserve {
		if tx.State.Reservation(id) != nil {
			tx.emit(events.ActorMatchmaker, &events.ReservationEnded{Job: id})
		}
	}
	for _, r := range p.Reserve {
		tx.emit(events.ActorMatchmaker, r)
	}
}
