package execute

import (
	"context"
	"path"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/manifest"
	"github.com/roost-sched/roost/services/agent/internal/account"
	"github.com/roost-sched/roost/services/agent/internal/transfer"
)

// Account returns the one that an owner's jobs run as.
func (r *Runner) Account(ctx context.Context, owner events.UserName) (*account.Account, error) {
	return r.accounts.For(ctx, owner)
}

// enter brings the job's inputs to its scratch directory, and makes its paths those of the copies.
func (j *Job) enter(ctx context.Context, box *transfer.Sandbox) error {
	if box == nil {
		return nil
	}
	if err := box.Fill(ctx, j.scratch, j.account); err != nil {
		return &HoldError{transfer.Hold(events.HoldInputTransfer, "cannot bring the inputs to "+string(j.runner.host), err)}
	}
	moved := *j.task
	moved.Spec = manifest.InScratch(&j.task.Spec)
	stdout, stderr := manifest.Printed(&j.task.Spec)
	j.task, j.merged = &moved, stdout != "" && path.Clean(stdout) == path.Clean(stderr)
	return ctx.Err()
}
