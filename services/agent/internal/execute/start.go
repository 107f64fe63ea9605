package execute

import (
	"context"
	"slices"

	"github.com/roost-sched/roost/services/agent/internal/driver"
	"github.com/roost-sched/roost/services/agent/internal/supervisor"
)

// startProcess hands the job to the first driver that takes it.
func (j *Job) startProcess(ctx context.Context) (err error) {
	defer j.closeNamed() // the process has its own copies
	j.command.Env = flatten(j.env)
	launch := &driver.Launch{Spec: &j.task.Spec, Scratch: j.scratch, Command: j.command, Files: j.descriptors(), Lingers: len(j.task.Gang) > 0}
	if j.task.Slot > 0 {
		launch.Limits = supervisor.Limits{CPUs: j.task.Resources.CPUs, Memory: j.task.Resources.Memory}
	}
	drivers := j.runner.drivers
	chosen := drivers[slices.IndexFunc(drivers, func(d driver.Driver) bool { return d.Takes(launch.Spec) })]
	if j.Processes, err = chosen.Start(ctx, launch); err == nil {
		j.watchOwn()
	}
	return err
}
