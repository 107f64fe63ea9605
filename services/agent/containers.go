package agent

import (
	"context"
	"maps"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/agent/internal/execute"
)

// A runtime is taken to work until a job's container fails, since a check costs as much as hundreds
// of plain starts. Then the agent's own check says whether the image or the host is at fault. A host
// whose runtime is broken offers no containers, and goes on with other jobs.

// withContainers returns what the machine has, together with its runtime's attributes.
func (a *agent) withContainers(found *execute.Containers) map[string]events.Expression {
	if a.processes == nil {
		return a.platform
	}
	attributes := maps.Clone(a.platform)
	maps.Copy(attributes, a.processes.SetContainers(found))
	return attributes
}

// runtimeFault returns what was wrong with the host's runtime since a run began, if that may be why it failed.
func (s *session) runtimeFault(ctx context.Context, began time.Time, result *execute.Ending) string {
	if result.Hold == nil || result.Hold.Code != events.HoldBadImage {
		return ""
	}
	s.processes.CheckContainers(ctx)
	fault := s.processes.ContainerFaultSince(began)
	if fault != "" {
		select {
		case s.runtimeBroke <- struct{}{}:
		default:
		}
	}
	return fault
}

// watchRuntime has the host advertised again when its runtime breaks, and when it works again.
func (s *session) watchRuntime(ctx context.Context) {
	pauses := backoff.ExponentialBackOff{InitialInterval: 2 * time.Second, MaxInterval: time.Minute, Multiplier: 2}
	for offline := false; ; {
		var again <-chan time.Time
		if fault := s.processes.ContainersOffline(); offline != (fault != "") {
			if offline = !offline; offline {
				s.Logger.Error("the container runtime is broken, so the host takes no jobs with an image", "fault", fault)
			} else {
				s.Logger.Info("the container runtime works again")
			}
			pauses.Reset()
			select {
			case s.runtimeNews <- struct{}{}:
			case <-ctx.Done():
			}
		}
		if offline {
			again = time.After(pauses.NextBackOff())
		}
		select {
		case <-ctx.Done():
			return
		case <-s.runtimeBroke:
		case <-again:
			s.processes.CheckContainers(ctx)
		}
	}
}
