package projection

import (
	"math"

	"github.com/roost-sched/roost/events"
)

// workflowMemory is the least that a workflow's own job may use. It asks for
// nothing, and keeps every node of the workflow in memory.
const workflowMemory = 4096

// localMemory returns the memory that a local job may use, though it holds none.
func (s *State) localMemory(c *Claim) events.Megabytes {
	spec := c.Job.Attempt.Spec.Get()
	memory := spec.RequestMemory
	if n, ok := s.partAd(&c.Job.Record, spec).Eval(spec.RequestMemoryExpr).Number(); ok && n >= 1 && n <= events.MaxAmount {
		memory = events.Megabytes(math.Ceil(n))
	}
	return max(memory, when(spec.RunsWorkflow(), events.Megabytes(workflowMemory)))
}
