package events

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
	TypeJobRequeued       Type = "job.requeued"
	TypeJobSuspended      Type = "job.suspended"
	TypeJobResumed        Type = "job.resumed"
	TypeJobCompleted      Type = "job.completed"
	TypeJobLogWritten     Type = "joblog.written"
	TypeJobLogFailed      Type = "joblog.failed"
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
	TypeHostUndrained     Type = "host.undrained"
	TypeHostRemoved       Type = "host.removed"
	TypeConfigChanged     Type = "config.changed"
	TypeLimitSet          Type = "limit.set"
	TypeFactorSet         Type = "factor.set"
	TypeTokenIssued       Type = "token.issued"
	TypeTokenRevoked      Type = "token.revoked"
	TypeControllerElected Type = "controller.elected"
)

// New returns empty data of this type, or nil if the type is unknown.
func (t Type) New() Data {
	switch t {
	case TypeJobSubmitted:
		return new(JobSubmitted)
	case TypeJobHeld:
		return new(JobHeld)
	case TypeJobReleased:
		return new(JobReleased)
	case TypeJobRemoved:
		return new(JobRemoved)
	case TypeJobEdited:
		return new(JobEdited)
	case TypeJobDismissed:
		return new(JobDismissed)
	case TypeJobVacating:
		return new(JobVacating)
	case TypeJobRequeued:
		return new(JobRequeued)
	case TypeJobSuspended:
		return new(JobSuspended)
	case TypeJobResumed:
		return new(JobResumed)
	case TypeJobCompleted:
		return new(JobCompleted)
	case TypeJobLogWritten:
		return new(JobLogWritten)
	case TypeJobLogFailed:
		return new(JobLogFailed)
	case TypeSlotMatched:
		return new(SlotMatched)
	case TypeSlotClaimed:
		return new(SlotClaimed)
	case TypeSlotRefused:
		return new(SlotRefused)
	case TypeClaimActivated:
		return new(ClaimActivated)
	case TypeNodeExited:
		return new(NodeExited)
	case TypeClaimDeactivated:
		return new(ClaimDeactivated)
	case TypeClaimReleased:
		return new(ClaimReleased)
	case TypeReservationMade:
		return new(ReservationMade)
	case TypeReservationEnded:
		return new(ReservationEnded)
	case TypeHostJoined:
		return new(HostJoined)
	case TypeHostAbsent:
		return new(HostAbsent)
	case TypeHostReturned:
		return new(HostReturned)
	case TypeHostDrained:
		return new(HostDrained)
	case TypeHostUndrained:
		return new(HostUndrained)
	case TypeHostRemoved:
		return new(HostRemoved)
	case TypeConfigChanged:
		return new(ConfigChanged)
	case TypeLimitSet:
		return new(LimitSet)
	case TypeFactorSet:
		return new(FactorSet)
	case TypeTokenIssued:
		return new(TokenIssued)
	case TypeTokenRevoked:
		return new(TokenRevoked)
	case TypeControllerElected:
		return new(ControllerElected)
	}
	return nil
}

// Type implements [Data].
func (*JobSubmitted) Type() Type { return TypeJobSubmitted }
func (*JobSubmitted) sealed()    {}

// Type implements [Data].
func (*JobHeld) Type() Type { return TypeJobHeld }
func (*JobHeld) sealed()    {}

// Type implements [Data].
func (*JobReleased) Type() Type { return TypeJobReleased }
func (*JobReleased) sealed()    {}

// Type implements [Data].
func (*JobRemoved) Type() Type { return TypeJobRemoved }
func (*JobRemoved) sealed()    {}

// Type implements [Data].
func (*JobEdited) Type() Type { return TypeJobEdited }
func (*JobEdited) sealed()    {}

// Type implements [Data].
func (*JobDismissed) Type() Type { return TypeJobDismissed }
func (*JobDismissed) sealed()    {}

