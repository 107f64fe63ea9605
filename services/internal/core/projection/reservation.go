package projection

import (
	"slices"

	"github.com/roost-sched/roost/events"
)

// Reservations returns the reservations, oldest first, expired ones included.
// A gang's [Turn] is not among them.
func (s *State) Reservations() []*events.ReservationMade { return s.reservations }

// Reservation returns a job's reservation, or nil.
func (s *State) Reservation(id events.JobID) *events.ReservationMade {
	if at := s.findReservation(id); at >= 0 {
		return s.reservations[at]
	}
	return nil
}

func (s *State) findReservation(id events.JobID) int {
	return slices.IndexFunc(s.reservations, func(r *events.ReservationMade) bool { return r.Job == id })
}

func (s *State) reserve(e *events.ReservationMade) error {
	if e.Turn {
		s.endReservation(e.Job)
		q, err := s.beginTurn(e, s.Seq)
		s.promote(q)
		return err
	}
	s.withdrawTurnOf(e.Job)
	if at := s.findReservation(e.Job); at >= 0 {
		s.reservations[at] = e
	} else {
		s.reservations = append(s.reservations, e)
	}
	return nil
}

func (s *State) endReservation(id events.JobID) {
	s.withdrawTurnOf(id)
	s.unreserve(events.JobRange{Job: id, Count: 1})
}

func (s *State) unreserve(jobs events.JobRange) {
	s.reservations = slices.DeleteFunc(s.reservations, func(r *events.ReservationMade) bool {
		return jobs.Overlaps(r.Job.Target())
	})
	if len(s.reservations) == 0 {
		s.reservations = nil
	}
}
