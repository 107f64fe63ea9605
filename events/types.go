package events

import (
	"maps"
	"slices"
)

// Type names a kind of event.
type Type string

// The event types. Each has a struct of the same name.
const (
	TypeJobSubmitted      Type = "job.submitted"
	TypeJobHeld           Type = "job.held"
	TypeJobReleased       Type = "job.released"
	TypeJobRemoved        Type = "job.removed"
	TypeJobEdited         Type = "job.edited"
	TypeJobDismissed      Type = "job.dismissed"
	TypeJobVacating       Type = "job.vacating"
	TypeJobDelayed        Type = "job.delayed"
	TypeJobDue            Type = "job.due"
	TypeQueueRefiled      Type = "queue.refiled"
	TypeJobRequeued       Type = "job.requeued"
	TypeJobSuspended      Type = "job.suspended"
	TypeJobResumed        Type = "job.resumed"
	TypeJobSuspending     Type = "job.suspending"
	TypeJobContinuing     Type = "job.continuing"
	TypeJobScheduled      Type = "job.scheduled"
	TypeJobCheckpointed   Type = "job.checkpointed"
	TypeJobCompleted      Type = "job.completed"
	TypeJobEntered        Type = "job.entered"
	TypeMailSent          Type = "mail.sent"
	TypeMailFailed        Type = "mail.failed"
	TypeJobLogWritten     Type = "joblog.written"
	TypeJobLogFailed      Type = "joblog.failed"
	TypeJobLogStalled     Type = "joblog.stalled"
	TypeOutputsSent       Type = "outputs.sent"
	TypeOutputsDelivered  Type = "outputs.delivered"
	TypeOutputsFailed     Type = "outputs.failed"
	TypeSlotMatched       Type = "slot.matched"
	TypeSlotClaimed       Type = "slot.claimed"
	TypeSlotRefused       Type = "slot.refused"
	TypeClaimActivated    Type = "claim.activated"
	TypeNodeExited        Type = "node.exited"
	TypeClaimDeactivated  Type = "claim.deactivated"
	TypeClaimReleased     Type = "claim.released"
	TypeReservationMade   Type = "reservation.made"
	TypeReservationEnded  Type = "reservation.ended"
	TypeHostJoined        Type = "host.joined"
	TypeHostAbsent        Type = "host.absent"
	TypeHostReturned      Type = "host.returned"
	TypeHostDrained       Type = "host.drained"
	TypeHostDrainPlanned  Type = "host.drain_planned"
	TypeHostUndrained     Type = "host.undrained"
	TypePoolDrained       Type = "pool.drained"
	TypePoolUndrained     Type = "pool.undrained"
	TypeHostUnhealthy     Type = "host.unhealthy"
	TypeHostHealthy       Type = "host.healthy"
	TypeHostAvoided       Type = "host.avoided"
	TypeHostReadmitted    Type = "host.readmitted"
	TypeHostRemoved       Type = "host.removed"
	TypeConfigChanged     Type = "config.changed"
	TypeLimitSet          Type = "limit.set"
	TypeFactorSet         Type = "factor.set"
	TypeCeilingSet        Type = "ceiling.set"
	TypeTokenIssued       Type = "token.issued"
	TypeTokenRevoked      Type = "token.revoked"
	TypeControllerElected Type = "controller.elected"
)

// types is the table of event types, from which decoding, filters and the
// API's schema are derived. A struct's methods give the rest of its row: its
// name, and the sentence that `roost events` and the dashboard show.
var types = byName(
	empty[JobSubmitted],
	empty[JobHeld],
	empty[JobReleased],
	empty[JobRemoved],
	empty[JobEdited],
	empty[JobDismissed],
	empty[JobVacating],
	empty[JobDelayed],
	empty[JobDue],
	empty[QueueRefiled],
	empty[JobRequeued],
	empty[JobSuspended],
	empty[JobResumed],
	empty[JobSuspending],
	empty[JobContinuing],
	empty[JobScheduled],
	empty[JobCheckpointed],
	empty[JobCompleted],
	empty[JobEntered],
	empty[MailSent],
	empty[MailFailed],
	empty[JobLogWritten],
	empty[JobLogFailed],
	empty[JobLogStalled],
	empty[OutputsSent],
	empty[OutputsDelivered],
	empty[OutputsFailed],
	empty[SlotMatched],
	empty[SlotClaimed],
	empty[SlotRefused],
	empty[ClaimActivated],
	empty[NodeExited],
	empty[ClaimDeactivated],
	empty[ClaimReleased],
	empty[ReservationMade],
	empty[ReservationEnded],
	empty[HostJoined],
	empty[HostAbsent],
	empty[HostReturned],
	empty[HostDrained],
	empty[HostDrainPlanned],
	empty[HostUndrained],
	empty[PoolDrained],
	empty[PoolUndrained],
	empty[HostUnhealthy],
	empty[HostHealthy],
	empty[HostAvoided],
	empty[HostReadmitted],
	empty[HostRemoved],
	empty[ConfigChanged],
	empty[LimitSet],
	empty[FactorSet],
	empty[CeilingSet],
	empty[TokenIssued],
	empty[TokenRevoked],
	empty[ControllerElected],
)

func empty[T any, D interface {
	*T
	Data
}]() Data {
	return D(new(T))
}

func byName(rows ...func() Data) map[Type]func() Data {
	table := make(map[Type]func() Data, len(rows))
	for _, row := range rows {
		table[row().Type()] = row
	}
	return table
}

// Types returns every event type, in order of name.
func Types() []Type { return slices.Sorted(maps.Keys(types)) }

// New returns empty data of this type, or nil if the type is unknown.
func (t Type) New() Data {
	if row := types[t]; row != nil {
		return row()
	}
	return nil
}
