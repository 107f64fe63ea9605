package execute

import (
	"context"
	"path"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/manifest"
	"github.com/roost-sched/roost/services/agent/internal/transfer"
)

// bringInputs fills the scratch directory of a job whose files travel, and makes its paths those of the copies.
func (j *Job) bringInputs(ctx context.Context) error {
	if !j.task.Travels {
		return nil
	}
	j.sandbox = j.runner.mover.Sandbox(j.run.ID, j.task)
	j.sandbox.Waiting = j.run.Wait.On
	err := j.sandbox.Fill(ctx, j.scratch, j.account)
	if err == nil && j.task.Spec.SavesFiles() && (j.task.Attempt > 1 || j.task.Checkpoints > 0) {
		err = j.sandbox.Restore(ctx)
	}
	if err != nil {
		return &HoldError{transfer.Hold(events.HoldInputTransfer, "cannot bring the inputs to "+string(j.runner.host), err)}
	}
	moved := *j.task
	moved.Spec = manifest.InScratch(&j.task.Spec)
	j.task, j.merged = &moved, mergesStreams(&j.task.Spec)
	return ctx.Err()
}

// mergesStreams reports whether a job on copies sends stdout and stderr to one file.
func mergesStreams(spec *events.JobSpec) bool {
	stdout, stderr := manifest.Printed(spec)
	return stdout != "" && path.Clean(stdout) == path.Clean(stderr)
}

func (j *Job) closeSandbox() { j.sandbox.Close() }
