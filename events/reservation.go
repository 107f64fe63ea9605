package events

import "time"

// ReservationMade sets resources aside for a job whose turn it is, and takes
// the place of any that the job had. It ends when the job is matched or stops
// being idle.
type ReservationMade struct {
	Job JobID `json:"job"`
	// Start is when the job is expected to fit.
	Start time.Time `json:"start"`
	// Since is when the job got its reservation, and Due the earliest Start
	// that it has been given. Both carry over when the reservation is made again.
	Since time.Time `json:"since"`
	Due   time.Time `json:"due"`
	// Expires is when the reservation stops counting, unless it is made again.
	Expires time.Time            `json:"expires"`
	Slots   []ReservedSlot       `json:"slots,omitempty"`
	Limits  map[LimitName]Amount `json:"limits,omitempty"`
	// Strict keeps other jobs off what is reserved, however short they seem.
	Strict bool `json:"strict,omitempty"`
	// Preempts says that running jobs are being stopped to make the room.
	Preempts bool `json:"preempts,omitempty"`
}

// ReservedSlot is a reservation's part of one slot.
type ReservedSlot struct {
	Host      HostName  `json:"host"`
	Slot      int       `json:"slot"`
	Resources Resources `json:"resources"`
}

// ReservationEnded withdraws a job's reservation.
type ReservationEnded struct {
	Job JobID `json:"job"`
}

// Jobs implements [AboutJobs].
func (e *ReservationMade) Jobs() JobRange { return JobRange{e.Job, 1} }

// Jobs implements [AboutJobs].
func (e *ReservationEnded) Jobs() JobRange { return JobRange{e.Job, 1} }
