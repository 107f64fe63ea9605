package projection

import (
	"math"

	"github.com/roost-sched/roost/events"
)

// workflowMemory is the least that a workflow's own job may use. It asks for
// nothing, and keeps every node of the workflow in memory.
const workflowMemory = 4096

// chargeWorkflow charges a workflow's own job for the CPU time of a run. Any job
// can be made to look like one, and a true one's scripts can do anything.
func (s *State) chargeWorkflow(c *Claim, usage events.Usage) {
	attempt := c.Job.Attempt
	if c.Slot != nil || !s.Config.OwnersPay || !attempt.Spec.Get().RunsWorkflow() {
		return
	}
	a, used := attempt.Account, float64(usage.UserCPU+usage.SystemCPU)
	s.accrue(a)
	a.Work += used
	a.Usage += used * math.Ln2 / float64(s.Config.PriorityHalflife)
}

// localMemory returns the memory that a local job may use, though it holds none.
func (s *State) localMemory(c *Claim) events.Megabytes {
	spec := c.Job.Attempt.Spec.Get()
	memory := spec.RequestMemory
	if n, ok := s.partAd(&c.Job.Record, spec).Eval(spec.RequestMemoryExpr).Number(); ok && n >= 1 && n <= events.MaxAmount {
		memory = events.Megabytes(math.Ceil(n))
	}
	return max(memory, when(spec.RunsWorkflow(), events.Megabytes(workflowMemory)))
}
