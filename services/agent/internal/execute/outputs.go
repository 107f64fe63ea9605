package execute

import (
	"context"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/agent/internal/transfer"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

// returnOutputs sends back the files of a job that has run its course, and what
// one printed that a limit or a policy has ended. A failure holds the job.
func (j *Job) returnOutputs(ctx context.Context, end *Ending) {
	if j.sandbox == nil {
		return
	}
	done, failed := end.Outcome == events.OutcomeExited, end.Outcome == events.OutcomeFailed
	if len(j.task.Gang) > 0 {
		// A node's turn comes once those before it have ended, which only the gang's own end ensures.
		done, failed = !failed && end.Cause == events.CauseDone, failed && j.task.Node == 0
	}
	if !done && !failed {
		return
	}
	printed := map[hostapi.Stream]string{}
	for _, stream := range hostapi.Streams() {
		printed[stream] = j.runner.outbox(j.run.ID, stream)
	}
	err := j.sandbox.Return(ctx, &end.Artifacts, printed, done)
	switch {
	case err == nil || failed:
	case ctx.Err() != nil:
		end.Outcome, end.Exit, end.Reason = events.OutcomeStopped, nil, "it was stopped while its outputs were on their way"
	default:
		hold := transfer.Hold(events.HoldOutputTransfer, "cannot bring back the outputs from "+string(j.runner.host), err)
		if end.Artifacts.Outputs != "" {
			hold.Reason += "; roost fetch " + j.task.Job.String() + " --to DIR gets what the job left"
		}
		end.Outcome, end.Hold = events.OutcomeFailed, &hold
	}
}
