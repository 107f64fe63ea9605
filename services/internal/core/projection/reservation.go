package projection

import (
	"slices"

	"github.com/roost-sched/roost/events"
)

// Reservations returns the reservations, oldest first, expired ones included.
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

func (s *State) reserve(e *events.ReservationMade) {
	if at := s.findReservation(e.Job); at >= 0 {
		s.reservations[at] = e
		return
	}
	s.reservations = append(s.reservations, e)
}

func (s *State) unreserve(jobs events.JobRange) {
	s.reservations = slices.DeleteFunc(s.reservations, func(r *events.ReservationMade) bool {
		return jobs.Overlaps(r.Job.Target())
	})
	if len(s.reservations) == 0 {
		s.reservations = nil
	}
}
