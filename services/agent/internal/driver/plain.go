package driver

import (
	"context"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/agent/internal/supervisor"
)

// Plain runs a job's command as it is, on the host's own filesystem.
type Plain struct{ Supervisor *supervisor.Client }

// Takes implements [Driver]. It takes any job, so it comes last in a list.
func (Plain) Takes(*events.JobSpec) bool { return true }

// Start implements [Driver].
func (p Plain) Start(_ context.Context, launch *Launch) (Processes, error) {
	family, err := p.Supervisor.Start(&launch.Launch, launch.Files[:]...)
	if err != nil {
		return nil, err
	}
	return family, nil
}

// Resume implements [Driver].
func (Plain) Resume(family *supervisor.Family, _ string) Processes { return family }
