package execute

import (
	"context"
	"slices"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/agent/internal/driver"
	"github.com/roost-sched/roost/services/agent/internal/supervisor"
)

// startProcess hands the job to the first driver that takes it.
func (j *Job) startProcess(ctx context.Context) (err error) {
	defer j.closeNamed() // the process has its own copies
	j.command.Env = flatten(j.env)
	launch := &driver.Launch{Spec: &j.task.Spec, Scratch: j.scratch, Files: j.descriptors()}
	launch.Command, launch.Lingers, launch.Memo = j.command, len(j.task.Gang) > 0, j.memo()
	launch.Command.Terminal = j.onTerminal()
	launch.Confinement = j.run.Confinement
	launch.Limits = supervisor.Limits{CPUs: j.task.Resources.CPUs, Memory: j.task.Resources.Memory}
	again := j.noteRestart(launch, events.Usage{})
	if j.Processes, err = j.driver().Start(ctx, launch); err == nil {
		j.watchOwn()
		j.followCheckpoints(again)
	}
	return err
}

func (j *Job) resumeProcess(context.Context) error {
	j.Processes = j.driver().Resume(j.past.Family, j.scratch)
	j.watchOwn()
	j.followCheckpoints(j.past.Restart)
	return nil
}

func (j *Job) driver() driver.Driver {
	drivers := j.runner.drivers
	return drivers[slices.IndexFunc(drivers, func(d driver.Driver) bool { return d.Takes(&j.task.Spec) })]
}
