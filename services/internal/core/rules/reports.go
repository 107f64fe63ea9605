package rules

import (
	"fmt"
	"slices"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/core/projection"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// Report is what an agent tells of its runs.
type Report struct {
	Host events.HostName `json:"host"`
	hostapi.Reports
}

func (tx *Tx) report(report *Report) error {
	h, err := tx.session(report.Host, report.Session)
	if err != nil {
		return err
	}
	if err := checkReports(report.Reports.Reports); err != nil {
		return err
	}
	if report.Closing && !h.Left {
		tx.emit(h.Name.Actor(), &events.HostAbsent{Host: h.Name, Left: true})
		tx.Expire(h, "its agent is stopping", func(*projection.Claim) bool { return false })
	}
	tx.takeReports(h, report.Reports.Reports)
	if report.Leaving {
		if !h.Left {
			tx.emit(h.Name.Actor(), &events.HostAbsent{Host: h.Name, Left: true})
		}
		tx.Expire(h, "its agent stopped", func(c *projection.Claim) bool { return !c.Orphaned() })
	}
	return nil
}

func checkReports(reports []hostapi.Report) error {
	outcomes := []events.Outcome{events.OutcomeExited, events.OutcomeStopped, events.OutcomeFailed, events.OutcomeLost}
	for i, r := range reports {
		complete := r.Kind != hostapi.Exited || r.Exit != nil
		if result := r.Result; r.Kind == hostapi.Ended || r.Kind == hostapi.Sent {
			complete = result != nil && slices.Contains(outcomes, result.Outcome) &&
				(result.Outcome != events.OutcomeExited || result.Exit != nil) &&
				(result.Outcome != events.OutcomeFailed || result.Hold != nil)
		}
		if !complete {
			return invalid(fmt.Sprintf("reports[%d]", i), "lacks what a report of kind %s needs", r.Kind)
		}
	}
	return nil
}

// takeReports passes over a report that comes too late or again.
func (tx *Tx) takeReports(h *projection.Host, reports []hostapi.Report) {
	for i := range reports {
		r := bounded(reports[i])
		c := tx.State.Claim(r.Claim)
		switch {
		case r.Kind == hostapi.Sent:
			tx.sent(h.Name.Actor(), h.Name, events.Seq(r.Run), r.Result)
		case c == nil || c.Host != h || c.Job == nil || c.Run != events.Seq(r.Run) || c.Orphaned():
		case c.Phase == projection.Matched:
			tx.answered(c, r)
		case c.Phase == projection.Active:
			tx.progressed(c, r)
		}
	}
}

// bounded cuts a report down to what the log can hold. To refuse it would keep
// its host from ever reporting again.
func bounded(r hostapi.Report) *hostapi.Report {
	r.Reason = clip(r.Reason)
	if r.Result == nil {
		return &r
	}
	const most = events.MaxAmount
	result, used := *r.Result, r.Result.Usage
	result.Reason = clip(result.Reason)
	result.Usage = events.Usage{
		UserCPU: min(max(used.UserCPU, 0), most), SystemCPU: min(max(used.SystemCPU, 0), most), PeakMemory: min(max(used.PeakMemory, 0), most),
		PeakDisk: min(max(used.PeakDisk, 0), most), BytesReceived: min(max(used.BytesReceived, 0), most), BytesSent: min(max(used.BytesSent, 0), most),
	}
	if hold := result.Hold; hold != nil {
		result.Hold = &events.Hold{Reason: clip(hold.Reason), Code: hold.Code, Subcode: hold.Subcode}
	}
	r.Result = &result
	return &r
}

func (tx *Tx) answered(c *projection.Claim, r *hostapi.Report) {
	agent := c.Host.Name.Actor()
	if r.Kind == hostapi.Accepted {
		accepted := &events.SlotClaimed{ClaimRef: c.Ref()}
		if c.Job.Attempt.Spec.Get().APIAccess {
			accepted.TokenHash = r.TokenHash
		}
		tx.emit(agent, accepted)
		tx.activate(c.Job)
	}
	if r.Kind == hostapi.Refused {
		tx.emit(agent, &events.SlotRefused{ClaimRef: c.Ref(), Reason: r.Reason})
		tx.stop(events.ActorController, c.Job, projection.Stop{
			Cause: events.CauseRefused, Reason: fmt.Sprintf("%s refused it: %s", c.Host.Name, r.Reason),
		})
	}
}

func (tx *Tx) progressed(c *projection.Claim, r *hostapi.Report) {
	agent, j := c.Host.Name.Actor(), c.Job
	switch r.Kind {
	case hostapi.Ended:
		tx.ended(agent, c, r.Result)
	case hostapi.Exited:
		tx.nodeExited(agent, c, *r.Exit)
	case hostapi.Evicting:
		tx.loseNode(agent, j, projection.Stop{Cause: events.CauseEvicted, Reason: r.Reason})
	case hostapi.Suspended:
		if !c.Suspended {
			tx.emit(agent, &events.JobSuspended{ClaimRef: c.Ref()})
		}
	case hostapi.Resumed:
		if c.Suspended {
			tx.emit(agent, &events.JobResumed{ClaimRef: c.Ref()})
		}
	case hostapi.Accepted, hostapi.Refused, hostapi.Sent:
	}
}
