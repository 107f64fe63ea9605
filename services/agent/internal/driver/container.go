package driver

import (
	"context"
	"path/filepath"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/agent/internal/container"
	"github.com/roost-sched/roost/services/agent/internal/supervisor"
)

// Container runs a job's commands in its image, by the plan that the steps have left in [PlanDir].
type Container struct{ Supervisor *supervisor.Client }

// PlanDir is the directory for the plan of the job with a scratch directory.
func PlanDir(scratch string) string { return scratch + ".container" }

// wrap has a command go through the agent's binary, which the steps have put beside the scratch directories.
func wrap(verb container.Verb, scratch string, command supervisor.Command) supervisor.Command {
	return container.Wrap(filepath.Join(filepath.Dir(scratch), container.ProgramName), verb, PlanDir(scratch), command)
}

// Takes implements [Driver].
func (Container) Takes(spec *events.JobSpec) bool { return spec.ContainerImage != "" }

// Start implements [Driver].
func (c Container) Start(_ context.Context, launch *Launch) (Processes, error) {
	wrapped := launch.Launch
	wrapped.Command = wrap(container.Start, launch.Scratch, launch.Command)
	family, err := c.Supervisor.Start(&wrapped, launch.Files[:]...)
	if err != nil {
		return nil, err
	}
	return c.Resume(family, launch.Scratch), nil
}

// Resume implements [Driver].
func (Container) Resume(family *supervisor.Family, scratch string) Processes {
	return contained{family, scratch}
}

// contained are the processes of a job with an image.
type contained struct {
	*supervisor.Family
	scratch string
}

// Call starts any further command in the container too.
func (c contained) Call(ctx context.Context, call *supervisor.Call) supervisor.Answer {
	inside := *call
	if call.Start != nil {
		inside.Start = new(wrap(container.Enter, c.scratch, *call.Start))
	}
	return c.Family.Call(ctx, &inside)
}