// Type implements [Data].
func (*JobVacating) Type() Type { return TypeJobVacating }
func (*JobVacating) sealed()    {}

// Type implements [Data].
func (*JobRequeued) Type() Type { return TypeJobRequeued }
func (*JobRequeued) sealed()    {}

// Type implements [Data].
func (*JobSuspended) Type() Type { return TypeJobSuspended }
func (*JobSuspended) sealed()    {}

// Type implements [Data].
func (*JobResumed) Type() Type { return TypeJobResumed }
func (*JobResumed) sealed()    {}

// Type implements [Data].
func (*JobCompleted) Type() Type { return TypeJobCompleted }
func (*JobCompleted) sealed()    {}

// Type implements [Data].
func (*JobLogWritten) Type() Type { return TypeJobLogWritten }
func (*JobLogWritten) sealed()    {}

// Type implements [Data].
func (*JobLogFailed) Type() Type { return TypeJobLogFailed }
func (*JobLogFailed) sealed()    {}

// Type implements [Data].
func (*SlotMatched) Type() Type { return TypeSlotMatched }
func (*SlotMatched) sealed()    {}

// Type implements [Data].
func (*SlotClaimed) Type() Type { return TypeSlotClaimed }
func (*SlotClaimed) sealed()    {}

// Type implements [Data].
func (*SlotRefused) Type() Type { return TypeSlotRefused }
func (*SlotRefused) sealed()    {}

// Type implements [Data].
func (*ClaimActivated) Type() Type { return TypeClaimActivated }
func (*ClaimActivated) sealed()    {}

// Type implements [Data].
func (*NodeExited) Type() Type { return TypeNodeExited }
func (*NodeExited) sealed()    {}

// Type implements [Data].
func (*ClaimDeactivated) Type() Type { return TypeClaimDeactivated }
func (*ClaimDeactivated) sealed()    {}

// Type implements [Data].
func (*ClaimReleased) Type() Type { return TypeClaimReleased }
func (*ClaimReleased) sealed()    {}

// Type implements [Data].
func (*ReservationMade) Type() Type { return TypeReservationMade }
func (*ReservationMade) sealed()    {}

// Type implements [Data].
func (*ReservationEnded) Type() Type { return TypeReservationEnded }
func (*ReservationEnded) sealed()    {}

// Type implements [Data].
func (*HostJoined) Type() Type { return TypeHostJoined }
func (*HostJoined) sealed()    {}

// Type implements [Data].
func (*HostAbsent) Type() Type { return TypeHostAbsent }
func (*HostAbsent) sealed()    {}

// Type implements [Data].
func (*HostReturned) Type() Type { return TypeHostReturned }
func (*HostReturned) sealed()    {}

// Type implements [Data].
func (*HostDrained) Type() Type { return TypeHostDrained }
func (*HostDrained) sealed()    {}

// Type implements [Data].
func (*HostUndrained) Type() Type { return TypeHostUndrained }
func (*HostUndrained) sealed()    {}

// Type implements [Data].
func (*HostRemoved) Type() Type { return TypeHostRemoved }
func (*HostRemoved) sealed()    {}

// Type implements [Data].
func (*ConfigChanged) Type() Type { return TypeConfigChanged }
func (*ConfigChanged) sealed()    {}

// Type implements [Data].
func (*LimitSet) Type() Type { return TypeLimitSet }
func (*LimitSet) sealed()    {}

// Type implements [Data].
func (*FactorSet) Type() Type { return TypeFactorSet }
func (*FactorSet) sealed()    {}

// Type implements [Data].
func (*TokenIssued) Type() Type { return TypeTokenIssued }
func (*TokenIssued) sealed()    {}

// Type implements [Data].
func (*TokenRevoked) Type() Type { return TypeTokenRevoked }
func (*TokenRevoked) sealed()    {}

// Type implements [Data].
func (*ControllerElected) Type() Type { return TypeControllerElected }
func (*ControllerElected) sealed()    {}
