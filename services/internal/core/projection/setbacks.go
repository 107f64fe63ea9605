package projection

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/roost-sched/roost/events"
)

// Setbacks is the part of a job's past that most jobs, which simply run once, do not have.
type Setbacks struct {
	// Earlier adds up the attempts before the current or last, and Committed
	// those of them that ended by themselves.
	Earlier   Spent `json:"earlier,omitzero"`
	Committed Spent `json:"committed,omitzero"`
	// PreviousStart and PreviousWallTime are of the last of those attempts.
	PreviousStart    time.Time      `json:"previous_start,omitzero"`
	PreviousWallTime events.Seconds `json:"previous_wall_time_s,omitempty"`

	Holds         []Times[events.HoldCode] `json:"holds,omitempty"`
	ReleaseReason string                   `json:"release_reason,omitempty"`
	// Vacates counts the attempts that started and were stopped.
	Vacates      []Times[events.Cause] `json:"vacates,omitempty"`
	VacatedAt    time.Time             `json:"vacated_at,omitzero"`
	VacateCause  events.Cause          `json:"vacate_cause,omitempty"`
	VacateReason string                `json:"vacate_reason,omitempty"`
	Suspensions  int                   `json:"suspensions,omitempty"`
	SuspendedAt  time.Time             `json:"suspended_at,omitzero"`

	// QuickFailures counts those in a row, and Failure is the last after which the job was to run again.
	QuickFailures int    `json:"quick_failures,omitempty"`
	Failure       string `json:"failure,omitempty"`
	// RetryAt is when its backoff ends, and Backoffs counts those that it has had.
	RetryAt  time.Time `json:"retry_at,omitzero"`
	Backoffs int       `json:"backoffs,omitempty"`
	// MachineAttrs has MachineAttrName0 and the like, for a job that asks for them.
	MachineAttrs map[string]events.Expression `json:"machine_attrs,omitempty"`
	// FailedOn has the last few hosts on which it failed, the latest first.
	FailedOn []events.HostName `json:"failed_on,omitempty"`

	// DueAt is the time in its cron schedule that it waits or runs for.
	DueAt time.Time `json:"due_at,omitzero"`
	// Checkpoints is the number of its last.
	Checkpoints    int       `json:"checkpoints,omitempty"`
	CheckpointedAt time.Time `json:"checkpointed_at,omitzero"`
}

// Spent is the time of some attempts.
type Spent struct {
	Wall events.Seconds `json:"wall_s,omitempty"`
	// Slot is the wall time multiplied by the CPUs that were held.
	Slot      events.Seconds `json:"slot_s,omitempty"`
	Suspended events.Seconds `json:"suspended_s,omitempty"`
	UserCPU   events.Seconds `json:"user_cpu_s,omitempty"`
	SystemCPU events.Seconds `json:"system_cpu_s,omitempty"`
}

func (t Spent) plus(o Spent) Spent {
	return Spent{t.Wall + o.Wall, t.Slot + o.Slot, t.Suspended + o.Suspended, t.UserCPU + o.UserCPU, t.SystemCPU + o.SystemCPU}
}

// Times is how often something happened for one reason.
type Times[Reason comparable] struct {
	Reason Reason `json:"reason"`
	Count  int    `json:"count"`
}

// onceMore returns a copy of the counts, with one more for a reason.
func onceMore[Reason comparable](counts []Times[Reason], reason Reason) []Times[Reason] {
	counts = slices.Clone(counts)
	for i := range counts {
		if counts[i].Reason == reason {
			counts[i].Count++
			return counts
		}
	}
	return append(counts, Times[Reason]{reason, 1})
}

// Setbacks returns a copy of the record's, or the zero value where it has had none.
func (r *Record) Setbacks() Setbacks {
	if r.Past == nil || r.Past.Setbacks == nil {
		return Setbacks{}
	}
	return *r.Past.Setbacks
}

// reviseSetbacks gives the record Setbacks of its own to change.
func (r *Record) reviseSetbacks() *Setbacks {
	setbacks := r.Setbacks()
	r.revise().Setbacks = &setbacks
	return &setbacks
}

// lastSpent returns the time of the last attempt, which is none while that is under way.
func (r *Record) lastSpent() Spent {
	past, earlier := r.History(), r.Setbacks().Earlier
	// Rounding takes out what the subtraction of sums leaves behind.
	less := func(all, part events.Seconds) events.Seconds {
		return events.Seconds(math.Round(float64(all-part)*1e6) / 1e6)
	}
	wall := less(past.WallTime, earlier.Wall)
	return Spent{
		Wall: wall, Slot: wall * past.weight(), Suspended: less(past.SuspendedTime, earlier.Suspended),
		UserCPU: less(past.Usage.UserCPU, earlier.UserCPU), SystemCPU: less(past.Usage.SystemCPU, earlier.SystemCPU),
	}
}

// weight is the CPUs that the current or last attempt held.
func (p *Past) weight() events.Seconds { return events.Seconds(cmp.Or(p.GangCPUs, p.Provisioned.CPUs)) }

// provision records what an attempt that starts is given, after it has put the
// last one among the earlier. It returns a Past of the job's own to change.
func (j *Job) provision() *Past {
	if j.History().Starts > 0 {
		last, setbacks := j.lastSpent(), j.reviseSetbacks()
		setbacks.Earlier, setbacks.PreviousStart, setbacks.PreviousWallTime = setbacks.Earlier.plus(last), j.Past.StartedAt, last.Wall
		if j.Past.Exit != nil {
			setbacks.Committed = setbacks.Committed.plus(last)
		}
	}
	nodes := j.Attempt.Nodes
	j.revise()
	j.Past.Provisioned, j.Past.GangCPUs = nodes[0].Claim.Resources, 0
	if slot := nodes[0].Claim.Slot; slot != nil && j.Past.Provisioned.Disk == 0 {
		// A job that asks for no disk has the use of the slot's.
		j.Past.Provisioned.Disk = slot.Total.Disk
	}
	for i := 0; i < len(nodes) && len(nodes) > 1; i++ {
		j.Past.GangCPUs += nodes[i].Claim.Resources.CPUs
	}
	return j.Past
}

// countVacate notes an attempt that started, and did not end by itself.
func (s *State) countVacate(j *Job, cause events.Cause, reason string) {
	setbacks := j.reviseSetbacks()
	setbacks.Vacates = onceMore(setbacks.Vacates, cause)
	setbacks.VacatedAt, setbacks.VacateCause, setbacks.VacateReason = s.Time, cause, reason
}
