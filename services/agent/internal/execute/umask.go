package execute

import (
	"context"

	"github.com/roost-sched/roost/services/agent/internal/supervisor"
)

// setUmask gives the job's processes their submitter's.
func (j *Job) setUmask(context.Context) error {
	bits, set := j.task.Spec.Umask.Bits()
	j.command.Umask = supervisor.Umask{Set: set, Bits: int(bits)}
	return nil
}
