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
	// Turn says that the job is a gang which fits now, on Slots in the order of
	// its nodes. The dedicated scheduler gives it those, or better ones.
	Turn bool `json:"turn,omitempty"`
}

// ReservedSlot is a reservation's part of one slot.
type ReservedSlot struct {
	Host      HostName  `json:"host"`
	Slot      int       `json:"slot"`
	Resources Resources `json:"resources"`
	// Nodes is set in a gang's turn: how many of its nodes the resources are for.
	Nodes int `json:"nodes,omitempty"`
	// GPUIDs is set in a turn where the slot has several GPUs to choose from.
	GPUIDs []string `json:"gpu_ids,omitempty"`
}

// ReservationEnded withdraws a job's reservation.
type ReservationEnded struct {
	Job JobID `json:"job"`
}

// Jobs implements [AboutJobs].
func (e *ReservationMade) Jobs() JobRange { return JobRange{e.Job, 1} }

// Jobs implements [AboutJobs].
func (e *ReservationEnded) Jobs() JobRange { return JobRange{e.Job, 1} }

// Type implements [Data].
func (*ReservationMade) Type() Type { return TypeReservationMade }

func (e *ReservationMade) sentence() string {
	if e.Turn {
		return "has its turn, and room is set aside for it"
	}
	return "has a reservation, to start at about " + moment(e.Start)
}

// Type implements [Data].
func (*ReservationEnded) Type() Type { return TypeReservationEnded }

func (*ReservationEnded) sentence() string { return "lost its reservation" }
