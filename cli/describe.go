package cli

import (
	"cmp"
	"fmt"

	"github.com/roost-sched/roost/events"
)

// describe says what an event means, without naming the job that it is about.
func describe(data events.Data) string {
	return cmp.Or(describeJob(data), describeClaim(data), describePool(data))
}

func describeJob(data events.Data) string {
	switch d := data.(type) {
	case *events.JobSubmitted:
		return "submitted for " + string(d.Owner)
	case *events.JobHeld:
		return because("held", d.Reason)
	case *events.JobReleased:
		return because("released", d.Reason)
	case *events.JobRemoved:
		return because("removed", d.Reason)
	case *events.JobDismissed:
		return "no longer left in the queue"
	case *events.JobLogFailed:
		return d.Reason
	case *events.JobLogWritten:
		return "wrote job event logs of " + string(d.Owner)
	case *events.JobEdited:
		text, _ := encode(d.Edit) // It was decoded from JSON.
		return "edited: " + string(text)
	case *events.JobVacating:
		return because(fmt.Sprintf("asked to stop (%s)", d.Cause), d.Reason)
	case *events.JobRequeued:
		return because(fmt.Sprintf("queued again (%s)", d.Cause), d.Reason)
	case *events.JobSuspended:
		return "suspended on " + string(d.Host)
	case *events.JobResumed:
		return "resumed on " + string(d.Host)
	case *events.JobCompleted:
		return ending(d.Exit)
	case *events.ReservationMade:
		return "has a reservation, to start at about " + moment(d.Start)
	case *events.ReservationEnded:
		return "lost its reservation"
	default:
		return ""
	}
}

func describeClaim(data events.Data) string {
	switch d := data.(type) {
	case *events.SlotMatched:
		return fmt.Sprintf("matched to %s and %s on %s", count(d.Resources.CPUs, "CPU"), memory(d.Resources.Memory), place(d.ClaimRef))
	case *events.SlotClaimed:
		return "accepted by " + place(d.ClaimRef)
	case *events.SlotRefused:
		return because("refused by "+place(d.ClaimRef), d.Reason)
	case *events.ClaimActivated:
		return "started on " + place(d.ClaimRef)
	case *events.NodeExited:
		return fmt.Sprintf("node %d on %s %s", d.Node, d.Host, ending(d.Exit))
	case *events.ClaimDeactivated:
		return because(runEnd(d)+" on "+place(d.ClaimRef), runEndReason(d))
	case *events.ClaimReleased:
		return "freed its slot on " + place(d.ClaimRef)
	default:
		return ""
	}
}

func describePool(data events.Data) string {
	switch d := data.(type) {
	case *events.HostJoined:
		return fmt.Sprintf("%s joined with %s", d.Host, count(len(d.Ad.Slots), "slot"))
	case *events.HostAbsent:
		return string(d.Host) + " is absent"
	case *events.HostReturned:
		return string(d.Host) + " returned"
	case *events.HostDrained:
		return because(string(d.Host)+" is drained", d.Reason)
	case *events.HostUndrained:
		return string(d.Host) + " takes jobs again"
	case *events.HostRemoved:
		return string(d.Host) + " left the pool"
	case *events.ConfigChanged:
		return "the pool's configuration was set"
	case *events.LimitSet:
		return fmt.Sprintf("the limit %s is %v", d.Name, d.Limit)
	case *events.FactorSet:
		return fmt.Sprintf("the priority factor of %s is %v", d.User, d.Factor)
	case *events.TokenIssued:
		return fmt.Sprintf("token %s issued to %s as %s", d.ID, d.Name, d.Role)
	case *events.TokenRevoked:
		return fmt.Sprintf("token %s revoked", d.ID)
	case *events.ControllerElected:
		return d.Name + " leads the pool"
	default:
		return ""
	}
}

func place(claim events.ClaimRef) string {
	if claim.Node == 0 {
		return string(claim.Host)
	}
	return fmt.Sprintf("%s (node %d)", claim.Host, claim.Node)
}

// runEnd says how a node's run ended.
func runEnd(d *events.ClaimDeactivated) string {
	switch {
	case d.Outcome == events.OutcomeFailed:
		return "could not run"
	case d.Outcome == events.OutcomeExited && d.Exit != nil:
		return ending(*d.Exit)
	default:
		return "was " + string(d.Outcome)
	}
}

func runEndReason(d *events.ClaimDeactivated) string {
	if d.Hold != nil {
		return d.Hold.Reason
	}
	return d.Reason
}
